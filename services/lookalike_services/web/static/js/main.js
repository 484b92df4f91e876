// Starts the page, and keeps what it shows in step with the address.
//
// A view is a function of `{collection, readOnly, signal}` that returns `{element, show, refresh}`.
// `show(address)` is called for each address within the view, and `refresh(collection)` when
// images have come or gone. The signal tells when the view is left.

import { amendAddress, readAddress, restoreScroll } from "./address.js";
import { call } from "./data/api.js";
import { keepKey } from "./data/key.js";
import { allCollections } from "./data/lists.js";
import { forgetThumbnails } from "./data/thumbnails.js";
import { duplicatesView } from "./duplicates/view.js";
import { mapView } from "./map/view.js";
import { searchView } from "./search/view.js";
import { acceptFiles } from "./shell/dropping.js";
import { hideHeader, showHeader } from "./shell/header.js";
import { watchProgress } from "./shell/progress.js";
import { signInForm } from "./shell/sign-in.js";
import { emptyCollectionView, welcomeView } from "./shell/welcome.js";
import { teachView } from "./teach/view.js";
import { closeDialogs } from "./ui/dialog.js";
import { fill } from "./ui/dom.js";
import { failure, loading } from "./ui/notice.js";

const VIEWS = new Map([
  ["search", searchView],
  ["teach", teachView],
  ["map", mapView],
  ["duplicates", duplicatesView],
]);
const LAST_COLLECTION = "lookalike.collection";

const main = document.getElementById("view");
let opened = { lifetime: new AbortController() };

const placeOf = (address) => JSON.stringify([address.get("collection"), address.get("view")]);

async function route() {
  closeDialogs();
  const key = readAddress().get("key");
  if (key !== null) {
    keepKey(key, { remember: true });
    amendAddress({ key: null });
  }
  const address = readAddress();
  if (key !== null || !opened.view || opened.place !== placeOf(address)) return open();
  await opened.view.show?.(address);
  if (String(address) === String(readAddress())) restoreScroll();
}

async function open() {
  opened.lifetime.abort();
  opened = { lifetime: new AbortController() };
  const { signal } = opened.lifetime;
  fill(main, loading("Loading"));
  try {
    const [collections, status] = await Promise.all([allCollections(), call("GetStatus", {})]);
    if (!signal.aborted) enter(collections, status, signal);
  } catch (error) {
    if (signal.aborted) return;
    hideHeader();
    fill(main, error.reason === "KEY_REQUIRED" ? signInForm(error, open) : failure(error, open));
  }
}

function enter(collections, { readOnly, defaultProfile }, signal) {
  const named = (name) => collections.find((each) => each.name === name);
  const address = readAddress();
  const collection = address.has("collection")
    ? named(address.get("collection"))
    : (named(localStorage.getItem(LAST_COLLECTION)) ?? named("default") ?? collections[0]);
  const viewName = VIEWS.has(address.get("view")) ? address.get("view") : "search";
  if (collection) {
    localStorage.setItem(LAST_COLLECTION, collection.name);
    amendAddress({ collection: collection.name, view: viewName });
  }

  const context = { collection, collections, readOnly, defaultProfile, viewName, signal };
  const isEmpty = (each) => Number(each.imageCount) === 0;
  let view;
  if (!collection) view = welcomeView(context);
  else if (isEmpty(collection)) view = emptyCollectionView(context);
  else view = VIEWS.get(viewName)(context);

  const onChange = (now) => {
    forgetThumbnails();
    if (isEmpty(now) || isEmpty(collection)) open();
    else view.refresh?.(now);
  };
  showHeader(context, watchProgress(context, { onChange, onLost: open }));
  acceptFiles(context);
  fill(main, view.element);
  Object.assign(opened, { view, place: placeOf(readAddress()) });
  route();
}

addEventListener("popstate", route);
route();
