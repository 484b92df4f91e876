// The chips of the filters in force, and the dialog that adds one.

import { go, linkWith, readAddress } from "../address.js";
import { conceptNames } from "../data/lists.js";
import { field, select } from "../ui/controls.js";
import { openForm } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { readFilter, TESTS } from "./conditions.js";

export const NO_FILTERS = { folder: null, where: null, concept: null };
const SUGGESTIONS = 200;

export function filterChips(address) {
  const chip = (name, label) => (value) => {
    const href = linkWith({ [name]: address.getAll(name).filter((other) => other !== value) });
    const text = label(value);
    return h("a.chip", { href, "aria-label": `Remove: ${text}` }, h("span", text), icon("cross"));
  };
  return [
    address.getAll("folder").map(chip("folder", (folder) => `In ${folder}`)),
    address.getAll("concept").map(chip("concept", (concept) => `Matches ${concept}`)),
    address.getAll("where").map(chip("where", (where) => readFilter(where)?.join(" ") ?? where)),
  ];
}

/** `seen` holds, by metadata key, the set of the values that the page has come across. */
export async function askForFilter(collection, seen) {
  const address = readAddress();
  const names = await conceptNames(collection).catch(() => address.getAll("concept"));
  const concepts = [["", names.length ? "Any" : "None taught yet"], ...names.map((n) => [n, n])];
  const concept = select("Concept", concepts, address.get("concept"));
  const folder = suggesting("Folder", () => [...(seen.get("folder") ?? [])].flatMap(withParents));
  const key = suggesting("Metadata key", () => [...seen.keys()]);
  const test = select(
    "Test",
    Object.keys(TESTS).map((name) => [name, name]),
  );
  const value = suggesting("Value", () => [...(seen.get(key.input.value) ?? [])]);
  folder.input.value = address.get("folder") ?? "";

  const metadata = h("div.columns", key.element, field("Test", test), value.element);
  openForm("Filter", [folder.element, field("Concept", concept), metadata], "Apply", () => {
    const where = address.getAll("where");
    if (key.input.value) {
      const [example] = seen.get(key.input.value) ?? [];
      where.push(JSON.stringify([key.input.value, test.value, typed(value.input.value, example)]));
    }
    go(linkWith({ folder: folder.input.value, concept: concept.value, where }));
  });
}

/** What was typed, with the type of an example of its key, or else with the type it looks like. */
function typed(text, example) {
  if (typeof example === "string") return text;
  if (text === "true" || text === "false") return text === "true";
  const isNumber = example === undefined ? String(Number(text)) === text : text.trim() !== "";
  return isNumber && Number.isFinite(Number(text)) ? Number(text) : text;
}

function withParents(folder) {
  const names = String(folder).split("/");
  return names.map((_, last) => names.slice(0, last + 1).join("/"));
}

function suggesting(label, values) {
  const list = h("datalist", { id: `known-${label.replace(" ", "-")}` });
  const suggest = () => {
    const fitting = [...new Set(values())].filter((each) => String(each).includes(input.value));
    fill(
      list,
      fitting
        .sort()
        .slice(0, SUGGESTIONS)
        .map((each) => new Option(each)),
    );
  };
  const input = h("input", { list: list.id, onfocus: suggest, oninput: suggest });
  return { input, element: h("div", field(label, input), list) };
}
