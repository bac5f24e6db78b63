// A film strip: press or drag along it to see a picture at full size.
import { find } from "./dom.js";
import { actions } from "./shell.js";

/** @param {HTMLElement} button */
function showFrame(button) {
  const card = button.closest(".card");
  if (!card || button.ariaPressed === "true") return;
  card.classList.add("picked");
  for (const other of card.querySelectorAll(".strip button")) other.ariaPressed = String(other === button);
  find(".stage", HTMLElement, card).replaceChildren(...[...button.children].map((child) => child.cloneNode(true)));
  card.querySelector(".address strong")?.replaceChildren(button.dataset.title ?? "");
  card.querySelector(".address span")?.replaceChildren(button.dataset.url ?? "");
}

actions.frame = showFrame;

// Once the picture is open above the strip, passing over a frame is enough.
document.addEventListener("pointerover", (event) => {
  const button = event.target instanceof Element && event.target.closest(".screen:is(:not(.older), .picked) .strip button");
  if (button instanceof HTMLElement && event.pointerType === "mouse") showFrame(button);
});
