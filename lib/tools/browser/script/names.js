// Roles, names and states, after ARIA and its mapping of HTML.

/** @param {string} list */
const setOf = (list) => new Set(list.split(" "));

/** @type {Record<string, string>} */
const tagRoles = Object.assign(Object.create(null), {
  article: "article", aside: "complementary", audio: "audio", button: "button", canvas: "canvas", dialog: "dialog",
  fieldset: "group", footer: "contentinfo", form: "form", frame: "iframe", h1: "heading", h2: "heading", h3: "heading",
  h4: "heading", h5: "heading", h6: "heading", header: "banner", iframe: "iframe", img: "img", li: "listitem", main: "main",
  menu: "list", meter: "meter", nav: "navigation", ol: "list", progress: "progressbar", search: "search", summary: "button",
  svg: "img", table: "table", td: "cell", textarea: "textbox", th: "cell", tr: "row", ul: "list", video: "video",
});
/** @type {Record<string, string>} */
const inputRoles = {
  button: "button", checkbox: "checkbox", file: "button", image: "button", number: "spinbutton", radio: "radio",
  range: "slider", reset: "button", search: "searchbox", submit: "button",
};
const controlRoles = setOf("button checkbox combobox link listbox menuitem menuitemcheckbox menuitemradio option radio searchbox slider spinbutton switch tab textbox treeitem");
const namedByContent = setOf("button checkbox clickable heading link menuitem menuitemcheckbox menuitemradio option radio switch tab tooltip treeitem");
const cellRoles = setOf("cell columnheader gridcell rowheader");
const silentRoles = setOf("none presentation generic paragraph rowgroup separator document");

/** @param {Element} element */
function roleOf(element) {
  const tag = element.localName;
  const given = tagRoles[tag] === "iframe" ? "" : element.getAttribute("role")?.match(/[a-z-]+/)?.[0];
  if (given && !silentRoles.has(given)) return given;
  if (element instanceof HTMLInputElement) return inputRoles[element.type] ?? "textbox";
  if (element instanceof HTMLSelectElement) return element.multiple || element.size > 1 ? "listbox" : "combobox";
  if (tag === "a") return element.hasAttribute("href") ? "link" : "";
  if (isEditor(element)) return "textbox";
  return given && tag !== "button" ? "" : (tagRoles[tag] ?? "");
}

/** @param {Element} element */
function isEditor(element) {
  return element.hasAttribute("contenteditable") && /** @type {HTMLElement} */ (element).isContentEditable;
}

/** @param {Element} element @returns {element is HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} */
function isField(element) {
  return element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement || element instanceof HTMLSelectElement;
}

/** @param {Element} element @returns {element is HTMLInputElement} */
function isToggle(element) {
  return element instanceof HTMLInputElement && (element.type === "checkbox" || element.type === "radio");
}

/** @param {Element} element */
function isVisible(element) {
  return element.checkVisibility({ visibilityProperty: true });
}

/** @param {Node} node @param {boolean} [evenHidden] @returns {string} */
function contentOf(node, evenHidden) {
  if (node instanceof Text) return node.data;
  if (!(node instanceof Element) || isField(node) || node.matches("script,style")) return "";
  const { display } = getComputedStyle(node);
  if (!evenHidden && (display === "none" || node.ariaHidden === "true")) return "";
  const text = node.ariaLabel || node.getAttribute("alt") || drawnChildren(node).map((child) => contentOf(child, evenHidden)).join("");
  return display === "inline" ? text : ` ${text} `;
}

/** @type {Map<Node, Map<Element | null, HTMLLabelElement[]>>} A field's own `labels` searches the whole document each time. */
const labelsByRoot = new Map();

/** @param {Element} element */
function labelsOf(element) {
  const root = /** @type {Document} */ (element.getRootNode());
  let labels = labelsByRoot.get(root);
  if (!labels) {
    labelsByRoot.set(root, (labels = new Map()));
    for (const label of root.querySelectorAll("label")) labels.set(label.control, [...(labels.get(label.control) ?? []), label]);
    queueMicrotask(() => labelsByRoot.clear());
  }
  return labels.get(element) ?? [];
}

/** The name that an element has apart from its content. @param {Element} element */
function givenName(element) {
  const root = /** @type {Document} */ (element.getRootNode());
  const sources = element.getAttribute("aria-labelledby")?.split(/\s+/).flatMap((id) => root.getElementById(id) ?? []);
  let text = squeeze(sources?.map((source) => contentOf(source, !isVisible(source))).join(" ") || element.ariaLabel || "");
  if (text) return text;
  if ("labels" in element) text = labelsOf(element).map((label) => contentOf(label)).join(" ");
  if (element instanceof HTMLInputElement && inputRoles[element.type] === "button" && element.type !== "file") {
    text ||= element.alt || element.value || (element.type === "button" ? "" : element.type);
  } else if (/^(fieldset|table|svg)$/.test(element.localName)) {
    text = element.querySelector(":scope > :is(legend, caption, title)")?.textContent ?? "";
  }
  return squeeze(text || element.getAttribute("alt") || "");
}

