// Describes a part of the page, and changes only what differs from the last description, so that
// focus, scrolling and selected text survive a refresh. A string always becomes a text node.

/**
 * @typedef {Record<string, string | number | boolean | null | undefined | Function>} Attributes
 * `key` tells an element from its siblings, `style` is CSS, and `onNAME` is a listener.
 * @typedef {{tag: string, attributes: Attributes, children: Child[]}} Part
 * @typedef {Part | string | null | undefined | false} Child
 */

const SVG = "http://www.w3.org/2000/svg";

/** @type {WeakMap<Node, Attributes>} */
const described = new WeakMap();

/** @type {(tag: string, attributes?: Attributes, ...children: (Child | Child[])[]) => Part} */
export const h = (tag, attributes = {}, ...children) => ({
  tag,
  attributes,
  children: children.flat(),
});

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(name: string) => Part} */
export const icon = (name) =>
  h("svg", { class: "icon", "aria-hidden": "true" }, h("use", { href: `#icon-${name}` }));

/**
 * @param {HTMLElement | SVGElement} element
 * @param {Attributes} attributes
 */
function setAttributes(element, attributes) {
  const old = described.get(element) ?? {};
  for (const name of Object.keys({ ...old, ...attributes })) {
    const value = attributes[name];
    if (value === old[name] || name === "key") continue;
    if (name.startsWith("on")) Object.assign(element, { [name]: value });
    // The content security policy forbids the attribute, but not this.
    else if (name === "style") element.style.cssText = String(value ?? "");
    else if (value == null || value === false) element.removeAttribute(name);
    else element.setAttribute(name, String(value));
  }
  described.set(element, attributes);
}

/** @type {(parent: Element, child: Part | string) => ChildNode} */
function create(parent, child) {
  if (typeof child === "string") return document.createTextNode(child);
  return child.tag === "svg" || parent.namespaceURI === SVG
    ? document.createElementNS(SVG, child.tag)
    : document.createElement(child.tag);
}

/** @type {(tag: string, key: unknown) => string} */
const identity = (tag, key) => `${tag.toLowerCase()} ${key ?? ""}`;

/**
 * Makes these the children of `parent`.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function render(parent, children) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of parent.childNodes) {
    const id = identity(node.nodeName, described.get(node)?.key);
    spare.set(id, [...(spare.get(id) ?? []), node]);
  }
  const pairs = children.flatMap((child) => {
    if (!child) return [];
    const id =
      typeof child === "string" ? identity("#text", "") : identity(child.tag, child.attributes.key);
    return [{ child, node: spare.get(id)?.shift() ?? create(parent, child) }];
  });
  // The unwanted go first, so that those that stay need not move.
  for (const node of [...spare.values()].flat()) node.remove();
  let place = parent.firstChild;
  for (const { child, node } of pairs) {
    if (node === place) place = node.nextSibling;
    else parent.insertBefore(node, place);
    if (typeof child !== "string") {
      setAttributes(/** @type {HTMLElement} */ (node), child.attributes);
      render(/** @type {Element} */ (node), child.children);
    } else if (node.nodeValue !== child) {
      node.nodeValue = child;
    }
  }
}

/** Whether the user has selected text in it. @param {Element} element */
export function holdsSelection(element) {
  const selection = getSelection();
  return Boolean(selection && !selection.isCollapsed && element.contains(selection.anchorNode));
}
