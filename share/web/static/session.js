// What only a session's page has.
import { ask, call, callOf, sessionPath } from "./api.js";
import "./attention.js";
import { find } from "./dom.js";
import "./film.js";
import { connect } from "./live.js";
import { act } from "./seat.js";
import { actions, perform } from "./shell.js";
import { follow, held, loadEarlier, startFollowing } from "./thread.js";
import { deepen } from "./timeline.js";

/** @param {HTMLElement} element */
const valueOf = (element) => element.getAttribute("value") ?? "";

/**
 * Empties a form's field, and returns what it held.
 * @param {HTMLElement} form
 */
function takeText(form) {
  const field = find("input", HTMLInputElement, form);
  const text = field.value;
  field.value = "";
  return text;
}

/** @type {typeof actions} */
const sessionActions = {
  stop: () => ask({ type: "stop" }),
  say: (button) => ask({ type: "message", text: valueOf(button) }),
  async proceed() {
    await ask({ type: "configure", plan: "off" });
    await ask({ type: "message", text: "Carry out the plan." });
  },
  cancel: (button) => ask({ type: "cancel", target: valueOf(button) }),
  answer: (button) => ask({ type: "approval", call: callOf(button), answer: valueOf(button) }),
  interrupt: (button) => act(button, "\x03"),
  type: (form) => act(form, `${takeText(form)}\n`),
  seize(button) {
    if (!valueOf(button)) return ask({ type: "takeover", call: callOf(button) });
    follow();
    return ask({ type: "takeover", group: valueOf(button) });
  },
  release: (element) => ask({ type: "release", call: callOf(element) }),
  back: (button) => act(button, { kind: "back" }),
  go(form) {
    const text = takeText(form);
    if (text) act(form, { kind: "navigate", text });
  },
  async earlier() {
    if (held.past) return deepen();
    await loadEarlier();
    connect(); // so that those cards are kept up to date too
  },
  latest: follow,
  link(mark) {
    history.replaceState(null, "", mark.getAttribute("href"));
    return navigator.clipboard?.writeText(location.href).then(() => mark.animate({ scale: [1, 1.35, 1] }, 300), () => {});
  },

  open(button) {
    const dialog = find(`#${valueOf(button)}`, HTMLDialogElement);
    for (const field of dialog.querySelectorAll("input")) field.value = find("#head h1", HTMLElement).textContent ?? "";
    dialog.showModal();
  },
  close: (button) => button.closest("dialog")?.close(),
  async rename(form) {
    form.closest("dialog")?.close();
    await ask({ type: "configure", name: takeText(form) });
  },
  pin: () => ask({ type: "configure", pin: document.querySelector("#head[data-pinned]") ? "off" : "on" }),
  async remove() {
    await call(`${sessionPath}/remove`, { confirm: true });
    location.assign("/");
  },
};
Object.assign(actions, sessionActions);

const menu = find("#menu", HTMLElement);
menu.addEventListener("click", () => menu.hidePopover());
menu.addEventListener("beforetoggle", () => {
  menu.querySelector("[data-action=pin]")?.replaceChildren(document.querySelector("#head[data-pinned]") ? "Unpin" : "Pin");
});
document.querySelector("#composer")?.addEventListener("keydown", (event) => {
  const working = document.querySelector("#head:is([data-state=running], [data-state=waiting])");
  if (event instanceof KeyboardEvent && event.key === "Escape" && !event.isComposing && working) perform(find("#stop", HTMLElement));
});
startFollowing();
