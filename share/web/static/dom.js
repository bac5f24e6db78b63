/**
 * Returns an element that the page is known to have.
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} kind
 * @param {ParentNode} [within]
 * @returns {T}
 */
export function find(selector, kind, within = document) {
  const found = within.querySelector(selector);
  if (!(found instanceof kind)) throw new Error(`the page has no ${selector}`);
  return found;
}

/**
 * Parses HTML that the server drew.
 * @param {string} html
 */
export function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return find("*", Element, template.content);
}

/**
 * Makes old look like next, keeping the nodes that both have. That keeps the reader's selection,
 * focus, half-typed input and opened folds while a card changes under them.
 * @param {Element} old
 * @param {Element} next
 */
export function morph(old, next) {
  for (const name of old.getAttributeNames()) {
    if (!next.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  let cursor = old.firstChild;
  for (const wanted of [...next.childNodes]) {
    // A field may hold the focus, so nodes give way to it rather than it to them.
    while (cursor && !alike(cursor, wanted) && holdsInput(wanted)) cursor = drop(cursor);
    if (!cursor || !alike(cursor, wanted)) {
      old.insertBefore(wanted, cursor);
      if (cursor && !holdsInput(cursor)) cursor = drop(cursor);
      continue;
    }
    if (cursor instanceof Element && wanted instanceof Element) morph(cursor, wanted);
    else if (cursor.nodeValue !== wanted.nodeValue) cursor.nodeValue = wanted.nodeValue;
    cursor = cursor.nextSibling;
  }
  while (cursor) cursor = drop(cursor);
}

/**
 * @param {Node} a
 * @param {Node} b
 */
function alike(a, b) {
  return a.nodeName === b.nodeName;
}

/** @param {Node} node */
function holdsInput(node) {
  return node instanceof HTMLFormElement || node instanceof HTMLTextAreaElement;
}

/**
 * Removes a node and returns the one after it.
 * @param {ChildNode} node
 */
function drop(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}
