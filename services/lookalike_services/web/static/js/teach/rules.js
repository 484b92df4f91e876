// The card that shows a concept's tree, and turns into an editor of its rules.

import { call } from "../data/api.js";
import { button, field, select } from "../ui/controls.js";
import { fill, h } from "../ui/dom.js";
import { count, percent, sentence } from "../ui/format.js";

const ATTRIBUTES = [
  ["ATTRIBUTES_RESEMBLANCE", "Resemblance, colour, texture and shape"],
  ["ATTRIBUTES_READABLE", "Colour, texture and shape"],
  ["ATTRIBUTES_INVENTED", "Colours that it finds itself"],
  ["ATTRIBUTES_MANUAL", "Basic colours and skin colour"],
];
const EXAMPLE = "at least 30% blue";

/** `onChange()` follows each change that this makes to the draft. */
export function rulesCard(draft, onChange) {
  const element = h("section.card.stack.rules", { "aria-label": "Rules" });
  let shown = {};
  let isEditing = false;

  function change(settings) {
    draft.change(settings);
    onChange();
  }

  /** Without a concept, `tree` is what to say instead. */
  function show(concept, tree) {
    shown = { concept, tree };
    if (isEditing) return;
    const chosen = draft.lesson.attributes ?? concept?.attributes;
    const attributes = select("Rules may use", ATTRIBUTES, chosen, (attributes) =>
      change({ attributes }),
    );
    const forget = button("Learn from the marks alone", () => change({ rules: "" }), {
      look: "link",
    });
    fill(
      element,
      h(
        "div.heading",
        h("h2", "Rules"),
        button(concept ? "Edit" : "Write rules", edit, {
          symbol: "edit",
          look: "link",
          name: "rules",
        }),
      ),
      tree,
      concept && h("p.quiet", describe(concept), concept.written && concept.yesCount > 0 && forget),
      field("Rules may use", attributes),
    );
  }

  function edit() {
    isEditing = true;
    const onkeydown = (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) apply();
    };
    const text = h(
      "textarea",
      {
        name: "rules",
        "aria-label": "Rules as text",
        placeholder: EXAMPLE,
        spellcheck: "false",
        onkeydown,
      },
      shown.concept?.rules,
    );
    const problem = h("p.problem", { role: "alert" });

    async function apply() {
      const rules = text.value;
      try {
        await call("GetConcept", { ...draft.request, draft: { ...draft.lesson, rules } });
      } catch (error) {
        problem.textContent = sentence(error.message);
        return selectLine(text, Number(/^line (\d+)/.exec(error.message)?.[1]));
      }
      finish();
      change({ rules });
    }

    const buttons = h(
      "div.row.end",
      button("Cancel", finish),
      button("Apply", apply, { look: "primary" }),
    );
    fill(element, h("div.heading", h("h2", "Rules")), text, problem, buttons);
    text.focus();
  }

  function finish() {
    isEditing = false;
    show(shown.concept, shown.tree);
    element.querySelector("button").focus();
  }

  return { element, show };
}

function describe({ size, accuracy, written }) {
  const origin = written ? " Written rules stay on top of what is learned. " : "";
  const tested =
    accuracy === undefined
      ? ""
      : ` On marks held back from it, it is ${percent(accuracy)} right.`;
  return `${count(size, "question")}.${tested}${origin}`;
}

function selectLine(textarea, number) {
  textarea.focus();
  const lines = textarea.value.split("\n");
  if (!(number <= lines.length)) return;
  const end = lines.slice(0, number).join("\n").length;
  textarea.setSelectionRange(end - lines[number - 1].length, end);
}
