// The pictures to mark: those most worth it, and tabs of the matches, a pool and the marked.

import { go, linkWith } from "../address.js";
import { imageColumns, saveCsv } from "../data/csv.js";
import { Listing } from "../data/listing.js";
import { readQuery, results } from "../search/query.js";
import { csvButton } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { number } from "../ui/format.js";
import { notice } from "../ui/notice.js";
import { Stage } from "../ui/stage.js";
import { NO, YES } from "./draft.js";
import { markingGrid } from "./marking.js";

const KEYS = ["Keys: ", h("kbd", "Y"), " yes ", h("kbd", "N"), " no ", h("kbd", "U"), " unmark"];

export function markingBoard(draft, teacher, signal) {
  const next = markingGrid("Worth marking next", draft.collection, teacher, signal);
  const main = markingGrid("Pictures", draft.collection, teacher, signal);
  const suggested = h(
    "section.suggested.asking",
    { hidden: true },
    h("h2", "Worth marking next"),
    next.element,
  );
  const intro = h("p.intro", "Mark a few pictures that show what you mean, and some that do not.");
  const tabs = h("nav.row.tabs", { "aria-label": "Pictures to mark" });
  const stage = new Stage("Loading pictures");
  const shown = { ids: [] };
  let pool = {};

  /** The pool is what the Search view would show for the same address. */
  async function poolOf(address) {
    const link = linkWith({ tab: null }, new URLSearchParams(address));
    if (pool.link !== link) pool = { link, listing: await results(draft.collection, address) };
    return pool.listing;
  }

  const marked = () => listingOf([...draft.idsMarked(YES), ...draft.idsMarked(NO)]);

  function render(listing) {
    if (!listing.items.length) {
      const text = "Mark more pictures, or loosen the rules.";
      return notice("teach", "No pictures here yet", text);
    }
    const isShown = shown.listing === listing && main.element.isConnected;
    stage.put(main.element);
    if (!isShown) main.show(listing, { inPlace: true });
    shown.listing = listing;
    return main.element;
  }

  /** While they are in use, only marked ones give way, so that none moves under a click. */
  function suggest(suggestions) {
    const inUse = next.element.matches(":focus-within, :hover");
    const held = inUse ? shown.ids.map((id) => (draft.answerOf(id) ? null : id)) : [];
    const fresh = suggestions.map(({ image }) => image.id).filter((id) => !held.includes(id));
    shown.suggestions = suggestions;
    shown.ids = suggestions.map((_, at) => held[at] ?? fresh.shift());
    suggested.hidden = !suggestions.length;
    next.show(listingOf(shown.ids), { inPlace: true });
  }

  /** As far as the focus, so that it does not jump to the top after each mark. */
  const fetched = (matches) => matches.first(main.currentIndex + 1).then(() => matches);

  function show(address, { matches, suggestions = [] }) {
    intro.hidden = Boolean(matches);
    stage.element.classList.toggle("asking", !matches);
    if (shown.suggestions !== suggestions) suggest(suggestions);

    const poolName = readQuery(address).isSearch ? "Results" : "Browse";
    const sources = new Map([
      ...(matches
        ? [["matches", [`Matches (${number(matches.total)})`, () => fetched(matches)]]]
        : []),
      ["pool", [poolName, () => poolOf(address)]],
      ["marked", ["Marked", marked]],
    ]);
    const current = sources.has(address.get("tab")) ? address.get("tab") : [...sources.keys()][0];
    const tab = ([name, [label]]) => {
      const href = linkWith({ tab: name });
      const onclick = (event) => {
        event.preventDefault();
        go(href, { keepScroll: true });
      };
      return h("a", { name, href, onclick, "aria-current": name === current && "true" }, label);
    };
    const csv = matches && csvButton(() => save(matches));
    fill(tabs, [...sources].map(tab), h("span.quiet.keys", KEYS), csv);
    return stage.show(sources.get(current)[1], render);
  }

  async function save(matches) {
    const row = ({ image, probability }, at) => ({
      rank: at + 1,
      probability,
      ...imageColumns(image),
    });
    saveCsv(draft.name || "matches", (await matches.first()).map(row));
  }

  const repaint = () => [next, main].forEach((grid) => grid.repaint());
  return { element: h("div.board", intro, suggested, tabs, stage.element), show, repaint };
}

const listingOf = (ids) => Listing.of(ids.map((id) => ({ image: { id } })));
