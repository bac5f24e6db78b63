import { call, session, sessionPath } from "./api.js";
import { find } from "./dom.js";
import { add, encode, takeFiles } from "./files.js";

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

/** The message before, which the next must not overtake. */
let sending = Promise.resolve();

/** Sends what is typed. If that fails, the text and the files are put back. */
export function send() {
  const text = field.value;
  const files = takeFiles();
  if (text.trim() === "" && files.length === 0) return;
  const fields = { ...Object.fromEntries(new FormData(form)), text: text.trim() ? text : "See the attachment." };
  field.value = "";
  const sent = sending.then(async () => {
    form.ariaBusy = "true";
    try {
      const answer = await call(session ? `${sessionPath}/inbox` : "/api/sessions", { ...fields, files: await Promise.all(files.map(encode)) });
      if (session) document.dispatchEvent(new Event("sent"));
      else location.assign(`/s/${encodeURIComponent(answer.id)}`);
    } catch (error) {
      field.value = text + field.value;
      add(files);
      throw error;
    } finally {
      form.ariaBusy = "false";
      sessionStorage.setItem(draft, field.value);
    }
  });
  sending = sent.catch(() => {});
  return sent;
}
