// The outline that the model reads.

/**
 * @typedef {object} Item
 * @property {string} role
 * @property {Element} element
 * @property {string} [label]
 * @property {string} [text]
 * @property {Item[]} children
 * @property {boolean} [acts] It is a control, or holds one.
 */

const skippedTags = setOf("script style template head noscript datalist");
const leafTags = setOf("input textarea select img iframe frame video audio progress meter");
const hostTags = setOf("div span section article aside main nav header footer p body blockquote h1 h2 h3 h4 h5 h6");
/** @type {WeakSet<Element>} */
const probed = new WeakSet();
/** @type {Element[]} Elements that may have a closed shadow root, which only the driver can see. */
let suspects = [];

/** One pass over the page, which stops when it has enough items. */
class Walk {
  /** @param {number} budget @param {boolean} [cells] Whether each cell of a row gets a line and a ref. */
  constructor(budget, cells) {
    this.budget = budget;
    this.cells = cells;
    /** @type {Item[]} */
    this.items = [];
    this.text = "";
    /** @type {Element | null} */
    this.textOwner = null;
    /** @type {Set<Element>} */
    this.done = new Set();
    /** @type {Element | null} The first element that there was no room for. */
    this.cut = null;
  }

  /** @param {string} text @param {Element} owner */
  write(text, owner) {
    if (!this.textOwner && /\S/.test(text)) this.textOwner = owner;
    this.text += text;
  }

  flush() {
    const text = this.textOwner && squeeze(this.text);
    if (text && this.textOwner) this.add({ role: "text", element: this.textOwner, text, children: [] });
    this.text = "";
    this.textOwner = null;
  }

  /** @param {Item} item */
  add(item) {
    this.items.push(item);
    this.budget--;
  }

  /** @param {Element} element @param {boolean} inControl @param {boolean} mute Its text is some field's name already. */
  visit(element, inControl, mute) {
    const tag = element.localName;
    if (this.budget <= 0) this.cut ??= element;
    if (this.cut || skippedTags.has(tag) || this.done.has(element) || element.hasAttribute("inert")) return;
    const style = getComputedStyle(element);
    const { display } = style;
    if (display === "none" || (element.ariaHidden === "true" && (inControl || style.cursor !== "pointer"))) return;
    const inline = display === "inline" || display === "contents";
    const clips = !inline && style.overflowY !== "visible" && tag !== "body" && !leafTags.has(tag);
    if (clips && (element.clientHeight === 0 || element.clientWidth === 0) && !element.querySelector("dialog, [role=dialog]")) return;
    const shown = style.visibility === "visible";
    let role = shown ? roleOf(element) : "";
    const pointer = style.cursor === "pointer";
    if (element instanceof HTMLLabelElement && element.control && shown) {
      // A styled checkbox or file field is often hidden behind its label.
      if (!isVisible(element.control) && element.control.matches("[type=checkbox], [type=radio], [type=file]")) {
        this.flush();
        this.add({ role: roleOf(element.control), element: element.control, label: givenName(element.control), children: [], acts: true });
      }
      mute = inControl = element.control.ariaLabel === null;
    }
    const scripted = shown && !controlRoles.has(role) && tag !== "body" && role !== "iframe" &&
      ((pointer && !inControl) || listening.has(element) || element.hasAttribute("onclick") || element.getAttribute("draggable") === "true");
    if (scripted && (!role || role === "img" || role === "listitem" || cellRoles.has(role))) role = "clickable";
    if (!role && clips && style.overflowY !== "hidden" && element.scrollHeight > element.clientHeight + 8) role = "scrollable";
    if (role === "img" && inControl) return this.write(mute ? "" : ` ${givenName(element)} `, element);
    if (role) return this.visitItem(element, role, shown, inControl || (pointer && scripted), mute, pointer);
    const block = !inline && !display.startsWith("inline");
    if (block) this.flush();
    else if (tag === "br" || !inline) this.text += " ";
    if (inControl && shown && !mute && element.ariaLabel && !element.firstElementChild) this.write(` ${element.ariaLabel} `, element);
    else this.visitChildren(element, shown, inControl, mute);
    if (block) this.flush();
  }

