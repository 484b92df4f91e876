// Watches the open collection, and shows indexing and outages in the header.

import { readAddress } from "../address.js";
import { call } from "../data/api.js";
import { allCollections } from "../data/lists.js";
import { fill, h } from "../ui/dom.js";
import { count, percent } from "../ui/format.js";
import { icon } from "../ui/icons.js";

const PAUSE_MS = 2000;
const LOST = ["KEY_REQUIRED", "LIMITED_KEY", "COLLECTION_NOT_FOUND"];

/** `onChange(collection)` tells of images that came or went, `onLost()` that all must reload. */
export function watchProgress({ collection, signal }, { onChange, onLost }) {
  const element = h("div.progress", { role: "status" });
  let before = { images: Number(collection?.imageCount), time: performance.now() };

  async function lookAtCollection() {
    const status = await call("GetStatus", { collection: collection.name });
    if (signal.aborted) return;
    const down = status.services.find((service) => !service.ready);
    const now = { images: Number(status.collection?.imageCount), time: performance.now() };
    fill(element, down ? warning(`Waiting for ${down.name}`) : indexing(status, before, now));
    if (!status.collection) return;
    if (now.images !== before.images) onChange(status.collection);
    before = now;
  }

  async function lookForCollection() {
    const wanted = readAddress().get("collection");
    const found = (await allCollections()).some(({ name }) => !wanted || name === wanted);
    fill(element);
    if (found && !signal.aborted) onLost();
  }

  async function watch() {
    if (signal.aborted) return;
    try {
      if (!document.hidden) await (collection ? lookAtCollection() : lookForCollection());
    } catch (error) {
      if (LOST.includes(error.reason) && !signal.aborted) onLost();
      else fill(element, warning("Reconnecting"));
    }
    setTimeout(watch, PAUSE_MS);
  }

  setTimeout(watch, PAUSE_MS / 2);
  return element;
}

const warning = (text) => h("span.pill.warning", icon("alert"), h("span", text));

function indexing({ classifiers }, before, now) {
  if (now.images > before.images) {
    const rate = Math.ceil((1000 * (now.images - before.images)) / (now.time - before.time));
    const text = `Indexing: ${count(now.images, "picture")}, ${rate} a second`;
    return h("span.pill", h("i.spinner"), h("span", text));
  }
  const [behind] = classifiers.toSorted((one, other) => other.missing - one.missing);
  if (!(behind?.missing > 0)) return null;
  const done = Math.min(0.99, 1 - behind.missing / now.images);
  const title = `It votes once the other ${count(behind.missing, "picture")} are added again`;
  const text = `${behind.name} has seen ${percent(done)}`;
  return h("span.pill", { title }, h("progress", { value: done }), h("span", text));
}