/** @param {Element} element */
function fallbackName(element) {
  const attributes = ["title", "placeholder", "aria-placeholder", "data-placeholder", "data-tooltip", "data-original-title"];
  return squeeze(attributes.map((attribute) => element.getAttribute(attribute)).find(Boolean) ?? "");
}

/** What the markup gives away about a control with no name, such as a bare icon. @param {Element} element */
function hintFor(element) {
  const icon = element.querySelector("[title], use, img, i[class], svg[class], span[class]");
  const clues = [element.getAttribute("name") || element.id, element.getAttribute("class"),
    icon?.getAttribute("title") || icon?.getAttribute("href") || icon?.getAttribute("class") || icon?.getAttribute("src")?.split("/").pop()];
  const words = new Set(clues.join(" ").split(/\s+/).filter((word) => word && !/^(btn(-.*)?|fa[a-z]?|fa-fw|form-control|nav-link|icon|glyphicon)$/.test(word)));
  return [...words].join(" ").slice(0, 80);
}

/** Text that a style sheet puts in an element. @param {Element} element */
function generatedText(element) {
  return squeeze(["::before", "::after"].map((part) => getComputedStyle(element, part).content.match(/^"([^"]*)"/)?.[1] ?? "").join(" "));
}

/** @param {Element} element */
function isDisabled(element) {
  return element.matches(":disabled") || element.closest("[aria-disabled=true]") !== null;
}

/** @param {Element} element */
function isChecked(element) {
  return isToggle(element) ? element.checked : element.ariaChecked === "true";
}

/** @param {Element} element @param {string} role */
function statesOf(element, role) {
  const states = [];
  if (role === "heading") states.push(`level=${element.ariaLevel ?? element.localName.match(/\d/)?.[0] ?? 2}`);
  if (element.ariaChecked === "mixed" || (isToggle(element) && element.indeterminate)) states.push("mixed");
  else if (isChecked(element)) states.push("checked");
  if (element.ariaDisabled === "true" || element.matches(":disabled")) states.push("disabled");
  const expanded = element.localName === "summary" ? String(element.parentElement?.hasAttribute("open")) : element.ariaExpanded;
  if (expanded) states.push(expanded === "true" ? "expanded" : "collapsed");
  if (element.ariaSelected === "true") states.push("selected");
  if (element.ariaPressed === "true") states.push("pressed");
  if (element.ariaCurrent && element.ariaCurrent !== "false") states.push("current");
  // Many a page tells these by class alone.
  const styled = states.length === 0 && (controlRoles.has(role) || role === "clickable") && (element.parentElement?.matches("li") ? [element, element.parentElement] : [element]);
  for (const state of styled ? ["active", "selected", "disabled"] : []) {
    if (styled && styled.some((part) => part.classList.contains(state))) states.push(`class=${state}`);
  }
  if (element.getAttribute("draggable") === "true") states.push("draggable");
  if (isField(element)) {
    if (element instanceof HTMLInputElement && /^(password|file|color|date.*|time|month|week)$/.test(element.type)) states.push(`type=${element.type}`);
    if (element.required) states.push("required");
    if (element.hasAttribute("readonly")) states.push("readonly");
    if (element.ariaInvalid === "true") states.push("invalid");
    else if (element.matches(":user-invalid")) states.push(`invalid=${JSON.stringify(isPrivate(element) ? "" : element.validationMessage)}`);
  }
  return states;
}

/** What a field holds, as the model may see it. @param {Element} element */
function shownValue(element) {
  if (element instanceof HTMLSelectElement) return [...element.selectedOptions].map((option) => squeeze(option.label)).join(", ");
  if (element instanceof HTMLInputElement && element.files) return [...element.files].map((file) => file.name).join(", ");
  if (isToggle(element) || (element instanceof HTMLInputElement && inputRoles[element.type] === "button")) return "";
  if (element instanceof HTMLProgressElement || element instanceof HTMLMeterElement) return `${element.value} of ${element.max}`;
  const value = typedValue(element) ?? element.ariaValueText ?? element.ariaValueNow ?? "";
  return value && isPrivate(element) ? "(hidden)" : value;
}

/** @param {Element} element */
function typedValue(element) {
  if (isField(element)) return element.value;
  if (!isEditor(element)) return undefined;
  const paragraphs = [...element.childNodes].every((child) => child instanceof HTMLParagraphElement);
  return /** @type {HTMLElement[]} */ (paragraphs ? [...element.children] : [element]).map((part) => part.innerText.trimEnd()).join("\n");
}

/** A few words that tell an element from others. @param {Element} element */
function describe(element) {
  const role = roleOf(element);
  const text = givenName(element) || (isPrivate(element) || isEditor(element) ? "" : squeeze(contentOf(element))) || fallbackName(element);
  const markup = element.localName + (element.id ? `#${element.id}` : element.classList[0] ? `.${element.classList[0]}` : "");
  return (role || markup.slice(0, 60)) + (text ? ` ${JSON.stringify(clip(text, 60))}` : "");
}
