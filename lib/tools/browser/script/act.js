// Aiming the pointer, preparing fields, and noticing when the page has come to rest.

/** @typedef {{x: number, y: number, scrolled?: boolean, stale?: boolean, problem?: string}} Aim */

/** @type {Set<Element>} What has changed since the action began. */
const touched = new Set();
let mutations = 0;
let mutationsAtRest = -1;
/** @type {Element | null} What the next press of a button is meant for. */
let intended = null;
let blocking = false;
let toldTitle = "";

new MutationObserver((records) => {
  mutations++;
  if (self === top && toldTitle !== document.title) tellDriver("title", (toldTitle = document.title));
  for (const record of records) {
    for (const node of record.addedNodes.length ? record.addedNodes : [record.target]) {
      const element = node instanceof Element ? node : node.parentElement;
      if (element && touched.size < 200) touched.add(element);
    }
  }
}).observe(document, { subtree: true, childList: true, attributes: true, characterData: true });

/** @param {Element} element @param {Element | null} hit */
function reaches(element, hit) {
  const owner = closestDrawn(hit, (above) => above === element || (above instanceof HTMLLabelElement && above.control === element));
  // Text that is slotted into an element is hit as its host.
  return owner !== null || (hit !== null && shadowOf(hit) === element.getRootNode() && element.querySelector("slot") !== null);
}

/** Stops a click that would land on something that has slid under the pointer. @param {MouseEvent} event */
function guardClick(event) {
  if (!event.isTrusted) return;
  if (event.type === "pointerdown") {
    const hit = intended && elementAt(event.clientX, event.clientY);
    blocking = intended !== null && !reaches(intended, hit);
    if (intended) tellDriver("click", blocking ? `was stopped, because ${hit ? describe(hit) : "nothing"} came under the pointer` : "landed");
    intended = null;
  }
  if (!blocking) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

function listenForClicks() {
  for (const type of /** @type {const} */ (["pointerdown", "mousedown", "pointerup", "mouseup", "click", "auxclick", "dblclick", "contextmenu"])) {
    addEventListener(type, guardClick, true);
  }
}
listenForClicks();

/** @param {Element} element @returns {Aim & {cover?: Element | null}} */
function findPoint(element) {
  const range = document.createRange();
  range.selectNodeContents(element);
  const hasArea = (/** @type {DOMRect} */ box) => box.width > 0 && box.height > 0;
  let boxes = [...element.getClientRects()].filter(hasArea);
  if (!boxes.length) boxes = [...range.getClientRects()].filter(hasArea);
  let problem = boxes.length ? "is outside the visible part of the page" : "is not visible";
  /** @type {Element | null} */
  let cover = null;
  for (const box of boxes.slice(0, 8)) {
    const left = Math.max(box.left, 0), width = Math.min(box.right, innerWidth) - left;
    const top = Math.max(box.top, 0), height = Math.min(box.bottom, innerHeight) - top;
    if (width <= 0 || height <= 0) continue;
    /** @type {Aim | undefined} */
    let onInnerControl;
    for (const [across, down] of [[0.5, 0.5], [0.15, 0.5], [0.85, 0.5], [0.5, 0.15], [0.5, 0.85], [0.03, 0.1], [0.97, 0.9]]) {
      const point = { x: left + width * across, y: top + height * down };
      const hit = elementAt(point.x, point.y);
      if (!reaches(element, hit)) cover ??= hit;
      else if (closestDrawn(hit, (above) => above === element || above.matches("a[href], button, input, select")) === element) return point;
      else onInnerControl ??= point;
    }
    if (onInnerControl) return onInnerControl;
  }
  const coverRef = cover && refOfElement.get(cover);
  if (cover) problem = `is covered by ${describe(cover)}${coverRef ? ` [ref=e${coverRef}]` : ""}, which must be closed first`;
  return { x: 0, y: 0, problem, cover };
}

/** @param {number} ref @param {boolean} toClick @param {boolean} centre @returns {Aim} */
function aim(ref, toClick, centre) {
  const element = elementFor(ref);
  if (toClick && isDisabled(element)) return { x: 0, y: 0, problem: `(${describe(element)}) is disabled` };
  const stale = mutations !== mutationsAtRest;
  touched.add(element);
  listenForClicks(); // document.open removes listeners
  let problem;
  let scrolled = false;
  for (const target of [element, ...("labels" in element ? labelsOf(element) : [])]) {
    let point = centre ? undefined : findPoint(target);
    if (!point || point.problem) {
      target.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
      scrolled = true;
      point = findPoint(target);
    }
    if (!point.problem) {
      intended = toClick ? element : null;
      return { ...point, scrolled, stale };
    }
    problem ??= point.problem;
  }
  return { x: 0, y: 0, problem: `(${describe(element)}) ${problem}` };
}

/** Turns a point in a frame into one in this document. @param {number} ref @param {number} x @param {number} y @returns {Aim} */
function throughFrame(ref, x, y) {
  const frame = elementFor(ref);
  const box = frame.getBoundingClientRect();
  const style = getComputedStyle(frame);
  x = box.left + (x + frame.clientLeft + parseFloat(style.paddingLeft)) * (box.width / frame.offsetWidth);
  y = box.top + (y + frame.clientTop + parseFloat(style.paddingTop)) * (box.height / frame.offsetHeight);
  const hit = elementAt(x, y);
  if (hit === frame) return { x, y };
  frame.scrollIntoView({ block: "nearest", behavior: "instant" });
  return { x, y, problem: hit ? `is covered by ${describe(hit)}` : "is outside the visible part of the page" };
}

/** @param {number} milliseconds */
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Resolves once what has changed is on the screen. A frame that is out of sight never paints. */
function painted() {
  return Promise.race([pause(100), new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)))]);
}

