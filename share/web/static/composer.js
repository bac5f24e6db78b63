import { ask, call, session } from "./api.js";
import { find } from "./dom.js";
import { follow } from "./thread.js";

const form = find("#composer", HTMLFormElement);
const field = find("textarea", HTMLTextAreaElement, form);
const draft = `draft ${session}`;

field.value = sessionStorage.getItem(draft) ?? "";
field.addEventListener("input", () => sessionStorage.setItem(draft, field.value));
field.addEventListener("keydown", (event) => {
  // On a touch screen, Enter is the only way to a new line.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
  event.preventDefault();
  form.requestSubmit();
});

/** Sends what is typed. If that fails, the text is put back. */
export async function send() {
  const fields = Object.fromEntries(new FormData(form));
  const text = field.value;
  if (text.trim() === "") return;
  field.value = "";
  try {
    if (session) await ask({ type: "message", text });
    else location.assign(`/s/${encodeURIComponent((await call("/api/sessions", fields)).id)}`);
  } catch (error) {
    field.value = text + field.value;
    throw error;
  } finally {
    sessionStorage.setItem(draft, field.value);
  }
  if (session) follow();
}
