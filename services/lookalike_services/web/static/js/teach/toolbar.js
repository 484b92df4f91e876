// Choosing, saving, discarding and deleting concepts.

import { go, linkTo, linkWith } from "../address.js";
import { call } from "../data/api.js";
import { conceptNames } from "../data/lists.js";
import { button, field, select } from "../ui/controls.js";
import { openForm } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { toast } from "../ui/toast.js";
import { NO, YES } from "./draft.js";

/** `reopen(link)` shows the concept of that link as the server now has it. */
export function conceptControls(draft, names, readOnly, reopen) {
  const { collection, name } = draft;

  async function saveAs(chosen) {
    await draft.saveAs(chosen);
    toast(`Saved “${chosen}”.`);
    reopen(linkWith({ name: chosen }));
  }

  function askForName() {
    const input = h("input", { required: true });
    openForm("Save the concept", field("Name", input), "Save", async () => {
      // Teaching under a name that is taken would mix two concepts.
      if ((await conceptNames(collection)).includes(input.value)) {
        throw new Error("there is a concept of that name already");
      }
      await saveAs(input.value);
    });
  }

  function confirmDiscard() {
    const text = h("p", "The marks and rules that are not saved will be lost.");
    openForm("Discard the changes?", text, "Discard", () => {
      draft.discard();
      reopen(location.hash);
    });
  }

  function confirmDelete() {
    const text = h("p", "Its marks and rules will be lost. The pictures stay.");
    openForm(`Delete “${name}”?`, text, "Delete", async () => {
      await call("DeleteConcept", { collection, concept: name });
      draft.discard();
      reopen(linkTo("teach"));
    });
  }

  const options = [["", "New concept"], ...names.map((each) => [each, each])];
  const marks = `${draft.idsMarked(YES).length} yes · ${draft.idsMarked(NO).length} no`;
  const save = () => (name ? saveAs(name) : askForName());
  const disabled = !draft.isChanged || !draft.canBeLearned;
  return [
    select("Concept", options, name, (chosen) => go(linkTo("teach", { name: chosen }))),
    h("span.quiet.lead.tally", marks),
    draft.isChanged && button("Discard", confirmDiscard, { symbol: "cross", look: "shrinks" }),
    name !== "" &&
      !readOnly &&
      button("Delete", confirmDelete, { symbol: "trash", look: "shrinks" }),
    !readOnly && button("Save", save, { look: "primary", disabled }),
  ];
}
