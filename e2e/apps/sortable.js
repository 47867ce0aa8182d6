import Sortable from "sortablejs";

const list = (name, items) =>
  `<ul aria-label="${name}" style="min-height:80px">${items.map((i) => `<li style="padding:9px">${i}</li>`).join("")}</ul>`;
document.getElementById("app").innerHTML = list("Open", ["One", "Two", "Three"]) + list("Done", []);
for (const el of document.querySelectorAll("ul")) {
  Sortable.create(el, { group: "all", animation: 150, forceFallback: location.search.includes("pointer") });
}
