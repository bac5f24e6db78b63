// The script of an exported session. lib/export puts it in the file after the modules that it imports.
import { showFrame } from "./film.js";

// A picture that recurs is in the file only once.
const sources = new Map([...document.images].map((image) => [image.dataset.blob, image.src]));
for (const image of document.images) {
  if (image.dataset.copy) image.src = sources.get(image.dataset.copy) ?? "";
}

document.addEventListener("click", (event) => {
  const button = event.target instanceof Element && event.target.closest("[data-action=frame]");
  if (button instanceof HTMLElement) showFrame(button);
});