/** Lets the tasks that are queued run. */
function nextTask() {
  const { port1, port2 } = new MessageChannel();
  port2.postMessage(null);
  return new Promise((resolve) => (port1.onmessage = resolve)).then(() => port1.close());
}

function isBusy() {
  if (!dispatchEvent(new Event("agentd-busy", { cancelable: true }))) return true;
  return document.getAnimations().some((animation) => {
    const effect = /** @type {KeyframeEffect | null} */ (animation.effect);
    if (animation.playState !== "running" || Number(effect?.getComputedTiming().endTime ?? Infinity) > 750) return false;
    // A change of colour moves nothing, so it is not worth waiting for.
    return !(animation instanceof CSSTransition && /color|shadow|background|outline|fill|stroke|border/.test(animation.transitionProperty));
  });
}

/** @param {number} patience */
async function rest(patience) {
  const deadline = performance.now() + patience;
  for (let calm = 0; calm < 2 && performance.now() < deadline; ) {
    const before = mutations;
    const busy = isBusy();
    await (busy ? pause(8) : nextTask());
    calm = busy || mutations !== before ? 0 : calm + 1;
  }
  mutationsAtRest = mutations;
  intended = null;
  blocking = false;
  return { title: document.title, url: location.href };
}

/** @param {number} ref */
function scroller(ref) {
  const scrolls = (/** @type {Element} */ box) => /auto|scroll/.test(getComputedStyle(box).overflow) &&
    (box.scrollHeight > box.clientHeight + 1 || box.scrollWidth > box.clientWidth + 1) && box !== document.documentElement;
  const page = document.scrollingElement ?? document.documentElement;
  if (!ref && page.scrollHeight > page.clientHeight + 1) return page;
  return closestDrawn(ref ? elementFor(ref) : elementAt(innerWidth / 2, innerHeight / 2), scrolls) ?? page;
}

/** @param {number} ref @param {number} left @param {number} top */
async function scrollAround(ref, left, top) {
  const box = scroller(ref);
  const before = [box.scrollLeft, box.scrollTop].join();
  dispatchEvent(new Event("agentd-input"));
  if (left || top) box.scrollBy({ left, top, behavior: "instant" });
  else elementFor(ref).scrollIntoView({ block: "center", behavior: "instant" });
  await painted();
  const moved = before === [box.scrollLeft, box.scrollTop].join() ? "Nothing moved" : "Scrolled";
  return `${moved}: ${Math.round(box.scrollTop)} px above, ${Math.max(0, Math.round(box.scrollHeight - box.clientHeight - box.scrollTop))} px below.`;
}
