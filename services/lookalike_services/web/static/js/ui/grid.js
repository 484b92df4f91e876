// A grid of a Listing that holds only the rows in sight, however long the listing is.

import { h, setStyle } from "./dom.js";
import { toastError } from "./toast.js";

const GAP = 6;
const SPARE_ROWS = 2;
const ITEMS_AHEAD = 40;
// Browsers limit an element's height, so room is made for only so many unfetched items.
const MOST_UNFETCHED = 100_000;
const RETRY_MS = 5000;

export class Grid {
  element;
  #makeTile;
  #listing;
  #tiles = new Map();
  /** The one tile that Tab stops at. Arrow keys move it. */
  #current = 0;
  #layout = { columns: 1, step: 1 };
  #awaited;

  /** `makeTile(item)` returns an element whose first child takes the focus. */
  constructor(label, makeTile, signal) {
    this.#makeTile = makeTile;
    this.element = h("div.grid", {
      role: "list",
      "aria-label": label,
      onkeydown: (event) => this.#onKey(event),
      onfocusin: (event) => this.#setCurrent(event.target.closest(".tile").ariaPosInSet - 1),
    });
    const resizes = new ResizeObserver(() => requestAnimationFrame(() => this.#measure()));
    resizes.observe(this.element);
    signal.addEventListener("abort", () => resizes.disconnect());
    addEventListener("resize", () => this.#draw(), { signal });
    addEventListener("scroll", () => this.#draw(), { signal, passive: true });
  }

  get currentItem() {
    return this.#listing.items[this.#current];
  }

  get currentIndex() {
    return this.#current;
  }

  /**
   * Call it once the grid is in the page. The focus follows its picture. If that is gone, it goes
   * to the first one, or stays `inPlace`.
   */
  show(listing, { inPlace = false } = {}) {
    const hadFocus = this.element.contains(document.activeElement);
    const id = hadFocus && this.currentItem.image.id;
    const moved = listing.items.findIndex((item) => item.image.id === id);
    const wanted = moved < 0 && hadFocus && inPlace ? this.#current : moved;
    this.#current = Math.max(0, Math.min(wanted, listing.items.length - 1));
    this.#listing = listing;
    this.#tiles.clear();
    this.element.replaceChildren();
    this.#measure();
    const face = hadFocus && this.#tiles.get(this.#current)?.firstChild;
    if (!face) return;
    face.focus({ preventScroll: true });
    if (inPlace && face.matches(":focus-visible")) face.scrollIntoView({ block: "nearest" });
  }

  moveFocus(steps) {
    const last = this.#listing.items.length - 1;
    this.#setCurrent(Math.max(0, Math.min(this.#current + steps, last)));
    this.#draw();
    const tile = this.#tiles.get(this.#current);
    tile.firstChild.focus({ preventScroll: true });
    tile.scrollIntoView({ block: "nearest" });
  }

  #measure() {
    const width = this.element.clientWidth + GAP;
    const smallest = parseFloat(getComputedStyle(this.element).getPropertyValue("--smallest"));
    const columns = Math.max(1, Math.floor(width / (smallest || width)));
    this.#layout = { columns, step: width / columns };
    setStyle(this.element, { "--side": `${width / columns - GAP}px` });
    this.#tiles.forEach((tile, index) => this.#place(tile, index));
    this.#draw();
  }

  #draw() {
    if (!this.#listing || !this.element.isConnected) return;
    const { columns, step } = this.#layout;
    const { items, total = items.length } = this.#listing;
    const length = Math.max(items.length, Math.min(total, items.length + MOST_UNFETCHED));
    this.element.style.height = `${Math.ceil(length / columns) * step}px`;

    const top = -this.element.getBoundingClientRect().top;
    const start = Math.max(0, Math.floor(top / step) - SPARE_ROWS) * columns;
    const end = (Math.ceil((top + innerHeight) / step) + SPARE_ROWS) * columns;
    for (const [index, tile] of this.#tiles) {
      if ((index >= start && index < end) || index === this.#current) continue;
      tile.remove();
      this.#tiles.delete(index);
    }
    for (let index = start; index < Math.min(end, items.length); index++) this.#mount(index);
    if (this.#current < items.length) this.#mount(this.#current);
    this.element.classList.toggle("behind", items.length < Math.min(start + 1, length));
    if (!this.#listing.has(end + ITEMS_AHEAD)) this.#fetchUpTo(end + ITEMS_AHEAD);
  }

  async #fetchUpTo(count) {
    if (this.#awaited === this.#listing) return;
    const listing = (this.#awaited = this.#listing);
    await listing.more(count).catch((error) => {
      toastError(error);
      return new Promise((resume) => setTimeout(resume, RETRY_MS));
    });
    if (this.#awaited === listing) this.#awaited = undefined;
    this.#draw();
  }

  #mount(index) {
    if (this.#tiles.has(index)) return;
    const tile = this.#makeTile(this.#listing.items[index]);
    Object.assign(tile, { role: "listitem", ariaPosInSet: index + 1 });
    tile.ariaSetSize = this.#listing.total ?? -1;
    this.#place(tile, index);
    setTabStop(tile, index === this.#current);
    const next = Math.min(...[...this.#tiles.keys()].filter((other) => other > index));
    this.element.insertBefore(tile, this.#tiles.get(next) ?? null);
    this.#tiles.set(index, tile);
  }

  #place(tile, index) {
    const { columns, step } = this.#layout;
    tile.style.left = `${(index % columns) * step}px`;
    tile.style.top = `${Math.floor(index / columns) * step}px`;
  }

  #setCurrent(index) {
    setTabStop(this.#tiles.get(this.#current), false);
    setTabStop(this.#tiles.get(index), true);
    this.#current = index;
  }

  #onKey(event) {
    const { columns, step } = this.#layout;
    const page = columns * Math.max(1, Math.floor(innerHeight / step) - 1);
    const steps = {
      ArrowLeft: -1,
      ArrowRight: 1,
      ArrowUp: -columns,
      ArrowDown: columns,
      PageUp: -page,
      PageDown: page,
      Home: -Infinity,
      End: Infinity,
    }[event.key];
    if (!steps || event.altKey || event.metaKey) return;
    event.preventDefault();
    this.moveFocus(steps);
  }
}

function setTabStop(tile, isStop) {
  for (const control of tile?.querySelectorAll("a, button") ?? []) control.tabIndex = isStop - 1;
}
