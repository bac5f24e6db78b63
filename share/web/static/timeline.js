// Going back in time. The server draws the thread as it was, so the past looks exactly as it did live.
import { call, sessionPath } from "./api.js";
import { find } from "./dom.js";
import { connect } from "./live.js";
import { actions, report } from "./shell.js";
import { follow, held, replace, reveal } from "./thread.js";

/** @typedef {import("./thread.js").Window & {time: string, unplayed: number}} Moment */

const scrub = find("#scrub", HTMLInputElement);
const play = find("#play", HTMLElement);
const range = find("#range", HTMLElement);
const track = find(".track svg", SVGElement);
const frameTime = 60;

let at = 0;
let rangeStart = 0;
const usualDepth = 30;
/** How many cards a moment is drawn with. */
let depth = usualDepth;
/** Counts changes of mind, so that an answer to an older one is dropped. */
let journey = 0;
/** @type {Record<string, number> | undefined} */
let wanted;
let asking = false;

/** @param {Record<string, number>} move */
async function visit(move) {
  const mine = journey;
  /** @type {Moment} */
  const moment = await call(`${sessionPath}/moment?${Object.entries({ ...move, cards: depth }).map((pair) => pair.join("=")).join("&")}`);
  if (mine !== journey) return null;
  at = moment.seq;
  held.past = true;
  document.body.classList.add("past");
  replace(moment.cards);
  find("#earlier", HTMLElement).hidden = moment.cards.length < depth;
  for (const control of document.querySelectorAll("#thread :is(.choices, .keys, .address, .seat, .window > header button, .end button)")) control.toggleAttribute("inert", true);
  applyRange();
  follow();
  if (!wanted) scrub.value = String(at);
  const time = new Date(moment.time).toLocaleTimeString();
  find("#clock", HTMLElement).textContent = scrub.ariaValueText = time;
  return moment;
}

/**
 * Goes to a moment. While a drag outruns the server, only its latest position is asked for.
 * @param {Record<string, number>} move
 */
export async function seek(move) {
  pause();
  wanted = move;
  if (asking) return;
  asking = true;
  try {
    while (wanted) {
      const next = wanted;
      wanted = undefined;
      const moment = await visit(next);
      if (moment && moment.seq >= held.seq && next.step > 0) await returnToLive();
    }
  } catch (error) {
    report(error);
  } finally {
    asking = false;
  }
}

/** Shows more of what came before the moment, and stays where the reader is. */
export async function deepen() {
  const first = Number(find("#thread > .card", HTMLElement).id.slice("card-".length));
  depth += 100;
  await seek({ at });
  reveal(first);
}

function pause() {
  if (play.ariaPressed === "true") journey += 1;
  play.ariaPressed = "false";
}

async function togglePlay() {
  if (play.ariaPressed === "true") return pause();
  const mine = ++journey;
  play.ariaPressed = "true";
  if (!held.past) at = rangeStart || 1;
  let owed = 0;
  for (let last = performance.now(); mine === journey; ) {
    const now = performance.now();
    owed += (now - last) * Number(find("#speed", HTMLSelectElement).value);
    last = now;
    const pace = new Promise((done) => setTimeout(done, frameTime));
    const moment = await visit({ at, play: Math.round(owed) }).catch((error) => (pause(), report(error), null));
    if (moment && moment.seq >= held.seq) return returnToLive();
    owed = moment?.unplayed ?? 0;
    await pace;
  }
}

async function returnToLive() {
  pause();
  const mine = ++journey;
  wanted = undefined;
  /** @type {import("./thread.js").Window} */
  const latest = await call(`${sessionPath}/cards`);
  if (mine !== journey) return;
  rangeStart = 0;
  depth = usualDepth;
  document.body.classList.remove("past");
  Object.assign(held, { past: false, from: latest.from, seq: latest.seq });
  replace(latest.cards);
  applyRange();
  follow();
  connect();
}

function applyRange() {
  range.ariaPressed = String(rangeStart > 0);
  const cards = [...document.querySelectorAll("#thread > .card")];
  const first = cards.findLast((card) => Number(card.id.slice("card-".length)) <= rangeStart);
  cards.forEach((card, i) => card.classList.toggle("before-range", first !== undefined && i < cards.indexOf(first)));
}

/** @param {number} direction */
function jump(direction) {
  const from = held.past ? at : held.seq + 1;
  const marks = [...track.querySelectorAll("line")].map((mark) => Number(mark.dataset.seq));
  const next = direction > 0 ? marks.find((seq) => seq > from) : marks.findLast((seq) => seq < from);
  if (next) seek({ at: next });
}

/** Shows the card that the address names, going back in time if the page does not hold it. */
function followLink() {
  const seq = Number(/^#card-(\d+)$/.exec(location.hash)?.[1] ?? 0);
  if (seq && (seq < held.from || held.past || !reveal(seq))) seek({ at: seq, settle: 1 });
}

let dragging = false;
scrub.addEventListener("pointerdown", () => (dragging = true));
for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => setTimeout(() => (dragging = false)));
document.addEventListener("sent", () => (held.past ? returnToLive().catch(report) : follow()));
document.addEventListener("grown", () => {
  if (dragging) return; // the end must stay where the pointer found it
  scrub.max = String(held.seq);
  track.setAttribute("viewBox", `1 0 ${Math.max(1, held.seq - 1)} 1`);
  if (!held.past && !asking) scrub.value = scrub.max;
});
scrub.addEventListener("input", () => seek({ at: Number(scrub.value) }));
scrub.addEventListener("change", () => scrub.value === scrub.max && returnToLive().catch(report));
track.addEventListener("click", (event) => event.target instanceof SVGLineElement && seek({ at: Number(event.target.dataset.seq) }));
addEventListener("hashchange", followLink);
document.addEventListener("keydown", (event) => {
  const field = event.target instanceof Element && event.target !== scrub && event.target.closest("input, textarea, select, dialog, pre, .strip");
  const pressable = event.target instanceof Element && event.target.closest("button, summary, a");
  if (field || event.ctrlKey || event.metaKey || event.altKey) return;
  const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (direction && event.shiftKey) jump(direction);
  else if (direction && (held.past || direction < 0)) seek({ at: held.past ? at : held.seq, step: direction });
  else if (event.key === " " && !pressable) togglePlay().catch(report);
  else if (event.key === "End" && held.past) returnToLive().catch(report);
  else return;
  event.preventDefault();
});
Object.assign(actions, {
  play: () => void togglePlay().catch(report),
  live: returnToLive,
  range() {
    rangeStart = rangeStart ? 0 : at;
    applyRange();
  },
});
followLink();
