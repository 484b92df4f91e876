// The address's fragment holds what is shown, so links, Back and reloading all work.

export const readAddress = () => new URLSearchParams(location.hash.slice(1));

/** A link to this page with some parameters changed. Lists repeat one; empty values remove it. */
export function linkWith(changes, address = readAddress()) {
  for (const [name, value] of Object.entries(changes)) {
    address.delete(name);
    for (const each of [value].flat()) if (each || each === 0) address.append(name, each);
  }
  return `#${address}`;
}

/** A link that keeps only the collection. */
export function linkTo(view, parameters = {}) {
  const collection = readAddress().get("collection");
  return linkWith({ collection, view, ...parameters }, new URLSearchParams());
}

export function go(link, { replace = false, keepScroll = false } = {}) {
  const state = { scroll: keepScroll ? scrollY : 0 };
  history[replace || link === location.hash ? "replaceState" : "pushState"](state, "", link);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** Rewrites the address without showing anything anew. */
export const amendAddress = (changes) => history.replaceState(history.state, "", linkWith(changes));

export const restoreScroll = () => scrollTo(0, history.state?.scroll ?? 0);

// Views load after the browser would restore the scroll position, so the page does it instead.
history.scrollRestoration = "manual";
const rememberScroll = () => history.replaceState({ scroll: scrollY }, "");
addEventListener("click", (event) => event.target.closest("a") && rememberScroll(), true);
