// The bar at the top: collection, views, progress, adding pictures and signing out.

import { go, linkTo } from "../address.js";
import { apiKey } from "../data/key.js";
import { iconButton, select } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { capitalized } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { signOut } from "./sign-in.js";
import { addButton } from "./uploads.js";
import { askForNewCollection } from "./welcome.js";

const VIEW_ICONS = { search: "search", teach: "teach", map: "map", duplicates: "copies" };
const header = document.getElementById("header");

export function showHeader(context, progress) {
  const { collection, collections, readOnly, viewName } = context;
  document.title = collection
    ? `${capitalized(viewName)} · ${collection.name} · Lookalike`
    : "Lookalike";
  const home = { href: linkTo("search"), "aria-label": "Lookalike" };
  fill(
    header,
    h("a.brand", home, h("img", { src: "logo.svg", alt: "" }), h("span", "Lookalike")),
    collections.length > 0 && collectionPicker(context),
    !readOnly && iconButton("plus", "New collection", () => askForNewCollection(context)),
    collection && h("nav", { "aria-label": "Views" }, viewLinks(viewName)),
    h(
      "div.row.tools",
      progress,
      readOnly && h("span.pill", { title: "This API key may only read" }, "Read-only"),
      collection && !readOnly && addButton(collection.name, "shrinks"),
      apiKey() !== "" && iconButton("leave", "Sign out", signOut),
    ),
  );
  header.hidden = false;
}

export function hideHeader() {
  header.hidden = true;
}

function collectionPicker({ collection, collections, viewName }) {
  const options = collections.map(({ name }) => [name, name]);
  if (!collection) options.unshift(["", "Choose a collection"]);
  const choose = (name) => go(linkTo(viewName, { collection: name }));
  return select("Collection", options, collection?.name, choose);
}

const viewLinks = (current) =>
  Object.entries(VIEW_ICONS).map(([name, symbol]) =>
    h(
      "a",
      { name, href: linkTo(name), "aria-current": name === current && "page" },
      icon(symbol),
      capitalized(name),
    ),
  );
