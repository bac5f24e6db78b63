// What every page has: the rail, and the running of data-action attributes.
import { find } from "./dom.js";

/**
 * What each data-action does, given the element that has it. Other modules add their own.
 * @type {Record<string, (element: HTMLElement) => unknown>}
 */
export const actions = {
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
export async function perform(element) {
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
export function report(error, place = find("#problem", HTMLElement)) {
  place.textContent = error instanceof Error ? error.message : String(error);
  place.toggleAttribute("hidden", false);
}

document.addEventListener("click", (event) => {
  const element = event.target instanceof Element && event.target.closest("[data-action]:not(form)");
  // The next question appears where the last one was, so a double click would answer it unread.
  const unread = event.detail > 1 || performance.now() - answeredAt < readingTime;
  if (!(element instanceof HTMLElement) || (element.dataset.action === "answer" && unread)) return;
  if (element.dataset.action === "answer") answeredAt = performance.now();
  if (element instanceof HTMLAnchorElement) event.preventDefault();
  perform(element);
});
document.addEventListener("submit", (event) => {
  if (!(event.target instanceof HTMLElement) || !event.target.dataset.action) return;
  event.preventDefault();
  perform(event.target);
});
