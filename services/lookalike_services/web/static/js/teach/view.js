// Teaching a concept: marks go in, and matches, suggestions and the tree follow at once.

import { go, readAddress } from "../address.js";
import { conceptNames } from "../data/lists.js";
import { fill, h } from "../ui/dom.js";
import { sentence } from "../ui/format.js";
import { failure } from "../ui/notice.js";
import { Stage } from "../ui/stage.js";
import { markingBoard } from "./board.js";
import { Draft } from "./draft.js";
import { drawEvidence } from "./evidence.js";
import { learner } from "./learner.js";
import { rulesCard } from "./rules.js";
import { conceptControls } from "./toolbar.js";
import { drawTree } from "./tree.js";

export function teachView({ collection, readOnly, signal }) {
  const stage = new Stage("Loading the concept");
  let opened;

  function reopen(link) {
    opened = undefined;
    go(link, { replace: true, keepScroll: true });
  }

  function show(address) {
    const name = address.get("name") ?? "";
    if (opened?.name === name) return opened.show();
    opened = undefined;
    return stage.show(
      () => Promise.all([Draft.open(collection.name, name), conceptNames(collection.name)]),
      ([draft, names]) => {
        const controls = () => conceptControls(draft, names, readOnly, reopen);
        opened = { name, ...workbench(draft, controls, signal) };
        return opened.element;
      },
    );
  }

  return { element: stage.element, show };
}

function workbench(draft, controls, signal) {
  const { collection } = draft;
  let selected;
  let learned = {};

  const teacher = {
    answerOf: (id) => draft.answerOf(id),
    isSelected: (id) => id === selected,
    mark(id, answer) {
      draft.mark(id, answer);
      update();
    },
    select(id) {
      selected = id === selected ? undefined : id;
      update();
    },
  };
  const toolbar = h("div.toolbar");
  const evidence = h("div");
  const board = markingBoard(draft, teacher, signal);
  const rules = rulesCard(draft, update);
  const element = h(
    "div",
    toolbar,
    h("div.split.teaching", board.element, h("aside.panel", evidence, rules.element)),
  );
  const learn = learner(draft, () => selected, onLearned);
  const show = () => board.show(readAddress(), learned);

  function update() {
    element.classList.add("learning");
    fill(toolbar, controls());
    board.repaint();
    learn();
  }

  function onLearned(result) {
    learned = result;
    const { concept, verdict, error } = learned;
    const deselect = () => teacher.select(undefined);
    element.classList.remove("learning");
    fill(evidence, verdict && drawEvidence(collection, learned.selected, verdict, deselect));
    rules.show(
      concept,
      concept ? drawTree(collection, concept, verdict, teacher.select) : excuse(error),
    );
    show();
  }

  function excuse(error) {
    if (error && error.reason !== "INVALID_EXAMPLES") return failure(error, update);
    return h(
      "p.quiet",
      error ? sentence(error.message) : "They appear once a picture is marked yes.",
    );
  }

  update();
  return { element, show };
}
