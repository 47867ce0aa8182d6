import { basicSetup, EditorView } from "codemirror";

// Long enough that only a part of it is in the DOM.
const doc = Array.from({ length: 3000 }, (_, i) => `line ${i}`).join("\n");
const height = EditorView.theme({ "&": { height: "300px" } });
window.editor = new EditorView({ doc, extensions: [basicSetup, height], parent: document.getElementById("app") });
