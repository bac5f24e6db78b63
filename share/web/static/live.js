import { session } from "./api.js";
import { find, morph, parse } from "./dom.js";
import { held, replace, show } from "./thread.js";

/** @typedef {{seq: number, cards?: import("./thread.js").Card[], parts?: Record<string, string>, window?: import("./thread.js").Window, reload?: boolean}} Update */

const silenceLimit = 25_000;
const offline = find("#offline", HTMLElement);

/** @type {WebSocket | undefined} */
let socket;
let timer = 0;
let failures = 0;

/** Connects afresh. The server sends whatever has changed since the seq that the page holds. */
export function connect() {
  hangUp();
  const address = new URL("/ws", location.href.replace(/^http/, "ws"));
  address.search = String(new URLSearchParams({ session, from: String(held.from), after: String(held.seq) }));
  socket = new WebSocket(address);
  socket.onmessage = (message) => receive(JSON.parse(message.data));
  socket.onclose = retry;
  wait(silenceLimit, retry);
}

function hangUp() {
  if (!socket) return;
  socket.onmessage = socket.onclose = null;
  socket.close();
}

/**
 * @param {number} delay
 * @param {() => void} then
 */
function wait(delay, then) {
  clearTimeout(timer);
  timer = setTimeout(then, delay);
}

function retry() {
  hangUp();
  failures += 1;
  offline.hidden = failures < 2;
  wait(Math.min(100 * 2 ** failures, 3000), connect);
  // A socket is not told why it was refused. If the token or the session is gone, the page says so.
  if (failures % 3 === 0) {
    fetch(location.href).then(
      (response) => [401, 404].includes(response.status) && location.reload(),
      () => {},
    );
  }
}

/** @param {Update} update */
function receive(update) {
  if (update.reload) return update.seq ? location.reload() : location.assign("/"); // with no seq, it has been removed
  if (failures > 0) document.dispatchEvent(new Event("reconnected"));
  failures = 0;
  offline.hidden = true;
  wait(silenceLimit, retry);
  if (update.window) held.from = update.window.from;
  if (!held.past && update.window) replace(update.window.cards);
  else if (!held.past) show(update.cards ?? []);
  held.seq = update.seq;
  for (const [id, html] of Object.entries(update.parts ?? {})) {
    // Marks are SVG, which is parsed as such only inside an svg element.
    morph(find(`#${id}`, Element), id === "marks" ? find("g", Element, parse(`<svg>${html}</svg>`)) : parse(html));
  }
  document.dispatchEvent(new Event("grown"));
}

// After sleep or a switch of apps, a dead socket can look alive.
document.addEventListener("visibilitychange", () => document.hidden || connect());
addEventListener("online", connect);
