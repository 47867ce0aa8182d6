// The part of the page script for when a person may be looking.

import { overlayCalls } from "./overlay.js";
import { added } from "./parts.js";
import { together } from "./together.js";

Object.assign(added, overlayCalls, { together });
