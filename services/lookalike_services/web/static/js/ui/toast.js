// Short messages that go away by themselves.

import { h } from "./dom.js";
import { sentence } from "./format.js";

export function toast(message) {
  const element = document.getElementById("corner").appendChild(h("p.toast", message));
  setTimeout(() => element.remove(), 6000);
}

export const toastError = (error) => toast(sentence(error.message));
