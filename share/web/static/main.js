import { ask, callOf, session } from "./api.js";
import { send } from "./composer.js";
import { find } from "./dom.js";
import { showFrame } from "./film.js";
import { connect } from "./live.js";
import { choosePreset, connectModel, openModelForm } from "./model.js";
import { act } from "./seat.js";
import { actions, perform } from "./shell.js";
import { follow, loadEarlier, startFollowing } from "./thread.js";

/** @type {typeof actions} */
const sessionActions = {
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
};
Object.assign(actions, sessionActions);

find("#composer", HTMLElement).addEventListener("keydown", (event) => {
  const working = document.querySelector("#head:is([data-state=running], [data-state=waiting])");
  if (event.key === "Escape" && !event.isComposing && working) perform(find("#stop", HTMLElement));
});

if (session) startFollowing();
connect();
