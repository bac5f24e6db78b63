// Fields whose values the model must not learn: passwords, and any that a secret was typed into.

/** @type {WeakMap<Element, string>} Each such field, with a key by which the driver knows it. */
const privateFields = new WeakMap();

/** @param {Element} element */
function isPrivate(element) {
  if (element instanceof HTMLInputElement && element.type === "password") makePrivate(element);
  return privateFields.has(element);
}

/** Keeps a field drawn as dots even after a "show password" button, since frames are files. @param {HTMLElement} field */
function makePrivate(field) {
  if (privateFields.has(field)) return;
  privateFields.set(field, String(Math.random()));
  const mask = () => field.matches("[type=password]") || field.style.setProperty("-webkit-text-security", "disc", "important");
  new MutationObserver(mask).observe(field, { attributeFilter: ["type"] });
  mask();
}

/** Tells the driver what to redact, and reports whether there was anything. @param {Element | null} field */
function reportPrivate(field) {
  const value = field && isPrivate(field) && typedValue(field);
  if (value) tellDriver("private", `${privateFields.get(field)} ${value}`);
  return Boolean(value);
}

/** @param {Event} event */
function watchTyping(event) {
  const field = event.composedPath()[0];
  if (!(field instanceof Element && reportPrivate(field))) reportPrivate(focused());
}

function holdsPrivate() {
  return [...everyElement(document)].filter(reportPrivate).length > 0;
}

/** Checks the site and types in one step, so that the page cannot move the focus in between.
 * @param {number} ref @param {string} text @param {string} site */
function typeSecret(ref, text, site) {
  const field = fieldFor(ref);
  if (self.origin !== site || focused() !== field) throw `e${ref} lost the focus, so the secret was not typed`;
  makePrivate(field);
  document.execCommand("insertText", false, text);
}

addEventListener("input", watchTyping, true);
addEventListener("focusin", watchTyping, true);
