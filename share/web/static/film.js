import { find } from "./dom.js";

/**
 * Shows a picture from a card's strip at full size.
 * @param {HTMLElement} button
 */
export function showFrame(button) {
  const card = button.closest(".card");
  if (!card) return;
  card.classList.add("picked");
  for (const other of card.querySelectorAll(".strip button")) other.ariaPressed = String(other === button);
  find(".stage", HTMLElement, card).replaceChildren(...[...button.children].map((child) => child.cloneNode(true)));
  card.querySelector(".address strong")?.replaceChildren(button.dataset.title ?? "");
  card.querySelector(".address span")?.replaceChildren(button.dataset.url ?? "");
}
