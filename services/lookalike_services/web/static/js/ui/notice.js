// What stands in for content that is empty, on its way or has failed. Each says what to do next.

import { go, linkTo, readAddress } from "../address.js";
import { button } from "./controls.js";
import { h } from "./dom.js";
import { sentence } from "./format.js";
import { icon } from "./icons.js";

const RESTART = "Check that Lookalike is still running, then try again.";
const ADVICE = {
  SERVICE_UNAVAILABLE: RESTART,
  STORAGE_UNAVAILABLE: RESTART,
  OVERLOADED: "Wait a moment, then try again.",
  UNREADABLE_IMAGE: "Choose another picture.",
  CLASSIFIER_NOT_READY: "Wait for indexing to finish, or index the folder again.",
  IMAGE_NOT_FOUND: "It may have been moved or deleted.",
};

export const notice = (symbol, title, text, ...actions) =>
  h("div.notice", icon(symbol), h("h2", title), h("p", text), h("div.row", actions));

export const loading = (text) => h("div.notice.late", { role: "status" }, h("i.spinner"), text);

export function failure(error, retry) {
  const element = notice(
    "alert",
    "That did not work",
    `${sentence(error.message)} ${ADVICE[error.reason] ?? ""}`,
    button("Try again", retry, { look: "primary" }),
    button("Start over", () => go(linkTo(readAddress().get("view")))),
  );
  element.role = "alert";
  return element;
}
