// Builds and updates elements. Text only ever enters the page as a text node or an attribute.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes */

/**
 * @template {HTMLElement | SVGElement} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value != null) setAttribute(element, name, value === true ? "" : String(value));
  }
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/** @param {Element} element @param {string} name @param {string} value */
function setAttribute(element, name, value) {
  // The content security policy refuses the attribute, but not the property.
  if (name === "style") /** @type {HTMLElement} */ (element).style.cssText = value;
  else element.setAttribute(name, value);
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** @param {keyof SVGElementTagNameMap} tag @param {Attributes} attributes @param {(Child | Child[])[]} children */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** The element around an event's target that matches. @param {Event} event @param {string} selector */
export function closest(event, selector) {
  return event.target instanceof Element ? /** @type {HTMLElement | null} */ (event.target.closest(selector)) : null;
}

/**
 * Makes `parent`'s children look like these. Nodes are reused, by `data-key` or else in order, so that focus, a
 * selection and open details outlive an update.
 * @param {Element} parent
 * @param {(Child | Child[])[]} children
 */
export function render(parent, ...children) {
  /** @param {Node} node */
  const identity = (node) => node.nodeName + (node instanceof Element ? (node.getAttribute("data-key") ?? "") : "");
  /** @type {Map<string, Node[]>} */
  const unused = new Map();
  for (const node of [...parent.childNodes].reverse()) {
    const peers = unused.get(identity(node));
    if (peers) peers.push(node);
    else unused.set(identity(node), [node]);
  }
  const nodes = children.flat().flatMap((child) => {
    if (!child) return [];
    const wanted = typeof child === "string" ? new Text(child) : child;
    const old = unused.get(identity(wanted))?.pop();
    return old ? update(old, wanted) : wanted;
  });
  arrange(parent, nodes);
}

/** @template {Node} N @param {N} old @param {Node} wanted */
export function update(old, wanted) {
  if (old instanceof Element && wanted instanceof Element) {
    // Whether details are open is the user's choice, once they are on the page.
    const names = new Set([...old.getAttributeNames(), ...wanted.getAttributeNames()]);
    names.delete("open");
    for (const name of names) {
      const value = wanted.getAttribute(name);
      if (value === null) old.removeAttribute(name);
      else if (value !== old.getAttribute(name)) setAttribute(old, name, value);
    }
    render(old, [...wanted.childNodes]);
  } else if (old.nodeValue !== wanted.nodeValue) {
    old.nodeValue = wanted.nodeValue;
  }
  return old;
}

/**
 * Makes these the children of `parent`, moving only those that are out of place.
 * @param {Element} parent @param {Node[]} nodes
 */
export function arrange(parent, nodes) {
  const focused = document.activeElement;
  const kept = new Set(nodes);
  for (const node of [...parent.childNodes]) if (!kept.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
  if (focused !== document.activeElement && focused instanceof HTMLElement) focused.focus({ preventScroll: true });
}

/** Whether a key press is free to be a shortcut. @param {KeyboardEvent} event */
export function isShortcut(event) {
  return !(event.ctrlKey || event.metaKey || event.altKey || closest(event, "input, select, dialog"));
}
