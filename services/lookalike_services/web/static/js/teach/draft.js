// The changes to a concept that are not saved yet. They last as long as the tab.

import { call } from "../data/api.js";

export const YES = "ANSWER_YES";
export const NO = "ANSWER_NO";
const FORGET = "ANSWER_FORGET";

export class Draft {
  #storageKey;
  #saved = new Map();
  #marks;
  /** The other fields of the lesson. */
  #settings;

  /** The name of a new concept is "". */
  static async open(collection, name) {
    const draft = new Draft(collection, name);
    if (name) draft.#remember((await call("GetConcept", { collection, concept: name })).concept);
    return draft;
  }

  constructor(collection, name) {
    Object.assign(this, { collection, name });
    this.#storageKey = `lookalike.draft.${JSON.stringify([collection, name])}`;
    const { marks = [], ...settings } = JSON.parse(sessionStorage.getItem(this.#storageKey)) ?? {};
    this.#marks = new Map(marks.map(({ id, answer }) => [id, answer]));
    this.#settings = settings;
  }

  get lesson() {
    return { marks: [...this.#marks].map(([id, answer]) => ({ id, answer })), ...this.#settings };
  }

  /** What each reading call needs to see the concept as it would be. */
  get request() {
    const draft = this.isChanged ? this.lesson : undefined;
    return { collection: this.collection, concept: this.name, draft };
  }

  get isChanged() {
    return this.#marks.size > 0 || Object.values(this.#settings).some((each) => each !== undefined);
  }

  get canBeLearned() {
    return Boolean(this.name || this.#settings.rules || this.idsMarked(YES).length);
  }

  answerOf(id) {
    const answer = this.#marks.get(id) ?? this.#saved.get(id);
    return answer === FORGET ? undefined : answer;
  }

  idsMarked(answer) {
    const ids = new Set([...this.#saved.keys(), ...this.#marks.keys()]);
    return [...ids].filter((id) => this.answerOf(id) === answer);
  }

  /** Without an answer, the mark is taken back. */
  mark(id, answer) {
    if (answer === this.#saved.get(id)) this.#marks.delete(id);
    else this.#marks.set(id, answer ?? FORGET);
    this.#store();
  }

  change(settings) {
    Object.assign(this.#settings, settings);
    this.#store();
  }

  async saveAs(name) {
    await call("TeachConcept", { collection: this.collection, concept: name, lesson: this.lesson });
    this.discard();
  }

  discard() {
    sessionStorage.removeItem(this.#storageKey);
  }

  #remember(concept) {
    this.#saved = new Map(concept.marks.map(({ id, answer }) => [id, answer]));
  }

  #store() {
    sessionStorage.setItem(this.#storageKey, JSON.stringify(this.lesson));
  }
}
