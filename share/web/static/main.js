import { ask, callOf, session } from "./api.js";
import { send } from "./composer.js";
import { find } from "./dom.js";
import { showFrame } from "./film.js";
import { connect } from "./live.js";
import { choosePreset, connectModel, openModelForm } from "./model.js";
import { act } from "./seat.js";
import { follow, loadEarlier, startFollowing } from "./thread.js";

/**
 * What each data-action does, given the element that has it.
 * @type {Record<string, (element: HTMLElement) => unknown>}
 */
const actions = {
  send,
  stop: () => ask({ type: "stop" }),
  continue: () => ask({ type: "message", text: "continue" }),
  answer: (button) => ask({ type: "approval", call: callOf(button), answer: button.getAttribute("value") ?? "" }),
  interrupt: (button) => ask({ type: "input", call: callOf(button), text: "\x03" }),
  async type(form) {
    const field = find("input", HTMLInputElement, form);
    const text = `${field.value}\n`;
    field.value = "";
    await ask({ type: "input", call: callOf(form), text });
  },
  say: (button) => ask({ type: "message", text: button.getAttribute("value") ?? "" }),
  seize(button) {
    const group = button.getAttribute("value");
    if (group) follow();
    return ask(group ? { type: "takeover", group } : { type: "takeover", call: callOf(button) });
  },
  release: (element) => ask({ type: "release", call: callOf(element) }),
  back: (button) => act(button, { kind: "back" }),
  go(form) {
    const field = find("input", HTMLInputElement, form);
    if (field.value) act(form, { kind: "navigate", text: field.value });
    field.value = "";
  },
  frame: showFrame,
  async earlier() {
    await loadEarlier();
    connect(); // so that those cards are kept up to date too
  },
  latest: follow,
  model: openModelForm,
  preset: (button) => choosePreset(button.getAttribute("value") ?? ""),
  connect: connectModel,
  rail: () => document.body.classList.toggle("rail-open"),
  theme() {
    const { dataset } = document.documentElement;
    const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    dataset.theme = dark ? "light" : "dark";
    localStorage.setItem("theme", dataset.theme);
  },
};

const readingTime = 700;
let answeredAt = -readingTime;

/** Buttons whose action is under way. */
const busy = new WeakSet();

/**
 * Runs an element's action, and shows a failure beside it.
 * @param {HTMLElement} element
 */
async function perform(element) {
  if (busy.has(element)) return;
  const problem = element.querySelector(".problem") ?? find("#problem", HTMLElement);
  problem.toggleAttribute("hidden", true);
  if (element instanceof HTMLButtonElement) busy.add(element);
  try {
    await actions[element.dataset.action ?? ""](element);
  } catch (error) {
    report(error, problem);
  } finally {
    busy.delete(element);
  }
}

/**
 * @param {unknown} error
 * @param {Element} [place]
 */
function report(error, place = find("#problem", HTMLElement)) {
  place.textContent = error instanceof Error ? error.message : String(error);
  place.toggleAttribute("hidden", false);
}

document.addEventListener("problem", (event) => event instanceof CustomEvent && report(event.detail));
document.addEventListener("click", (event) => {
  const element = event.target instanceof Element && event.target.closest("[data-action]:not(form)");
  // The next question appears where the last one was, so a double click would answer it unread.
  const unread = event.detail > 1 || performance.now() - answeredAt < readingTime;
  if (!(element instanceof HTMLElement) || (element.dataset.action === "answer" && unread)) return;
  if (element.dataset.action === "answer") answeredAt = performance.now();
  perform(element);
});
document.addEventListener("submit", (event) => {
  if (!(event.target instanceof HTMLElement) || !event.target.dataset.action) return;
  event.preventDefault();
  perform(event.target);
});
find("#composer", HTMLElement).addEventListener("keydown", (event) => {
  const working = document.querySelector("#head:is([data-state=running], [data-state=waiting])");
  if (event.key === "Escape" && !event.isComposing && working) perform(find("#stop", HTMLElement));
});

if (session) startFollowing();
connect();
