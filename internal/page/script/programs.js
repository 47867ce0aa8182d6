// The part of the page script for the HTTP API and the debug tools.

import { contents } from "./content.js";
import { frameMatrix, insideFrame, inspecting, named } from "./inspect.js";
import { frameElement } from "./main.js";
import { accessibleName } from "./names.js";
import { added } from "./parts.js";
import { record } from "./recorder.js";
import { entryFor } from "./refs.js";
import { scrollCalls } from "./scrolling.js";
import { frameAround } from "./targets.js";

Object.assign(added, inspecting, contents, scrollCalls, {
  record,
  named,

  /** The frame that a target is in, if any, and the target as that frame takes it.
   * @param {{target: import("./targets.js").Target}} options */
  descend({ target }) {
    const [el, inner] = frameAround(target) ?? [];
    if (!el || !inner) return null;
    const { x, y } = frameMatrix(el).inverse().transformPoint(inner.point);
    const frame = entryFor(el, "iframe", accessibleName(el, "iframe")).id;
    return { frame, target: inner.point ? { point: { x, y } } : inner };
  },

  /** @param {{frame: number, within: import("./inspect.js").Within}} options */
  insideFrame: ({ frame, within }) => insideFrame(frameElement(frame), within),
});
