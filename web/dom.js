// Builds and updates the page. A string only ever becomes a text node or an attribute's value, never markup.

/** @typedef {Node | string | number | null | undefined | false} Leaf */
/** @typedef {Leaf | Leaf[] | Leaf[][]} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => unknown)>} Attributes */

const SVG_TAGS = new Set(["svg", "path", "marker", "defs"]);
/** @type {WeakMap<Node, () => Child>} */
const builders = new WeakMap();

/**
 * @param {string} name A tag and its classes, as in `a.row.selected`.
 * @param {Attributes} attributes
 * @param {Child[]} children
 * @returns {HTMLElement}
 */
export function h(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const namespace = SVG_TAGS.has(tag) ? "http://www.w3.org/2000/svg" : "http://www.w3.org/1999/xhtml";
  const element = /** @type {HTMLElement} */ (document.createElementNS(namespace, tag));
  if (classes.length > 0) element.setAttribute("class", classes.join(" "));
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") Object.assign(element, { [key]: value });
    else if (value !== undefined && value !== false) set(element, key, String(value));
  }
  append(element, children);
  return element;
}

/** @param {Element} element @param {Child[]} children */
function append(element, children) {
  for (const child of children.flat(2)) {
    if (child || child === 0) element.append(typeof child === "number" ? String(child) : child);
  }
}

/** @param {HTMLElement} element @param {string} key @param {string} value */
function set(element, key, value) {
  // The content security policy forbids the attribute, and allows this.
  if (key === "style") element.style.cssText = value;
  else element.setAttribute(key, value);
}

/** A large part, which is built again only when its key changes. @param {string} key @param {() => Child} build */
export function cached(key, build) {
  const element = h("div", { "data-cached": key });
  builders.set(element, build);
  return element;
}

/**
 * Makes the children of `live` like `wanted`. Nodes that are there stay, and with them the focus, the selection, the
 * scroll position and a click that has begun.
 * @param {Element} live @param {Node[]} wanted
 */
export function update(live, wanted) {
  while (live.childNodes.length > wanted.length) live.lastChild?.remove();
  wanted.forEach((node, place) => {
    const old = live.childNodes[place];
    if (old && isSameKind(old, node)) return patch(old, node);
    if (old) old.replaceWith(node);
    else live.append(node);
    if (!(node instanceof Element)) return;
    for (const part of [node, ...node.querySelectorAll("[data-cached]")]) append(part, [builders.get(part)?.()]);
  });
}

/** @param {Node} a @param {Node} b */
function isSameKind(a, b) {
  const identity = (/** @type {Node} */ node) =>
    node instanceof HTMLElement ? (node.dataset.cached ?? node.dataset.id) : undefined;
  return a.nodeName === b.nodeName && identity(a) === identity(b);
}

/** @param {Node} oldNode @param {Node} newNode */
function patch(oldNode, newNode) {
  if (oldNode.nodeValue !== newNode.nodeValue) oldNode.nodeValue = newNode.nodeValue;
  if (!(newNode instanceof Element) || builders.has(newNode)) return;
  const [old, node] = /** @type {HTMLElement[]} */ ([oldNode, newNode]);
  for (const name of new Set([...old.getAttributeNames(), ...node.getAttributeNames()])) {
    const value = node.getAttribute(name);
    // What the reader has unfolded stays so.
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else set(old, name, value);
  }
  old.onclick = node.onclick;
  old.oninput = node.oninput;
  update(old, [...node.childNodes]);
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}
