import { call, sessionPath } from "./api.js";
import { find, morph, parse } from "./dom.js";

/** @typedef {{id: number, html: string}} Card */

const scroller = find("#scroller", HTMLElement);
const latest = find("#latest", HTMLElement);
const nearEnd = 40;

/** How much of the thread the page holds: the cards from an id on, as they were at a seq. */
export const held = { from: Number(document.body.dataset.from ?? 0), seq: Number(document.body.dataset.seq ?? 0) };

let following = true;
let lastTop = 0;

/** Goes to the end of the thread, and stays there as it grows. */
export function follow() {
  following = true;
  latest.hidden = true;
  scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
}

/** Starts to keep the end in view, for as long as the reader stays there. */
export function startFollowing() {
  scroller.addEventListener("scroll", noticeScroll);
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

// Only a move upward that leaves the end is the reader's. Growth alone changes the distance, not the position.
function noticeScroll() {
  const distance = scroller.scrollHeight - scroller.clientHeight - scroller.scrollTop;
  if (distance <= 2 || (distance < nearEnd && scroller.scrollTop > lastTop)) following = true;
  else if (scroller.scrollTop < lastTop) following = false;
  lastTop = scroller.scrollTop;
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
}

/** Loads the cards before the first one, without moving what is on screen. */
export async function loadEarlier() {
  /** @type {{cards: Card[], from: number}} */
  const earlier = await call(`${sessionPath}/cards?before=${held.from}`);
  const fromEnd = scroller.scrollHeight - scroller.scrollTop;
  following = false;
  find("#thread", HTMLElement).prepend(...earlier.cards.map((card) => parse(card.html)));
  held.from = earlier.from;
  find("#earlier", HTMLElement).hidden = earlier.from === 0;
  scroller.scrollTop = scroller.scrollHeight - fromEnd;
}