  /** @param {Element} element @param {boolean} shown @param {boolean} inControl @param {boolean} mute */
  visitChildren(element, shown, inControl, mute) {
    if (leafTags.has(element.localName) || element.getAttribute("hidden") === "until-found") return;
    const folded = element instanceof HTMLDetailsElement && !element.open;
    const before = this.budget + ":" + this.text.length;
    for (const child of drawnChildren(element)) {
      if (this.cut) return;
      if (child instanceof Element) {
        if (!folded || child.localName === "summary") this.visit(child, inControl, mute);
      } else if (child instanceof Text && shown && !mute && !folded) {
        this.write(child.data, element);
      }
    }
    if (shadowOf(element) || probed.has(element) || suspects.length >= 100) return;
    const blank = () => before === this.budget + ":" + this.text.length && !mute && element.getBoundingClientRect().height > 0;
    if (element.localName.includes("-") || (hostTags.has(element.localName) && !inControl && !element.firstElementChild && blank())) {
      probed.add(element);
      suspects.push(element);
    }
  }

  /** @param {Element} element @param {string} role @param {boolean} shown @param {boolean} inControl @param {boolean} mute @param {boolean} pointer */
  visitItem(element, role, shown, inControl, mute, pointer) {
    this.flush();
    const siblings = this.items;
    const control = controlRoles.has(role);
    /** @type {Item} */
    const item = { role, element, label: givenName(element), children: (this.items = []) };
    if (!isEditor(element) && !(role === "img" && item.label)) this.visitChildren(element, shown, inControl || control, mute);
    this.flush();
    this.items = siblings;
    const { children } = item;
    const holdsControl = children.some((child) => child.acts);
    item.acts = control || holdsControl || role === "clickable" || role === "iframe";
    const plain = children.every((child) => child.role === "text") && !(role === "row" && this.cells);
    if (cellRoles.has(role) && children.length === 0) children.push({ role: "text", element, text: "", children: [] });
    if (cellRoles.has(role) && plain) return void siblings.push({ role: this.cells ? "cell" : "text", element, text: textOf(children, " "), children: [] });
    // A listener on a box of controls, or of much text, is there for what is inside.
    const delegates = role === "clickable" && !pointer && element.getAttribute("draggable") !== "true" && (holdsControl || children.length > 3);
    if (delegates || cellRoles.has(role) || (role === "listitem" && children.length === 1 && holdsControl)) {
      for (const child of children) siblings.push(child);
      return;
    }
    const content = holdsControl ? "" : textOf(children, role === "row" ? " | " : " ");
    if (namedByContent.has(role) && !holdsControl && content.length <= 200) {
      if (item.label && !item.label.includes(content)) item.text = content;
      item.label ||= content;
    } else if (plain && (children.length === 1 || role === "row")) {
      item.text = /[^ |]/.test(content) ? content : "";
    }
    if (item.text !== undefined || (namedByContent.has(role) && !holdsControl && content.length <= 200)) {
      this.budget += children.length;
      children.length = 0;
    }
    item.label ||= fallbackName(element) || (namedByContent.has(role) && !children.length ? generatedText(element) : "");
    if (item.acts || item.label || item.text || children.length || /^(canvas|video|audio|progressbar|meter)$/.test(role)) this.add(item);
  }
}

/** @param {Item[]} items @param {string} separator @returns {string} */
function textOf(items, separator) {
  return items.map((item) => [item.label, item.text, textOf(item.children, " ")].filter(Boolean).join(" ")).join(separator);
}

