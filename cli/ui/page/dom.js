// Builds elements and brings the document into line with them. A string only ever becomes a text node or an
// attribute's value.

/**
 * @typedef {Record<string, string | number | boolean | null | undefined>} Attributes
 * @typedef {Element | string | false | null | undefined} Child
 */

/**
 * @param {Element} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === true) element.setAttribute(name, "");
    else if (value !== false && value !== null && value !== undefined) element.setAttribute(name, String(value));
  }
  for (const child of children) if (child) element.append(child);
  return element;
}

/** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => Element} */
export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

/** @type {typeof html} */
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const field = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** @type {(selector: string, within?: ParentNode) => HTMLElement[]} */
export const all = (selector, within = document) =>
  /** @type {HTMLElement[]} */ ([...within.querySelectorAll(selector)]);

/**
 * A button that controls.js handles. Unless it is given another, its key is all that it would do, so it never
 * changes its meaning under the focus.
 * @param {Record<string, string | number>} data
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function button(data, attributes, ...children) {
  const dataset = Object.fromEntries(Object.entries(data).map(([name, value]) => [`data-${name}`, value]));
  return html("button", { ...dataset, "data-key": JSON.stringify(data), ...attributes }, ...children);
}

/** @type {(choices: Record<string, string>, attributes: Attributes, ...children: Child[]) => Element} */
export const link = (choices, attributes, ...children) =>
  button({ action: "go", to: JSON.stringify(choices) }, attributes, ...children);

// These belong to the reader, to steady.js and to an action that is under way.
const NOT_DRAWN = ["open", "style", "aria-busy"];

/** @param {Node} node */
const keyOf = (node) => `${node.nodeName} ${node instanceof Element ? (node.getAttribute("data-key") ?? "") : ""}`;

/**
 * @param {Node} old
 * @param {Node} fresh
 */
function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element && fresh instanceof Element)) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!NOT_DRAWN.includes(name) && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  adopt(old, [...fresh.childNodes]);
}

/**
 * @param {Element} parent
 * @param {Node[]} wanted
 */
function adopt(parent, wanted) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of parent.childNodes) spare.set(keyOf(node), [...(spare.get(keyOf(node)) ?? []), node]);
  const nodes = wanted.map((fresh) => {
    const old = spare.get(keyOf(fresh))?.shift();
    if (old) update(old, fresh);
    return old ?? fresh;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * Makes these the children of `parent`. Nodes with the same tag and `data-key` stay, and with them the focus
 * and any selected text.
 * @param {HTMLElement} parent
 * @param {Child[]} children
 */
export function show(parent, ...children) {
  const focused = document.activeElement;
  const hadFocus = focused instanceof HTMLElement && parent.contains(focused);
  adopt(parent, [...html("div", {}, ...children).childNodes]);
  if (hadFocus && document.activeElement !== focused)
    (focused.isConnected ? focused : parent).focus({ preventScroll: true });
}
