// Why the selected picture matches or not: what was measured, and the pixels that counted.

import { iconButton } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { fileName, percent } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { thumbnail } from "../ui/picture.js";
import { withSwatches } from "./tree.js";

export function drawEvidence(collection, id, verdict, onClose) {
  const measurements = verdict.path.flatMap((step) => step.measurements);
  const coloured = measurements.filter(({ mask }) => mask);
  const picture = (measurement) =>
    h(
      "figure",
      h(
        "div.masked",
        thumbnail(collection, id),
        measurement && h("img.mask", { src: `data:image/png;base64,${measurement.mask}`, alt: "" }),
      ),
      h("figcaption", measurement?.attribute ?? fileName(id)),
    );
  const line = ({ attribute, value, holds, swatch }) =>
    h(
      "li.row",
      h(
        holds ? "span.yes" : "span.no",
        { role: "img", "aria-label": holds ? "Holds" : "Fails" },
        icon(holds ? "check" : "cross"),
      ),
      h("span.condition", withSwatches(attribute, swatch ? [swatch] : [])),
      h("b", `${Number(value.toFixed(1))}%`),
    );
  const title = `${verdict.matches ? "Match" : "No match"}, ${percent(verdict.probability)}`;
  return h(
    "section.card.stack.evidence",
    { "aria-label": "Selected picture" },
    h("div.heading", h("h2", title), iconButton("cross", "Deselect", onClose)),
    h("div.exhibits", picture(), coloured.map(picture)),
    h("ul.stack", measurements.map(line)),
  );
}
