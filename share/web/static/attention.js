// The title, the icon, a chime and a notification say when the agent is done or waiting.
import { find } from "./dom.js";
import { actions } from "./shell.js";

const head = find("#head", HTMLElement);
const icon = find("link[rel=icon]", HTMLLinkElement);
/** @type {Record<string, string>} */
const news = { waiting: "Needs you", done: "Done", error: "Failed", limit: "Paused" };

let state = head.dataset.state ?? "";
/** Says that the turn ended while nobody was looking. */
let unseen = false;

export function signal() {
  const before = state;
  state = head.dataset.state ?? "";
  const name = find("h1", HTMLElement, head).textContent ?? "";
  if (state !== before && news[state] && document.hidden) {
    unseen = true;
    announce(news[state], name);
  }
  const shown = state === "waiting" || (unseen && news[state]) ? news[state] : "";
  document.title = `${state === "running" ? "● " : ""}${shown && `${shown}: `}${name} · agentd`;
  const file = state === "running" ? "icon-working" : state === "waiting" || (shown && state !== "done") ? "icon-waiting" : shown ? "icon-done" : "icon";
  if (!icon.href.endsWith(`/${file}.svg`)) icon.href = `/static/${file}.svg`;
}

/**
 * @param {string} title
 * @param {string} body
 */
async function announce(title, body) {
  if (localStorage.getItem("notify") === "off") return;
  chime();
  if (window.Notification?.permission !== "granted") return;
  // Phones show notifications only through a service worker.
  const worker = await navigator.serviceWorker?.getRegistration();
  const options = { body, tag: location.pathname, icon: "/static/icon.svg" };
  if (matchMedia("(pointer: coarse)").matches) worker?.showNotification(title, options);
  else new Notification(title, options).onclick = () => focus();
}

function chime() {
  const audio = new AudioContext();
  const tone = new OscillatorNode(audio, { frequency: 880 });
  const volume = new GainNode(audio, { gain: 0.06 });
  volume.gain.setTargetAtTime(0, audio.currentTime + 0.05, 0.12);
  tone.connect(volume).connect(audio.destination);
  tone.start();
  setTimeout(() => audio.close(), 800);
}

function showChoice() {
  const on = localStorage.getItem("notify") !== "off" && window.Notification?.permission === "granted";
  find("#notify", HTMLElement).textContent = on ? "Turn notifications off" : "Notify me when it needs me";
  return on;
}

actions.notify = async () => {
  const wasOn = showChoice();
  localStorage.setItem("notify", wasOn ? "off" : "on");
  if (!wasOn && (await window.Notification?.requestPermission()) !== "granted") {
    throw new Error("The browser does not allow notifications from this page. The tab's title and a chime will still tell you.");
  }
  showChoice();
};
document.addEventListener("visibilitychange", () => {
  unseen &&= document.hidden;
  signal();
});
document.addEventListener("grown", signal);
showChoice();
