// The settings pages. The server draws them, so a change is a POST and then the same page again.
import { call } from "./api.js";
import { find, morph, parse } from "./dom.js";
import { actions } from "./shell.js";

const said = find("#said", HTMLElement);
const issued = find("#issued", HTMLDialogElement);

/** @type {HTMLElement | null} */
let submitter = null;
/** Changes go one at a time, so that the last one made is the one that stays. */
let queue = Promise.resolve();
let waiting = 0;
let fading = 0;

/** @param {string} text */
function say(text) {
  said.textContent = text;
  clearTimeout(fading);
  fading = setTimeout(() => said.replaceChildren(), 4000);
}

async function redraw() {
  const response = await fetch(location.href);
  if (!response.ok) return location.reload();
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  const focused = document.activeElement;
  const section = focused?.closest("section");
  morph(find("#settings", HTMLElement), find("#settings", HTMLElement, fresh));
  // A button that has removed its own row leaves the keyboard near where it was.
  if (section && !(focused?.isConnected && focused.checkVisibility())) {
    section.tabIndex = -1;
    section.focus();
  }
}

/**
 * @param {HTMLFormElement} form
 * @param {object} fields
 */
async function post(form, fields) {
  const answer = await call(`/api/settings/${form.dataset.route}`, fields);
  if (answer.shown) {
    issued.replaceChildren(parse(answer.shown));
    issued.showModal();
  }
  if (waiting > 1) return;
  await redraw();
  form.reset();
  for (const other of document.forms) if ("live" in other.dataset) other.reset();
  filterModels();
  say(answer.said);
}

actions.save = async (form) => {
  if (!(form instanceof HTMLFormElement)) return;
  const live = "live" in form.dataset;
  if ((form.ariaBusy && !live) || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  const fields = Object.fromEntries(new FormData(form, submitter));
  said.replaceChildren();
  form.ariaBusy = "true";
  waiting++;
  const done = queue.then(() => post(form, fields)).finally(() => waiting--);
  queue = done.catch(() => live ? form.reset() : undefined); // a switch must not show what was not saved
  await done.finally(() => (form.ariaBusy = null));
};

actions.copyToken = async (button) => {
  const field = find("input", HTMLInputElement, issued);
  field.select();
  // Over plain HTTP there is no clipboard, and the selection must do.
  button.textContent = await navigator.clipboard?.writeText(field.value).then(() => "Copied", () => "") || "Selected";
};

function filterModels() {
  const filter = document.querySelector("#filter");
  const words = filter instanceof HTMLInputElement ? filter.value.toLowerCase().split(/\s+/) : [];
  for (const radio of document.querySelectorAll(".models input")) {
    const name = radio.getAttribute("value")?.toLowerCase() ?? "";
    radio.parentElement?.toggleAttribute("hidden", !words.every((word) => name.includes(word)));
  }
}

document.addEventListener("submit", (event) => (submitter = event.submitter), true);
document.addEventListener("change", ({ target }) => target instanceof Element && target.closest("form")?.matches("[data-live]") && target.closest("form")?.requestSubmit());
document.addEventListener("input", ({ target }) => target instanceof Element && target.id === "filter" && filterModels());
// Enter in the filter would otherwise choose whichever model was ticked.
document.querySelector("#filter")?.addEventListener("keydown", (event) => event instanceof KeyboardEvent && event.key === "Enter" && event.preventDefault());
issued.addEventListener("close", () => issued.replaceChildren());
addEventListener("beforeunload", (event) => {
  if ([...document.querySelectorAll("textarea")].some((field) => field.value !== field.defaultValue)) event.preventDefault();
});

for (const current of document.querySelectorAll(":is(.tabs, .vendors) [aria-current], .models :checked")) {
  const list = current.closest(".tabs, .vendors, .models");
  const [inner, outer] = [current, list ?? current].map((element) => element.getBoundingClientRect());
  list?.scrollBy(inner.x - outer.x - (outer.width - inner.width) / 2, inner.y - outer.y - outer.height / 2);
}
