// What is being searched for: the first picture with its box, further examples, and the weights.

import { go, linkWith } from "../address.js";
import { iconButton } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { fileName } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { thumbnail } from "../ui/picture.js";
import { cropper } from "./crop.js";
import { firstPicture, NO_EXAMPLES } from "./query.js";
import { weightSliders } from "./weights.js";

export function queryPanel(collection) {
  const img = h("img", { alt: "", draggable: "false" });
  const picture = cropper(img, (box) => go(linkWith({ box: box?.join() }), { keepScroll: true }));
  const title = h("h2");
  const hint = h("p.quiet.hint");
  const examples = h("div.row.examples");
  const weights = weightSliders(collection);
  const clear = iconButton("cross", "Clear the search", () => go(linkWith(NO_EXAMPLES)));
  let shown;

  async function showPicture(query) {
    const wanted = JSON.stringify([query.file, query.like[0]]);
    if (shown === wanted) return;
    shown = wanted;
    const blob = await firstPicture(collection.name, query).catch(() => new Blob());
    if (shown !== wanted) return;
    title.textContent = blob.name ?? fileName(query.like[0] ?? "Your file");
    URL.revokeObjectURL(img.src);
    img.src = URL.createObjectURL(blob);
  }
  img.onload = img.onerror = () => {
    picture.element.hidden = !img.naturalWidth;
    hint.textContent = img.naturalWidth
      ? "Drag a box to search by a part."
      : "There is no picture to show.";
  };

  function example(query, kind, id) {
    const href = linkWith({ [kind]: query[kind].filter((other) => other !== id) });
    const label = `Remove: ${kind === "like" ? "more" : "less"} like ${id}`;
    return h(
      `a.example.${kind === "like" ? "yes" : "no"}`,
      { href, "aria-label": label, title: label },
      thumbnail(collection.name, id),
      icon(kind === "like" ? "plus" : "minus"),
    );
  }

  function show(query) {
    element.hidden = !query.hasPicture;
    if (element.hidden) return;
    showPicture(query);
    picture.show(query.box);
    fill(
      examples,
      query.like.slice(query.file ? 0 : 1).map((id) => example(query, "like", id)),
      query.unlike.map((id) => example(query, "unlike", id)),
    );
  }

  const element = h(
    "aside.card.panel.query",
    { "aria-label": "Query", hidden: true },
    h("div.heading", title, clear),
    h("div.subject", picture.element, hint),
    weights.element,
    examples,
  );
  return { element, show, showWeights: weights.show };
}
