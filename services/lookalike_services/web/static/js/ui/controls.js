// Buttons and form fields.

import { h } from "./dom.js";
import { icon } from "./icons.js";
import { toastError } from "./toast.js";

/** While an asynchronous `action` runs the button is busy, and if it fails a toast says why. */
export function button(label, action, { symbol, look = "plain", ...attributes } = {}) {
  async function onclick() {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    try {
      await action();
    } catch (error) {
      toastError(error);
    }
    element.ariaBusy = null;
  }
  const element = h(
    `button.button.${look}`,
    { type: "button", name: label, onclick, ...attributes },
    symbol && icon(symbol),
    h("span", label),
  );
  return element;
}

export const iconButton = (symbol, label, action, attributes) =>
  button(label, action, { symbol, look: "round", title: label, ...attributes });

export const csvButton = (save) =>
  button("Save as CSV", save, { symbol: "download", look: "shrinks" });

export const submitButton = (label) => h("button.button.primary", label);

export const field = (label, control) => h("label.field", h("span", label), control);

/** `options` are pairs of a value and its label. */
export function select(name, options, chosen, onChoose) {
  const onchange = (event) => onChoose?.(event.target.value);
  return h(
    "select",
    { name, "aria-label": name, onchange },
    options.map(([value, label]) => h("option", { value, selected: value === chosen }, label)),
  );
}

export function form(selector, action, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    action();
  };
  return h(`form${selector}`, { onsubmit }, children);
}

export function pickFiles(onPick, { multiple = false } = {}) {
  const onchange = (event) => event.target.files.length && onPick([...event.target.files]);
  h("input", { type: "file", accept: "image/*,.heic,.heif", multiple, onchange }).click();
}
