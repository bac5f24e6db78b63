// Files that are pasted, dropped or picked, until the message that they go with is sent.
import { find } from "./dom.js";
import { actions, report } from "./shell.js";

const maxBytes = 32 << 20;
const maxFiles = 10;
const list = find("#files", HTMLElement);
const picker = find("#picker", HTMLInputElement);

/** @type {Map<Element, File>} */
const chosen = new Map();

/** @param {Iterable<File> | null | undefined} files */
export function add(files) {
  for (const file of files ?? []) {
    if (chosen.size === maxFiles) return report(`A message can have at most ${maxFiles} files.`);
    if ([...chosen.values(), file].reduce((sum, next) => sum + next.size, 0) > maxBytes) {
      return report(`${file.name} would take the message over 32 MB. Put it in the working directory, and name it instead.`);
    }
    const chip = Object.assign(document.createElement("button"), { type: "button", textContent: file.name, ariaLabel: `Remove ${file.name}` });
    chip.dataset.action = "detach";
    chosen.set(list.appendChild(chip), file);
  }
}

/** Takes the chosen files at once, so that a second Enter cannot send them again. */
export function takeFiles() {
  const files = [...chosen.values()];
  chosen.clear();
  list.replaceChildren();
  return files;
}

/**
 * Returns a file as the server takes it.
 * @param {File} file
 */
export function encode(file) {
  return new Promise((done, fail) => {
    const reader = new FileReader();
    reader.onload = () => done({ name: file.name, data: String(reader.result).split(",")[1] ?? "" });
    reader.onerror = () => fail(new Error(`${file.name} cannot be read. Folders cannot be attached.`));
    reader.readAsDataURL(file);
  });
}

actions.attach = () => picker.click();
actions.detach = (chip) => chosen.delete(chip) && chip.remove();
picker.addEventListener("change", () => {
  add(picker.files);
  picker.value = "";
});
find("#composer", HTMLElement).addEventListener("paste", (event) => {
  // A copy from a spreadsheet or a page holds a picture of itself too, but the text is what was meant.
  if (!event.clipboardData?.files.length || event.clipboardData.types.includes("text/html") && event.clipboardData.getData("text/plain")) return;
  event.preventDefault();
  add(event.clipboardData.files);
});
document.addEventListener("dragover", (event) => {
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dropping");
});
document.addEventListener("dragleave", () => document.body.classList.remove("dropping"));
document.addEventListener("drop", (event) => {
  document.body.classList.remove("dropping");
  if (!event.dataTransfer?.files.length) return;
  event.preventDefault();
  add(event.dataTransfer.files);
});
