// The dialog that describes a picture and, for a hit, says why it was found.

import { linkWith, readAddress } from "../address.js";
import { plainValue } from "../data/api.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { breakable, bytes, fileName, percent } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { thumbnail } from "../ui/picture.js";
import { linkToExample, readQuery } from "./query.js";
import { voteTable } from "./votes.js";

export function showDetails(collection, { image, score, votes }) {
  const dialog = openDialog(
    fileName(image.id),
    h(
      "div.details",
      h("div.stack", thumbnail(collection.name, image.id), facts(image)),
      votes && why(collection, score, votes),
    ),
    h("div.row.end", links(image.id)),
  );
  dialog.classList.toggle("broad", Boolean(votes));
}

function facts({ id, path, width, height, size, format, metadata }) {
  const own = Object.entries(metadata).filter(([key]) => key !== "size");
  const rows = [
    path ? ["path", path] : ["id", id],
    ...(format ? [["file", `${width} × ${height}, ${format}, ${bytes(size)}`]] : []),
    ...own.sort().map(([key, value]) => [key, String(plainValue(value))]),
  ];
  const filled = rows.filter(([, value]) => value !== "");
  return h(
    "dl.facts",
    filled.map(([name, value]) => [h("dt", name), h("dd", breakable(value))]),
  );
}

function why(collection, score, votes) {
  const vote = votes.reduce((sum, { share }) => sum + share, 0);
  const summary = `The votes add up to ${percent(vote)}. `;
  const reranked = `With the likeness of the best hits to each other, it scores ${percent(score)}.`;
  return h(
    "section.stack",
    h("h3", "Why this result"),
    voteTable(collection, votes),
    h("p.quiet", summary, percent(vote) !== percent(score) && reranked),
  );
}

function links(id) {
  const query = readQuery(readAddress());
  const link = (look, symbol, label, href) => h(`a.button.${look}`, { href }, icon(symbol), label);
  const adding = (kind) => linkWith({ [kind]: [...query[kind], id] });
  return [
    query.isSearch && link("plain", "minus", "Less like this", adding("unlike")),
    query.isSearch && link("plain", "plus", "More like this", adding("like")),
    link("primary", "search", "Find similar", linkToExample({ like: id })),
  ];
}
