// Filling in forms. Each kind of field says how the driver is to give it its value.

const pickerFormats = /** @type {Record<string, string>} */ ({
  date: "2027-01-31", "datetime-local": "2027-01-31T14:30", month: "2027-01", week: "2027-W05", time: "14:30", color: "#ff8800", range: "50",
});

/** The field that a ref means: itself, its label's, or the only one in it. @param {number} ref @returns {HTMLElement} */
function fieldFor(ref) {
  const element = elementFor(ref);
  if (element instanceof HTMLLabelElement && element.control) return element.control;
  if (isField(element) || element.isContentEditable || element.ariaChecked !== null) return element;
  const inner = (shadowOf(element) ?? element).querySelectorAll("input:not([type=hidden]), textarea, select, [contenteditable=true]");
  if (inner.length !== 1) throw `e${ref} (${describe(element)}) is not a field; click it, and pick from what appears`;
  return /** @type {HTMLElement} */ (inner[0]);
}

/** @param {number} ref */
function focusOn(ref) {
  const element = elementFor(ref);
  element.focus();
  if (!reaches(element, focused())) throw `e${ref} (${describe(element)}) cannot take the focus; click it instead`;
}

/** @param {HTMLElement} field */
function announce(field) {
  field.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  field.dispatchEvent(new Event("change", { bubbles: true }));
}

/** @param {HTMLSelectElement} select @param {string} text */
function optionsNamed(select, text) {
  const options = [...select.options].filter((option) => !option.matches(":disabled"));
  const find = (/** @type {string} */ wanted) => options.find((option) => squeeze(option.label) === squeeze(wanted)) ??
    options.find((option) => option.value === wanted) ?? options.find((option) => squeeze(option.label).toLowerCase() === squeeze(wanted).toLowerCase());
  return (select.multiple && !find(text) ? text.split(/[,\n]/).filter(Boolean) : [text]).map((wanted) => {
    const option = find(wanted);
    if (!option) throw `${describe(select)} has no option ${JSON.stringify(wanted)}; it has ${optionsOf(select, 40)}`;
    return option;
  });
}

/** @param {string} text */
function wantsChecked(text) {
  if (!/^(true|on|yes|checked|1|false|off|no|unchecked|0)$/i.test(text)) throw "a checkbox, switch or radio button takes true or false";
  return /^(true|on|yes|checked|1)$/i.test(text);
}

/** @param {HTMLSelectElement} select @param {string} text @param {boolean} arrows Whether arrow keys change a closed select here. */
function choose(select, text, arrows) {
  const chosen = optionsNamed(select, text);
  const options = [...select.options];
  if (options.every((option) => option.selected === chosen.includes(option))) return "";
  select.focus();
  // From the option beside it, one real key press makes the choice, so that the events are trusted.
  for (const [step, key] of /** @type {const} */ ([[-1, "ArrowDown"], [1, "ArrowUp"]])) {
    const beside = arrows && !select.multiple && focused() === select && options[chosen[0].index + step];
    if (beside && !beside.matches(":disabled, [hidden]")) {
      beside.selected = true;
      return key;
    }
  }
  for (const option of options) option.selected = chosen.includes(option);
  announce(select);
  return "";
}

