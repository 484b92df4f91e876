// Modal dialogs. The browser traps the focus in them, and returns it afterwards.

import { button, form, iconButton, submitButton } from "./controls.js";
import { h } from "./dom.js";
import { sentence } from "./format.js";

export function openDialog(title, ...content) {
  const dialog = h(
    "dialog",
    {
      "aria-label": title,
      onclose: () => dialog.remove(),
      onmousedown: (event) => event.target === dialog && dialog.close(),
    },
    h(
      "div.sheet",
      h(
        "div.heading",
        h("h2", title),
        iconButton("cross", "Close", () => dialog.close()),
      ),
      content,
    ),
  );
  document.body.appendChild(dialog).showModal();
  return dialog;
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

/** A form that closes once `action` has succeeded, and otherwise shows why it has not. */
export function openForm(title, fields, actionLabel, action) {
  const problem = h("p.problem", { role: "alert" });
  const confirm = submitButton(actionLabel);
  async function submit() {
    if (confirm.ariaBusy) return;
    confirm.ariaBusy = "true";
    try {
      await action();
      dialog.close();
    } catch (error) {
      problem.textContent = sentence(error.message);
    }
    confirm.ariaBusy = null;
  }
  const buttons = h(
    "div.row.end",
    button("Cancel", () => dialog.close()),
    confirm,
  );
  const dialog = openDialog(title, form(".stack", submit, fields, problem, buttons));
  dialog.querySelector("input, select")?.focus();
}