/** @param {Item} item @param {boolean} detailed */
function lineOf({ role, element, label, text, children }, detailed) {
  let line = `- ${role}`;
  if (role !== "text") {
    if (label) line += ` ${JSON.stringify(clip(label, 200))}`;
    const states = statesOf(element, role);
    if (element instanceof HTMLAnchorElement && /^(?!#?$|javascript:)/.test(element.getAttribute("href") ?? "") && (detailed || !label)) states.push(`url=${clip(squeeze(element.getAttribute("href") ?? ""), 300)}`);
    else if (!label && !children.length && (controlRoles.has(role) || role === "clickable") && hintFor(element)) states.push(`hint=${JSON.stringify(hintFor(element))}`);
    for (const state of states) line += ` [${state}]`;
    reportPrivate(element);
    text = shownValue(element).trim().replace(/[\r\n]/g, "\\n") || text;
  }
  line += ` [ref=e${refFor(element)}]`;
  if (text) line += `: ${clip(text, detailed ? 5000 : 500)}`;
  if (element instanceof HTMLSelectElement && role !== "text") line += ` (options: ${optionsOf(element, detailed ? 300 : 15)})`;
  return line;
}

/** @param {HTMLSelectElement} select @param {number} most */
function optionsOf(select, most) {
  const labels = [...select.options].filter((option) => !option.matches(":disabled")).map((option) => squeeze(option.label));
  return labels.slice(0, most).join(" | ") + (labels.length > most ? ` | and ${labels.length - most} more` : "");
}

/** @type {Element | null} */
let lastCut = null;

/**
 * @param {{first: number, budget: number, scope: number, detailed: boolean, changes: boolean}} request
 *   With `changes`, it also outlines what has changed beyond the budget.
 */
function outline({ first, budget, scope, detailed, changes }) {
  nextRef = first;
  suspects = [];
  const walk = new Walk(budget, scope > 0);
  // Dialogs come first: they are often last in the document, and what matters most.
  const dialogs = scope ? [] : [...document.querySelectorAll("dialog[open], [role=dialog], [role=alertdialog]")].filter(isVisible);
  const modal = dialogs.findLast((dialog) => dialog.matches(":modal"));
  for (const root of scope ? [elementFor(scope)] : modal ? [modal] : [...dialogs, document.body ?? document.documentElement]) {
    if (root) walk.visit(root, false, false);
    walk.flush();
    walk.done.add(root);
  }
  /** @type {{line: number, ref: number}[]} */
  const frameLines = [];
  /** @param {Item[]} items @param {string} indent @param {string[]} lines @param {boolean} main */
  const draw = (items, indent, lines, main) => {
    for (const item of items) {
      if (item.role === "text" && !item.text) continue;
      if (item.role === "iframe" && main) frameLines.push({ line: lines.length, ref: refFor(item.element) });
      lines.push(indent + lineOf(item, detailed));
      draw(item.children, indent.length < 24 ? indent + "  " : indent, lines, main);
    }
    return lines;
  };
  const lines = draw(walk.items, "", [], true).join("\n");
  lastCut = walk.cut;
  const beyond = changes && lastCut ? draw(changedAfter(lastCut), "", [], false) : [];
  return { lines, beyond, frames: frameLines, next: nextRef, cut: lastCut !== null, suspects: suspects.length };
}

/** @param {Element} cut */
function changedAfter(cut) {
  const walk = new Walk(40);
  for (const element of touched) {
    const after = cut.compareDocumentPosition(element) & Node.DOCUMENT_POSITION_FOLLOWING;
    if (!element.isConnected || !after || !isVisible(element) || closestDrawn(drawnParent(element), (parent) => touched.has(parent) && !parent.contains(cut))) continue;
    walk.visit(element, false, false);
    walk.flush();
  }
  return walk.items;
}

/** The text as it is laid out, with that of shadow roots. @param {number} scope */
function readText(scope) {
  const root = scope ? elementFor(scope) : (document.body ?? document.documentElement);
  /** @type {Set<Element>} */
  const opaque = new Set();
  for (const element of everyElement(document)) {
    if (!shadowOf(element) && !(element instanceof HTMLSlotElement) && !isPrivate(element)) continue;
    closestDrawn(element, (above) => opaque.has(above) || !opaque.add(above));
  }
  /** @param {Node} node @returns {string} */
  const read = (node) => {
    if (node instanceof Text) return node.data.replace(/\s+/g, " ");
    if (!(node instanceof HTMLElement)) return "";
    const { display } = getComputedStyle(node);
    if (display === "none") return "";
    const text = isField(node) || isPrivate(node) ? shownValue(node) : opaque.has(node) ? drawnChildren(node).map(read).join("") : node.innerText;
    return display.startsWith("inline") || display === "contents" ? text : `\n${text}\n`;
  };
  return root ? read(root).replace(/\n\s*\n/g, "\n\n").trim() : "";
}
