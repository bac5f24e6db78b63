// Refs, and the tree as it is drawn: through shadow roots and slots.
// This file and the rest run as one script, in a world that the page's own scripts cannot reach.

/** @type {WeakMap<Element, number>} */
const refOfElement = new WeakMap();
/** @type {Map<number, WeakRef<Element>>} */
const elementOfRef = new Map();
/** The driver hands out the numbers, so that no two documents share one. */
let nextRef = 0;
/** @type {WeakMap<Element, ShadowRoot>} */
const closedRoots = new WeakMap();
/** @type {WeakSet<Node>} Elements on which the page listens for clicks. */
const listening = new WeakSet();

/** @param {Element} element */
function refFor(element) {
  let ref = refOfElement.get(element);
  if (ref === undefined) {
    refOfElement.set(element, (ref = nextRef++));
    elementOfRef.set(ref, new WeakRef(element));
  }
  return ref;
}

/** @param {number} ref */
function elementFor(ref) {
  const element = elementOfRef.get(ref)?.deref();
  if (!element?.isConnected) throw `e${ref} is gone from the page; take a new snapshot`;
  return /** @type {HTMLElement} */ (element);
}

/** Takes in what only the driver can find. @param {...Node} nodes */
function adopt(...nodes) {
  for (const node of nodes) {
    if (node instanceof ShadowRoot) closedRoots.set(node.host, node);
    else listening.add(node);
  }
}

/** @param {Element} element */
function shadowOf(element) {
  return element.shadowRoot ?? closedRoots.get(element);
}

/** @param {Element} element @returns {Node[]} */
function drawnChildren(element) {
  const nodes = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
  if (nodes.length) return nodes;
  for (let node = (shadowOf(element) ?? element).firstChild; node; node = node.nextSibling) nodes.push(node);
  return nodes;
}

/** @param {Element} element @returns {Element | null} */
function drawnParent(element) {
  const parent = element.parentNode;
  if (parent instanceof ShadowRoot) return parent.host;
  const slots = parent instanceof Element ? shadowOf(parent)?.querySelectorAll("slot") : undefined;
  return [...(slots ?? [])].find((slot) => slot.assignedElements().includes(element)) ?? element.parentElement;
}

/** @param {Element | null} element @param {(element: Element) => unknown} test */
function closestDrawn(element, test) {
  while (element && !test(element)) element = drawnParent(element);
  return element;
}

/** @param {(root: Document | ShadowRoot) => Element | null} pick */
function innermost(pick) {
  let element = pick(document);
  for (let root; element && (root = shadowOf(element)); ) {
    const inner = pick(root);
    if (!inner || inner.getRootNode() !== root) break;
    element = inner;
  }
  return element;
}

function focused() {
  return innermost((root) => root.activeElement);
}

/** @param {number} x @param {number} y */
function elementAt(x, y) {
  return innermost((root) => root.elementFromPoint(x, y));
}

/** @param {Document | ShadowRoot} root @returns {Generator<Element>} */
function* everyElement(root) {
  for (const element of root.querySelectorAll("*")) {
    yield element;
    const shadow = shadowOf(element);
    if (shadow) yield* everyElement(shadow);
  }
}

/** @param {string} text */
function squeeze(text) {
  return text.replace(/[\s\u200b\ue000-\uf8ff]+/g, " ").trim();
}

/** Cuts between words where it can, so that half a secret does not slip past redaction. @param {string} text @param {number} most */
function clip(text, most) {
  if (text.length <= most) return text;
  const space = text.lastIndexOf(" ", most);
  return text.slice(0, space > 0 ? space : most) + "…";
}

/** @param {string} kind @param {string} text */
function tellDriver(kind, text) {
  /** @type {any} */ (globalThis).agentdReport?.(`${kind} ${text}`);
}
