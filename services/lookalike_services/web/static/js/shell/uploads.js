// Adds files to a collection, a few at a time, and reports on it in a card.

import { ApiError, call, unless } from "../data/api.js";
import { button, iconButton, pickFiles } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { count, number, sentence } from "../ui/format.js";

const AT_ONCE = 3;
const LARGEST_FILE = 256 * 2 ** 20;
const PROBLEMS_SHOWN = 100;
// These concern one file. Any other failure would only repeat itself, so it ends the upload.
const FILES_OWN = ["UNREADABLE_IMAGE", "LIMIT_EXCEEDED", "INVALID_REQUEST", "ID_TAKEN", undefined];

/** The ids that uploads in flight are about to take. */
const claimed = new Set();

export function addButton(collection, look) {
  const add = (files) =>
    upload(
      collection,
      files.map((file) => ({ file, path: file.name })),
    );
  const pick = () => pickFiles(add, { multiple: true });
  return button("Add pictures", pick, { symbol: "upload", look });
}

export async function upload(collection, files) {
  const queue = files.toReversed();
  const card = new UploadCard(files.length, () => (queue.length = 0));
  const warn = (event) => event.preventDefault();
  async function work() {
    for (let next; (next = queue.pop());) {
      try {
        await add(collection, next);
        card.advance();
      } catch (error) {
        card.advance(`${next.path}: ${sentence(error.message)}`);
        if (!FILES_OWN.includes(error.reason)) queue.length = 0;
      }
    }
  }
  addEventListener("beforeunload", warn);
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  removeEventListener("beforeunload", warn);
  card.finish();
}

/** A name that another picture has gets a number, so that an upload never replaces one. */
async function add(collection, { file, path }) {
  if (file.size > LARGEST_FILE) throw new Error("it is over the limit of 256 MiB");
  for (let copy = 1; ; copy++) {
    const id = `uploads/${copy > 1 ? path.replace(/(\.[^./]*)?$/, ` (${copy})$&`) : path}`;
    if (claimed.has(id)) continue;
    claimed.add(id);
    try {
      const taken = await unless("IMAGE_NOT_FOUND", call("GetImage", { collection, id }));
      if (taken && taken.image.sha256 !== (await sha256(file))) continue;
      const request = { collection, images: [{ id }] };
      const { results } = await call("AddImages", request, { file, at: "images.0.data" });
      if (results[0].failure) throw new ApiError(results[0].failure);
      return;
    } finally {
      claimed.delete(id);
    }
  }
}

/** Empty on plain HTTP beyond localhost, where browsers offer no hashing. */
async function sha256(file) {
  const digest = await crypto.subtle?.digest("SHA-256", await file.arrayBuffer());
  return [...new Uint8Array(digest)].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

class UploadCard {
  #added = 0;
  #title = h("strong");
  #problems = h("ul.problem");
  #bar;
  #element;

  constructor(total, stop) {
    this.#bar = h("progress", { value: 0, max: total, "aria-label": "Upload" });
    this.#title.textContent = `Adding ${count(total, "file")}`;
    const close = iconButton("cross", "Stop and close", () => {
      stop();
      this.#element.remove();
    });
    const heading = h("div.heading", this.#title, close);
    this.#element = h("section.card.upload", heading, this.#bar, this.#problems);
    document.getElementById("corner").append(this.#element);
  }

  advance(problem) {
    this.#bar.value++;
    if (!problem) this.#added++;
    else if (this.#problems.children.length < PROBLEMS_SHOWN) {
      this.#problems.append(h("li", problem));
    }
  }

  finish() {
    const left = this.#bar.max - this.#added;
    this.#title.textContent = left
      ? `Added ${number(this.#added)} of ${count(this.#bar.max, "file")}`
      : `Added ${count(this.#added, "picture")}`;
    this.#bar.remove();
    if (!left) setTimeout(() => this.#element.remove(), 6000);
  }
}
