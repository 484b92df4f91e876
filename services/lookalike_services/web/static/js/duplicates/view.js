// Groups of copies, side by side.

import { go } from "../address.js";
import { stream } from "../data/api.js";
import { imageColumns, saveCsv } from "../data/csv.js";
import { button, csvButton } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { breakable, bytes, count, number } from "../ui/format.js";
import { notice } from "../ui/notice.js";
import { searchLink, thumbnail } from "../ui/picture.js";
import { Stage } from "../ui/stage.js";

const KINDS = {
  KIND_LARGEST: "Largest",
  KIND_EXACT: "Exact copy",
  KIND_REENCODED: "Re-encoded",
  KIND_RESIZED: "Resized",
};
const GROUPS_AT_A_TIME = 30;
const MEMBERS_AT_A_TIME = 12;

export function duplicatesView({ collection, signal }) {
  const stage = new Stage("Comparing all pictures");
  const stale = button("Pictures have changed: look again", () => go(location.hash), {
    look: "link",
    hidden: true,
  });

  async function findGroups() {
    const groups = [];
    const unconfirmed = [];
    const request = { collection: collection.name, unconfirmed: true };
    for await (const reply of stream("FindDuplicates", request, signal)) {
      if (reply.unconfirmed) unconfirmed.push(reply.unconfirmed);
      else if (reply.continues) groups.push(groups.pop().concat(reply.members));
      else groups.push(reply.members);
    }
    return { groups, unconfirmed };
  }

  function show() {
    stale.hidden = true;
    return stage.show(findGroups, (found) => report(collection.name, found));
  }

  return { element: h("div", stale, stage.element), show, refresh: () => (stale.hidden = false) };
}

function report(collection, { groups, unconfirmed }) {
  if (!groups.length && !unconfirmed.length) {
    const text = "No picture is a copy of another. Look again after adding more.";
    return notice("check", "No duplicates", text);
  }
  const copies = groups.flatMap((members) => members.slice(1));
  const size = copies.reduce((sum, { image }) => sum + Number(image.size), 0);
  const rows = (members, at) =>
    members.map(({ image, kind }) => ({
      group: at + 1,
      kind: KINDS[kind],
      ...imageColumns(image),
    }));
  const save = () => saveCsv(`${collection}-duplicates`, groups.flatMap(rows));
  const card = (members) =>
    inPortions("section.card.copies", members, MEMBERS_AT_A_TIME, (each) =>
      member(collection, each),
    );
  const doubtful = ({ members, reason }) =>
    h(
      "section.card.copies",
      ...members.map((each) => member(collection, each)),
      h("p.quiet", reason),
    );
  return h(
    "div",
    h(
      "div.toolbar",
      h(
        "div.lead",
        h("h1", `${count(groups.length, "group")} of duplicates`),
        h("p.quiet", `${count(copies.length, "copy", "copies")}, ${bytes(size)} in all`),
        h("p.quiet", "As the files were when last indexed. Index again before deleting any."),
      ),
      csvButton(save),
    ),
    inPortions("div.groups", groups, GROUPS_AT_A_TIME, card),
    unconfirmed.length ? h("h2", `${count(unconfirmed.length, "pair")} not confirmed`) : "",
    inPortions("div.groups", unconfirmed, GROUPS_AT_A_TIME, doubtful),
  );
}

function inPortions(selector, items, portion, render) {
  const element = h(selector);
  function showFrom(start) {
    const shown = items.slice(start, start + portion).map(render);
    const left = items.length - start - shown.length;
    const more = button(`Show more (${number(left)} left)`, () => {
      more.remove();
      showFrom(start + portion)[0]
        .querySelector("a")
        .focus();
    });
    element.append(...shown, ...(left ? [more] : []));
    return shown;
  }
  showFrom(0);
  return element;
}

function member(collection, { image, kind, reason }) {
  const link = { href: searchLink(image.id), "aria-label": image.id };
  return h(
    "figure",
    h("a", link, thumbnail(collection, image.id)),
    h(
      "figcaption",
      kind === "KIND_LARGEST"
        ? h("span.pill.accent", `Keep: ${reason}`)
        : h("span.pill", KINDS[kind] ?? "Not safe to delete"),
      h("span.quiet", `${image.width} × ${image.height} · ${bytes(image.size)}`),
      h("span.path", breakable(image.path || image.id)),
    ),
  );
}
