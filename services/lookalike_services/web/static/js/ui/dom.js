// Builds elements. Strings only ever become text or attribute values, never markup.

/**
 * `h("a.tile.wide", {href, onclick}, "text", child)`. The attributes are optional, and
 * attributes and children that are false, null or undefined are left out.
 */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (!isPresent(value)) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") setStyle(element, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

/** Replaces an element's children. If one had the focus, its successor of that name gets it. */
export function fill(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement.name;
  element.replaceChildren(...children.flat(Infinity).filter(isPresent));
  if (focused) element.querySelector(`[name="${CSS.escape(focused)}"]`)?.focus();
  return element;
}

export function setStyle(element, properties) {
  for (const [name, value] of Object.entries(properties)) element.style.setProperty(name, value);
}

const isPresent = (value) => value !== false && value !== null && value !== undefined;
