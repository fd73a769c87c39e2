// Views describe elements, and patch updates the DOM to match. A string always becomes a text node, never markup.

/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => void)>} Props */
/** @typedef {{tag: string, props: Props, children: (View | string)[]}} View */
/** @typedef {View | string | false | undefined} Child */

const svgTags = new Set(["svg", "g", "path", "circle", "rect", "line", "text"]);

/**
 * @param {string} selector a tag, and any classes after dots
 * @param {Props} props attributes, and handlers such as onclick
 * @param {(Child | Child[])[]} children
 * @returns {View}
 */
export function h(selector, props = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  if (props.class) classes.push(String(props.class));
  return { tag, props: { ...props, class: classes.join(" ") || undefined }, children: flattenChildren(children) };
}

/** @param {(Child | Child[])[]} children */
const flattenChildren = (children) => /** @type {(View | string)[]} */ (children.flat().filter(Boolean));

/** @param {string} id */
export const getById = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Reuses existing elements where possible, which preserves focus, scroll position and a click in progress.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function patch(parent, children) {
  const views = flattenChildren(children);
  views.forEach((view, i) => updateNode(getOrCreateNode(view, parent, parent.childNodes[i]), view));
  while (parent.childNodes.length > views.length) parent.lastChild?.remove();
}

/** @type {WeakMap<Node, Props>} */
const appliedProps = new WeakMap();

/** @param {View | string} view @param {Element} parent @param {ChildNode | undefined} old */
function getOrCreateNode(view, parent, old) {
  const [name, key] = typeof view === "string" ? ["#text"] : [view.tag, view.props.id];
  if (old?.nodeName.toLowerCase() === name && appliedProps.get(old)?.id === key) return old;
  const created = name === "#text" ? new Text() : svgTags.has(name) ? document.createElementNS("http://www.w3.org/2000/svg", name) : document.createElement(name);
  old ? old.replaceWith(created) : parent.append(created);
  return created;
}

/** @param {Node} node @param {View | string} view */
function updateNode(node, view) {
  if (typeof view === "string") {
    if (node.nodeValue !== view) node.nodeValue = view;
    return;
  }
  const element = /** @type {Element} */ (node), old = appliedProps.get(node) ?? {};
  patch(element, view.children);
  for (const name in { ...old, ...view.props }) {
    if (old[name] !== view.props[name]) setProperty(element, name, view.props[name]);
  }
  appliedProps.set(node, view.props);
}

/** @param {Element} element @param {string} name @param {Props[string]} value */
function setProperty(element, name, value) {
  if (name.startsWith("on") || ["value", "checked", "selected"].includes(name)) Object.assign(element, { [name]: value });
  else if (value === undefined || value === false) element.removeAttribute(name);
  else element.setAttribute(name, String(value));
}
