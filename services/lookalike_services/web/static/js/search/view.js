// The collection as a grid, and searches in it.

import { go, linkWith, readAddress } from "../address.js";
import { plainValue } from "../data/api.js";
import { imageColumns, saveCsv } from "../data/csv.js";
import { button, csvButton, form, iconButton, pickFiles } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { count, percent } from "../ui/format.js";
import { Grid } from "../ui/grid.js";
import { icon } from "../ui/icons.js";
import { notice } from "../ui/notice.js";
import { tile } from "../ui/picture.js";
import { Stage } from "../ui/stage.js";
import { toastError } from "../ui/toast.js";
import { showDetails } from "./details.js";
import { askForFilter, filterChips, NO_FILTERS } from "./filters.js";
import { queryPanel } from "./panel.js";
import { linkToExample, readQuery, results, searchByFile } from "./query.js";
import { voteBar } from "./votes.js";

const HITS_IN_CSV = 1000;
const LISTINGS_KEPT = 8;

export function searchView({ collection, signal }) {
  const stage = new Stage("Loading pictures");
  const grid = new Grid("Pictures", (item) => hitTile(collection, item), signal);
  const panel = queryPanel(collection);
  const words = h("input", {
    type: "search",
    "aria-label": "Words",
    placeholder: "Search by words",
  });
  const summary = h("div.row.summary");
  /** Recent results by address, so that Back is instant and finds its place again. */
  const recent = new Map();

  async function load(address) {
    const listing = recent.get(String(address)) ?? (await results(collection.name, address));
    recent.delete(String(address));
    recent.set(String(address), listing);
    if (recent.size > LISTINGS_KEPT) recent.delete(recent.keys().next().value);
    return listing;
  }

  function render(address, query, listing) {
    fill(summary, h("h1", title(query, listing)), filterChips(address));
    panel.showWeights(query.by, listing.items[0]?.votes);
    if (!listing.items.length) return nothingFound(address);
    stage.put(grid.element);
    grid.show(listing);
    return grid.element;
  }

  function show(address) {
    const query = readQuery(address);
    if (document.activeElement !== words) words.value = query.text;
    panel.show(query);
    fill(summary, summary.querySelector("h1"), filterChips(address));
    return stage.show(
      () => load(address),
      (listing) => render(address, query, listing),
    );
  }

  /** New pictures appear by themselves, except where they would push aside what is being read. */
  function refresh() {
    const address = readAddress();
    recent.clear();
    if (scrollY < 100 && !readQuery(address).isSearch) show(address);
  }

  async function save() {
    const address = readAddress();
    const listing = await load(address);
    const items = await listing.first(readQuery(address).isSearch ? HITS_IN_CSV : Infinity);
    saveCsv(collection.name, items.map(csvRow));
  }

  const pick = () => pickFiles(([file]) => searchByFile(file).catch(toastError));
  const filter = () => askForFilter(collection.name, metadataIn(recent.values()));
  const teach = () => go(linkWith({ view: "teach" }));
  const searchWords = () => {
    words.blur();
    go(linkWith({ text: words.value.trim() }));
  };
  const picker =
    collection.classifiers.some(({ name }) => name === "siglip")
      ? form(
          ".omnibox",
          searchWords,
          icon("search"),
          words,
          iconButton("picture", "Search by picture", pick),
        )
      : button("Search by picture", pick, { symbol: "search", look: "omnibox" });
  const toolbar = h(
    "div.toolbar",
    picker,
    button("Filter", filter, { symbol: "filter", look: "shrinks" }),
    button("Teach from these", teach, { symbol: "teach", look: "shrinks" }),
    csvButton(save),
  );
  const element = h(
    "div",
    toolbar,
    h("div.split", panel.element, h("div", summary, stage.element)),
  );
  return { element, show, refresh };
}

function hitTile(collection, item) {
  const { image, score, votes } = item;
  const label = votes ? "Why this result" : "Details";
  return tile(
    collection.name,
    image.id,
    { href: linkToExample({ like: image.id }) },
    iconButton("info", label, () => showDetails(collection, item)),
    votes && h("span.verdict", h("b", percent(score)), voteBar(collection, votes)),
  );
}

function title(query, listing) {
  if (query.hasPicture) return "Similar pictures";
  return query.text ? `Pictures of “${query.text}”` : count(listing.total, "picture");
}

function nothingFound(address) {
  const isFiltered = Object.keys(NO_FILTERS).some((name) => address.has(name));
  if (!isFiltered) return notice("search", "Nothing found", "Add more pictures to compare with.");
  const clear = button("Remove the filters", () => go(linkWith(NO_FILTERS)), { look: "primary" });
  return notice("filter", "Nothing found", "No picture passes these filters.", clear);
}

function csvRow({ image, score, probability, votes = [] }, index) {
  const shares = votes.map(({ classifier, share }) => [`vote.${classifier}`, share]);
  const ranking = (score ?? probability) !== undefined && {
    rank: index + 1,
    score: score ?? probability,
  };
  return { ...ranking, ...imageColumns(image), ...Object.fromEntries(shares) };
}

function metadataIn(listings) {
  const seen = new Map();
  for (const { image } of [...listings].flatMap(({ items }) => items)) {
    for (const [key, value] of Object.entries(image.metadata)) {
      seen.set(key, (seen.get(key) ?? new Set()).add(plainValue(value)));
    }
  }
  return seen;
}
