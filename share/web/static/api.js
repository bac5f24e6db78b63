/** The session on show, or "" on the home page. */
export const session = document.body.dataset.session ?? "";

/** Where that session's routes begin. */
export const sessionPath = `/api/sessions/${encodeURIComponent(session)}`;

/**
 * Calls the server, with POST if there is a body. It throws an error that is fit to show.
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function call(path, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, options).catch(() => {
    throw new Error("Cannot reach agent-view. Is it still running?");
  });
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(answer.error ?? `The server answered ${response.status}.`);
  return answer;
}

/**
 * Returns the call whose card an element is in.
 * @param {Element} element
 */
export function callOf(element) {
  return element.closest("[data-call]")?.getAttribute("data-call") ?? "";
}

/**
 * Puts a request in the session's inbox.
 * @param {{type: string} & Record<string, string>} request
 */
export function ask(request) {
  return call(`${sessionPath}/inbox`, request);
}
