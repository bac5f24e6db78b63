// What an exported session has in place of shell.js. lib/export joins it to dom.js and film.js, without their imports.

/** @type {Record<string, (element: HTMLElement) => unknown>} */
export const actions = {};

// A picture that recurs is in the file only once.
const sources = new Map([...document.images].map((image) => [image.dataset.blob, image.src]));
for (const image of document.images) {
  if (image.dataset.copy) image.src = sources.get(image.dataset.copy) ?? "";
}

document.addEventListener("click", (event) => {
  const button = event.target instanceof Element && event.target.closest("[data-action=frame]");
  if (button instanceof HTMLElement) actions.frame(button);
});
