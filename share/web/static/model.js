import { ask, call, session } from "./api.js";
import { find } from "./dom.js";

const form = find("#model", HTMLFormElement);
const address = find("[name=base_url]", HTMLInputElement, form);
const model = find("[name=model]", HTMLInputElement, form);

function fields() {
  return Object.fromEntries(new FormData(form));
}

/** Shows the form, which on a first run is on the page already. */
export function openModelForm() {
  form.closest("dialog")?.showModal();
  address.focus();
}

/** @param {string} url */
export function choosePreset(url) {
  const { dataset } = find(`.presets [value="${CSS.escape(url)}"]`, HTMLElement, form);
  const key = find("[name=key]", HTMLInputElement, form);
  if (address.value !== url) key.value = ""; // it was typed for another server
  address.value = url;
  model.value = dataset.model ?? "";
  key.placeholder = "needsKey" in dataset ? "Paste a key" : "Local servers need none";
  ("needsKey" in dataset ? key : model).focus();
}

/** Checks and saves the form. The session on show moves to that model too. */
export async function connectModel() {
  const button = find(".finish button", HTMLButtonElement, form);
  const label = button.textContent;
  button.textContent = "Checking…";
  button.disabled = true;
  try {
    const saved = await call("/api/model", fields());
    if (session) await ask({ type: "configure", ...saved });
    location.reload();
  } finally {
    button.textContent = label;
    button.disabled = false;
  }
}

// The list is only a convenience. Whatever is wrong is reported when the form is checked.
model.addEventListener("focus", async () => {
  /** @type {string[]} */
  const names = address.value ? await call("/api/models", fields()).catch(() => []) : [];
  find("#models", HTMLElement).replaceChildren(...names.map((name) => new Option(name)));
  if (names.length === 1 && model.value === "") {
    model.value = names[0];
    model.select();
  }
});
