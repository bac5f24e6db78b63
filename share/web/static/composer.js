import { call, session, sessionPath } from "./api.js";
import { find } from "./dom.js";
import { attachments, clearAttachments, hasAttachments } from "./files.js";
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
  const text = field.value;
  if (text.trim() === "" && !hasAttachments()) return;
  const fields = { ...Object.fromEntries(new FormData(form)), text: text.trim() ? text : "See the attachment." };
  field.value = "";
  try {
    const answer = await call(session ? `${sessionPath}/inbox` : "/api/sessions", { ...fields, files: await attachments() });
    clearAttachments();
    if (!session) location.assign(`/s/${encodeURIComponent(answer.id)}`);
  } catch (error) {
    field.value = text + field.value;
    throw error;
  } finally {
    sessionStorage.setItem(draft, field.value);
  }
  if (session) follow();
}