/** @param {number} ref @param {string} text @param {boolean} arrows @returns {string} "type", "insert", "click", a key to press, or "" if it is done. */
function prepareField(ref, text, arrows) {
  const field = fieldFor(ref);
  const refuse = (/** @type {string} */ why) => `e${ref} (${describe(field)}) ${why}`;
  if (isDisabled(field)) throw refuse("is disabled");
  if (field.hasAttribute("readonly")) throw refuse("is read-only; a click on it may open a picker");
  if (isToggle(field) || field.ariaChecked !== null) return wantsChecked(text) === isChecked(field) ? "" : "click";
  if (field instanceof HTMLInputElement && inputRoles[field.type] === "button") throw refuse(field.files ? "takes files; use browser_upload" : "is a button; click it");
  if (!isVisible(field)) throw refuse("is not visible");
  if (field instanceof HTMLSelectElement) return choose(field, text, arrows);
  field.focus();
  if (focused() !== field && !(field.isContentEditable && focused()?.contains(field))) throw refuse("cannot take the focus; a dialog may be in front of it");
  if (field instanceof HTMLInputElement && field.type in pickerFormats) {
    const before = field.value;
    field.value = text;
    if (text && (!field.value || (field.type === "color" && !/^#[0-9a-f]{6}$/i.test(text)))) {
      field.value = before;
      throw refuse(`takes a value such as ${pickerFormats[field.type]}`);
    }
    announce(field);
    return "";
  }
  if (field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement) field.select();
  else getSelection()?.selectAllChildren(field);
  // An editor may move the caret between the text and a last key.
  return field instanceof HTMLInputElement || !text ? "type" : "insert";
}

/** The sign and decimals of a number, which no layout may change. @param {string} value */
function signAndDecimals(value) {
  const [, mark, digits] = /([.,])(\d+)\D*$/.exec(value) ?? [];
  const groups = !mark || value.indexOf(mark) !== value.lastIndexOf(mark) || (mark === "," && digits.length === 3 && !/^\D*0?,/.test(value));
  return (/^\D*[-−]/.test(value) ? "-" : "") + (groups ? "" : digits);
}

/** @param {number} ref @param {string} text */
function checkField(ref, text) {
  const field = fieldFor(ref);
  const subject = `${describe(field)} [ref=e${ref}]`;
  if (isToggle(field) || field.ariaChecked !== null) {
    return { ok: isChecked(field) === wantsChecked(text), report: `${subject} is ${isChecked(field) ? "checked" : "not checked"}` };
  }
  // A field may lay out what it is given, as one for a telephone number does.
  const essence = (/** @type {string} */ value) => value.replace(/[^\p{L}\p{N}]/gu, "").toLowerCase();
  const held = typedValue(field) ?? field.innerText;
  const sameNumber = /\p{L}/u.test(text) || signAndDecimals(held) === signAndDecimals(text);
  const same = isPrivate(field) ? held === text : essence(held) === essence(text) && !held === !text && sameNumber;
  const ok = field instanceof HTMLSelectElement ? optionsNamed(field, text).every((option) => option.selected) : same;
  // A code editor takes its input through a tiny textarea, and draws the text beside that.
  if (!ok && text && field instanceof HTMLTextAreaElement && field.offsetHeight < 30 && !isPrivate(field)) {
    const editor = /** @type {HTMLElement | null} */ (closestDrawn(field, (above) => above.clientHeight >= 30));
    if (editor && text.split("\n").slice(-3).every((line) => essence(editor.innerText).includes(essence(line)))) {
      return { ok: true, report: `the editor [ref=e${ref}] shows the text; check that it has replaced what was there` };
    }
  }
  const retype = field instanceof HTMLInputElement && focused() === field && text.length <= 64 && !/[\r\n]/.test(text);
  const shown = isPrivate(field) ? (held ? "a hidden value" : "nothing") : JSON.stringify(clip(shownValue(field) || held, 200));
  // Not a refusal, since many a field lies under its own placeholder.
  const cover = findPoint(field).cover;
  return { ok, retype, report: `${subject} holds ${shown}${cover ? ` (it is covered by ${describe(cover)})` : ""}` };
}

/** The file field that a ref means, or null if it takes a click to find out. @param {number} ref */
function fileField(ref) {
  const element = elementFor(ref);
  const field = element instanceof HTMLLabelElement ? element.control : element;
  if (field && isDisabled(field)) throw `e${ref} (${describe(field)}) is disabled`;
  return field?.matches("input[type=file]") ? field : null;
}

// A caret that blinks would be a new frame twice a second.
addEventListener("focusin", () => focused()?.animate({ caretAnimation: ["manual", "manual"] }, { fill: "forwards" }), true);
