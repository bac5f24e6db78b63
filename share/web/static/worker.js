// The service worker. It keeps the files under /static/ and the offline page, and never a page, a log or a picture of a session.

/** @typedef {Event & {waitUntil(work: Promise<unknown>): void}} LifeEvent */
/** @typedef {LifeEvent & {request: Request, preloadResponse?: Promise<Response | undefined>, respondWith(response: Promise<Response>): void}} RequestEvent */
/**
 * @typedef {object} WorkerScope
 * @property {ServiceWorkerRegistration} registration
 * @property {() => Promise<void>} skipWaiting
 * @property {{claim(): Promise<void>}} clients
 * @property {(type: string, listener: (event: RequestEvent) => void) => void} addEventListener
 */

const worker = /** @type {WorkerScope} */ (/** @type {unknown} */ (self));
const shellVersion = new URLSearchParams(location.search).get("version");
const shellCache = `shell ${shellVersion}`;
const offlineCache = "offline";

worker.addEventListener("install", (event) => {
  event.waitUntil(caches.open(offlineCache).then((cache) => cache.add("/offline")).then(() => worker.skipWaiting()));
});

worker.addEventListener("activate", (event) => event.waitUntil(takeCharge()));

async function takeCharge() {
  const stale = (await caches.keys()).filter((name) => name.startsWith("shell ") && name !== shellCache);
  await Promise.all(stale.map((name) => caches.delete(name)));
  await worker.registration.navigationPreload?.enable();
  await worker.clients.claim();
}

worker.addEventListener("fetch", (event) => {
  if (event.request.method !== "GET") return;
  if (event.request.mode === "navigate") event.respondWith(openPage(event));
  else if (event.request.url.startsWith(`${location.origin}/static/`)) event.respondWith(shellFile(event));
});

/**
 * A page always comes from the server.
 * @param {RequestEvent} event
 */
async function openPage(event) {
  try {
    const response = (await event.preloadResponse) ?? (await fetch(event.request));
    const served = response.headers.get("Agent-Version");
    // A new page must not run old scripts.
    if (served && served !== shellVersion) await caches.delete(shellCache);
    const proxyAlone = !served && [502, 503, 504].includes(response.status);
    return (proxyAlone && (await caches.match("/offline"))) || response;
  } catch {
    return (await caches.match("/offline")) ?? Response.error();
  }
}

/** @param {RequestEvent} event */
async function shellFile(event) {
  const kept = await caches.match(event.request, { cacheName: shellCache, ignoreVary: true });
  if (kept) return kept;
  const response = await fetch(event.request);
  if (response.status === 200 && response.headers.get("Agent-Version") === shellVersion) {
    const copy = response.clone();
    event.waitUntil(caches.open(shellCache).then((cache) => cache.put(event.request, copy)));
  }
  return response;
}
