// What a person does after taking over a screen or a terminal. It is all sealed on its way to the runner.
import { ask, callOf } from "./api.js";
import { report } from "./shell.js";

/** @typedef {{kind: string} & Record<string, unknown>} Action */

const maxPiece = 1000;

/** @type {{call: string, item: Action | string}[]} */
const queue = [];
let sending = false;

/**
 * Sends an action on a screen, or keys for a terminal. One request at a time keeps them in order.
 * @param {Element} within
 * @param {Action | string} item
 */
export async function act(within, item) {
  const last = queue.at(-1)?.item;
  if (typeof item === "object" && typeof last === "object" && item.kind === "move" && last.kind === "move") queue.pop();
  queue.push({ call: callOf(within), item });
  if (sending) return;
  sending = true;
  try {
    while (queue.length > 0) {
      const { call } = queue[0];
      const others = queue.findIndex((next) => next.call !== call);
      const items = queue.splice(0, Math.min(4, others < 0 ? queue.length : others)).map((next) => next.item);
      await ask({ type: "input", call, text: typeof items[0] === "string" ? items.join("") : JSON.stringify(items) });
    }
  } catch (error) {
    queue.length = 0;
    report(error);
  } finally {
    sending = false;
  }
}

/**
 * Returns the seat's picture and the place on it, in the page's own pixels, of a pointer event.
 * @param {MouseEvent} event
 */
function pointAt(event) {
  const seat = event.target instanceof Element ? event.target.closest(".seat") : null;
  const picture = seat?.querySelector("img");
  if (!seat || !picture) return null;
  const box = picture.getBoundingClientRect();
  const scale = Number(picture.getAttribute("width")) / box.width;
  return { seat, x: Math.round((event.clientX - box.left) * scale), y: Math.round((event.clientY - box.top) * scale) };
}

let press = { at: -Infinity, x: 0, y: 0, clicks: 1 };
let movedAt = 0;

/** @param {PointerEvent} event */
function onPointer(event) {
  const point = pointAt(event);
  if (!point) return;
  const { seat, x, y } = point;
  const kind = event.type.replace("pointer", "");
  if (kind === "down") {
    const again = event.timeStamp - press.at < 400 && Math.hypot(x - press.x, y - press.y) < 6;
    press = { at: event.timeStamp, x, y, clicks: again ? press.clicks + 1 : 1 };
    seat.setPointerCapture(event.pointerId);
    seat.querySelector("textarea")?.focus({ preventScroll: true });
  } else if (kind === "move") {
    // Each request is a line in the log, so hovering is sent sparingly.
    if (event.timeStamp - movedAt < (event.buttons ? 30 : 150)) return;
    movedAt = event.timeStamp;
  }
  act(seat, { kind, x, y, button: ["left", "middle", "right"][event.button], clicks: press.clicks });
}

/** @type {Record<string, string>} */
const terminalKeys = {
  Enter: "\r", Tab: "\t", Backspace: "\x7f", Escape: "\x1b", Delete: "\x1b[3~", Home: "\x1b[H", End: "\x1b[F",
  ArrowUp: "\x1b[A", ArrowDown: "\x1b[B", ArrowRight: "\x1b[C", ArrowLeft: "\x1b[D", PageUp: "\x1b[5~", PageDown: "\x1b[6~",
};

/** @param {KeyboardEvent} event */
function onKey(event) {
  const field = event.target;
  if (!(field instanceof HTMLElement) || !field.dataset.seat || event.isComposing) return;
  if (event.key === "Escape" && event.shiftKey) return field.blur();
  const command = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
  // Characters and pastes arrive as input, which also covers dead keys and input methods.
  const typed = [...event.key].length === 1 && (!command || event.key.toLowerCase() === "v");
  if (typed || ["Shift", "Control", "Alt", "AltGraph", "Meta", "CapsLock", "Dead", "Process", "Unidentified"].includes(event.key)) return;
  if (field.dataset.seat === "screen") {
    act(field, { kind: "key", key: event.key, modifiers: ["Control", "Shift", "Alt", "Meta"].filter((name) => event.getModifierState(name)) });
  } else {
    const keys = terminalKeys[event.key] ?? (event.ctrlKey && event.key.length === 1 ? String.fromCharCode(event.key.charCodeAt(0) & 31) : "");
    if (!keys) return;
    act(field, keys);
  }
  event.preventDefault();
}

/** @param {Event} event */
function onText(event) {
  const field = event.target;
  if (!(field instanceof HTMLTextAreaElement) || !field.dataset.seat || (event instanceof InputEvent && event.isComposing)) return;
  const characters = [...field.value];
  field.value = "";
  while (characters.length > 0) {
    const text = characters.splice(0, maxPiece).join("");
    act(field, field.dataset.seat === "screen" ? { kind: "text", text } : text);
  }
}

document.addEventListener("pointerdown", onPointer);
document.addEventListener("pointerup", onPointer);
document.addEventListener("pointermove", onPointer);
document.addEventListener("keydown", onKey);
document.addEventListener("input", onText);
document.addEventListener("compositionend", onText);
document.addEventListener("mousedown", (event) => pointAt(event) && event.preventDefault());
document.addEventListener("contextmenu", (event) => pointAt(event) && event.preventDefault());
// On the thread alone, since a wheel listener that can cancel slows scrolling wherever it is.
document.querySelector("#thread")?.addEventListener(
  "wheel",
  (event) => {
    const point = event instanceof WheelEvent && pointAt(event);
    if (!point) return;
    event.preventDefault();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 16;
    act(point.seat, { kind: "wheel", x: point.x, y: point.y, dx: event.deltaX * unit, dy: event.deltaY * unit });
  },
  { passive: false },
);
