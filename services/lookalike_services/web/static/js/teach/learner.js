// Keeps what the server makes of a draft up to date, with one round of calls at a time.

import { call, unless } from "../data/api.js";
import { listMatches } from "../data/lists.js";

const SUGGESTIONS = 12;

/**
 * Returns a function to call after each change. `onLearned` gets `{concept, matches, suggestions,
 * selected, verdict}`, or `{error}`, or nothing while there is too little to learn from.
 */
export function learner(draft, selection, onLearned) {
  let isRunning = false;
  let isStale = false;
  let taught = {};

  async function learn() {
    if (!draft.canBeLearned) return {};
    const { request } = draft;
    const selected = selection();
    const lesson = JSON.stringify(request);
    const [findings, verdict] = await Promise.all([
      taught.lesson === lesson ? taught.findings : find(request),
      selected && unless("IMAGE_NOT_FOUND", call("ClassifyImage", { ...request, id: selected })),
    ]);
    taught = { lesson, findings };
    return { ...findings, selected, verdict };
  }

  return async function update() {
    isStale = true;
    if (isRunning) return;
    isRunning = true;
    let learned;
    while (isStale) {
      isStale = false;
      learned = await learn().catch((error) => ({ error }));
    }
    isRunning = false;
    onLearned(learned);
  };
}

async function find(request) {
  const [{ concept }, matches, { suggestions }] = await Promise.all([
    call("GetConcept", request),
    listMatches(request),
    call("SuggestExamples", { ...request, count: SUGGESTIONS }),
  ]);
  return { concept, matches, suggestions };
}
