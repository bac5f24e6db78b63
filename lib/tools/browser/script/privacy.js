// Fields whose values the model must not learn: passwords, and any that a secret was typed into.

/** @type {WeakMap<Element, string>} Each such field, with a key by which the driver knows it. */
const privateFields = new WeakMap();
/** Clearing a field does not take its value from the page: undo brings it back. */
let heldPrivate = false;

/** @param {Element} element */
function isPrivate(element) {
  if (element instanceof HTMLInputElement && element.type === "password") makePrivate(element);
  return privateFields.has(element);
}

/** Keeps a field drawn as dots even after a "show password" button, since frames are files. @param {HTMLElement} field */
function makePrivate(field) {
  if (privateFields.has(field)) return;
  privateFields.set(field, String(Math.random()));
  // Otherwise the browser saves the value, and puts it back in clear when the page is returned to.
  if (!field.matches("[type=password]")) field.setAttribute("autocomplete", "off");
  const mask = () => field.matches("[type=password]") || field.style.setProperty("-webkit-text-security", "disc", "important");
  new MutationObserver(mask).observe(field, { attributeFilter: ["type"] });
  mask();
}

/** Tells the driver what to redact, and reports whether there was anything. @param {Element | null} field */
function reportPrivate(field) {
  const value = field && isPrivate(field) && typedValue(field);
  if (!value) return false;
  tellDriver("private", `${privateFields.get(field)} ${value}`);
  // A form may send such a value in an encoding that the driver cannot foresee.
  if (/[^\0-\x7f]/.test(value) && field.getAttribute("name")) tellDriver("parameter", field.getAttribute("name") ?? "");
  return (heldPrivate = true);
}

/** @param {Event} event */
function watchTyping(event) {
  const field = event.composedPath()[0];
  if (!(field instanceof Element && reportPrivate(field))) reportPrivate(focused());
}

/** What a script could learn here: whether a field has held a private value, and the addresses that it can read. */
function exposure() {
  for (const element of everyElement(document)) reportPrivate(element);
  /** @type {{url: string | null}[]} */
  const visited = /** @type {any} */ (globalThis).navigation?.entries() ?? [];
  const loaded = performance.getEntriesByType("navigation").map((entry) => entry.name);
  return { held: heldPrivate, addresses: [location.href, document.referrer, ...loaded, ...visited.map((entry) => entry.url)].join(" ") };
}

/** Checks the site and types in one step, so that the page cannot move the focus in between.
 * @param {number} ref @param {string} text @param {string} site */
function typeSecret(ref, text, site) {
  const field = fieldFor(ref);
  if (self.origin !== site || focused() !== field) throw `e${ref} lost the focus, so the secret was not typed`;
  makePrivate(field);
  document.execCommand("insertText", false, text);
  heldPrivate = true;
}

addEventListener("input", watchTyping, true);
addEventListener("focusin", watchTyping, true);
