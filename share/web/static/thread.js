import { call, sessionPath } from "./api.js";
import { find, morph, parse } from "./dom.js";

/** @typedef {{id: number, html: string}} Card */
/** @typedef {{cards: Card[], from: number, seq: number}} Window */

const scroller = find("#scroller", HTMLElement);
const latest = find("#latest", HTMLElement);
const nearEnd = 40;
const mostCards = 500;

/** How much of the thread the page holds: the cards from an id on, as they were at a seq. While it shows the past, they wait. */
export const held = { from: Number(document.body.dataset.from ?? 0), seq: Number(document.body.dataset.seq ?? 0), past: false };

let following = true;
let lastTop = 0;
let lastShape = "";
let touchedAt = -Infinity;

const shape = () => `${scroller.scrollHeight} ${scroller.clientHeight} ${scroller.clientWidth}`;

/** Goes to the end of the thread, and stays there as it grows. */
export function follow() {
  following = true;
  latest.hidden = true;
  scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
  lastShape = shape();
}

/** Starts to keep the end in view, for as long as the reader stays there. */
export function startFollowing() {
  scroller.addEventListener("scroll", noticeScroll);
  for (const gesture of ["wheel", "touchmove", "keydown", "pointerdown"]) {
    scroller.addEventListener(gesture, () => (touchedAt = performance.now()), { passive: true });
  }
  const sizes = new ResizeObserver(() => {
    noticeScroll();
    if (following) follow();
  });
  sizes.observe(scroller);
  sizes.observe(find(".column", HTMLElement, scroller));
  // Opening a fold is reading, and must not be scrolled away from.
  scroller.addEventListener("click", (event) => {
    if (event.target instanceof Element && event.target.closest("summary")) following = false;
  });
  follow();
}

// A change of layout can move the position up too, so a move that comes with one counts only after a gesture.
function noticeScroll() {
  const distance = scroller.scrollHeight - scroller.clientHeight - scroller.scrollTop;
  if (distance <= 2 || (distance < nearEnd && scroller.scrollTop > lastTop)) following = true;
  else if (scroller.scrollTop < lastTop && (shape() === lastShape || performance.now() - touchedAt < 1000)) following = false;
  lastTop = scroller.scrollTop;
  lastShape = shape();
  latest.hidden = following;
}

/**
 * Shows new and changed cards. Showing one twice does no harm.
 * @param {Card[]} cards
 */
export function show(cards) {
  for (const { id, html } of cards) {
    const old = document.getElementById(`card-${id}`);
    const wasHeld = old?.hasAttribute("data-held");
    if (old) morph(old, parse(html));
    else find("#thread", HTMLElement).append(parse(html));
    const keys = document.querySelector(`#card-${id} [data-seat=terminal]`);
    if (keys instanceof HTMLElement && !wasHeld) keys.focus();
  }
  const all = document.querySelector("#thread")?.children ?? [];
  if (!following || all.length <= mostCards) return;
  // A page that is left open on a long run must not grow without end.
  for (const old of [...all].slice(0, -mostCards / 2)) old.remove();
  held.from = Number(all[0].id.slice("card-".length));
  find("#earlier", HTMLElement).hidden = false;
}

/** @type {WeakMap<Element, string>} */
const drawnFrom = new WeakMap();

/**
 * Shows these cards and no others.
 * @param {Card[]} cards
 */
export function replace(cards) {
  const thread = find("#thread", HTMLElement);
  const wanted = cards.map(({ id, html }) => {
    const old = document.getElementById(`card-${id}`);
    const card = old && held.past && drawnFrom.get(old) === html ? old : parse(html);
    if (held.past) drawnFrom.set(card, html);
    return card;
  });
  for (const old of [...thread.children]) if (!wanted.includes(old)) old.remove();
  wanted.forEach((card, i) => thread.children[i] === card || thread.insertBefore(card, thread.children[i] ?? null));
  find("#earlier", HTMLElement).hidden = held.from === 0;
}

/**
 * Scrolls to the card that the event with this seq began or last came after, and reports whether there is one.
 * @param {number} seq
 */
export function reveal(seq) {
  const card = [...document.querySelectorAll("#thread > .card:not([hidden])")].findLast((next) => Number(next.id.slice("card-".length)) <= seq);
  if (!card) return false;
  following = false;
  card.scrollIntoView({ block: "center" });
  card.animate({ backgroundColor: ["#8f89ff44", "#8f89ff00"] }, 1800);
  return true;
}

/** Loads the cards before the first one, without moving what is on screen. */
export async function loadEarlier() {
  /** @type {Window} */
  const earlier = await call(`${sessionPath}/cards?before=${held.from}`);
  const anchor = find("#thread > :not([hidden])", HTMLElement);
  const top = anchor.getBoundingClientRect().top;
  following = false;
  find("#thread", HTMLElement).prepend(...earlier.cards.map((card) => parse(card.html)));
  held.from = earlier.from;
  find("#earlier", HTMLElement).hidden = earlier.from === 0;
  scroller.scrollTop += anchor.getBoundingClientRect().top - top;
}
