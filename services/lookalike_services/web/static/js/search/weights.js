// The sliders that weigh colour, texture, shape and meaning.

import { go, linkWith } from "../address.js";
import { button } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { capitalized, percent } from "../ui/format.js";
import { toast } from "../ui/toast.js";
import { byGroup, GROUPS } from "./votes.js";

export function weightSliders(collection) {
  const groups = GROUPS.filter((name) =>
    collection.classifiers.some(({ group }) => group === name),
  );
  const sliders = groups.map((group) => ({
    group,
    input: h(`input.${group}`, { type: "range", "aria-label": capitalized(group) }),
    share: h("span.quiet"),
  }));
  const sum = () => sliders.reduce((total, { input }) => total + input.valueAsNumber, 0);
  const search = (by) => go(linkWith({ by }), { keepScroll: true });
  const reset = button("Reset", () => search(null), { look: "link", hidden: true });

  function showShares() {
    for (const { input, share } of sliders) share.textContent = percent(input.value / sum() || 0);
  }

  function onchange() {
    if (sum() === 0) return toast("Give at least one of them some weight.");
    const weighted = sliders.filter(({ input }) => input.valueAsNumber > 0);
    search(weighted.map(({ group, input }) => `${group}:${input.value}`));
  }

  /** Where the address gives no weights, the votes of a hit tell the server's own. */
  function show(by, votes = []) {
    const isChosen = Object.keys(by).length > 0;
    const weights = isChosen ? by : Object.fromEntries(byGroup(collection, votes, "weight"));
    const scale = isChosen ? 1 : 100 / Math.max(...Object.values(weights));
    for (const { group, input } of sliders) input.value = (weights[group] ?? 0) * scale;
    reset.hidden = !isChosen;
    showShares();
  }

  const element = h(
    "section.weights",
    { hidden: groups.length < 2, oninput: showShares, onchange },
    h("div.heading", h("h3", "Similar in"), reset),
    sliders.map(({ group, input, share }) => h("label", capitalized(group), input, share)),
  );
  return { element, show };
}
