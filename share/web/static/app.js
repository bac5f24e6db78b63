// Makes the viewer an app that can be installed, and offers a reload once the server has been upgraded.
import { find } from "./dom.js";

const version = find("meta[name=version]", HTMLMetaElement).content;
const checkEvery = 30_000;

// Browsers allow a worker only on loopback and trusted HTTPS. Without one, all but the offline page works.
addEventListener("load", () => navigator.serviceWorker?.register(`/static/worker.js?version=${version}`, { scope: "/" }).catch(() => {}));

async function checkVersion() {
  if (document.hidden) return;
  const response = await fetch("/api/version").catch(() => undefined);
  const served = response?.headers.get("Agent-Version");
  if (served && served !== version && !document.querySelector("#upgrade")) offerReload();
}

function offerReload() {
  const bar = Object.assign(document.createElement("div"), { id: "upgrade", role: "status" });
  const reload = Object.assign(document.createElement("button"), { className: "primary", textContent: "Reload" });
  reload.addEventListener("click", () => location.reload());
  bar.append("A new version is ready.", reload);
  find("main", HTMLElement).prepend(bar);
}

setInterval(checkVersion, checkEvery);
document.addEventListener("visibilitychange", checkVersion);
// An upgrade restarts the server, so a socket that comes back is the first sign.
document.addEventListener("reconnected", checkVersion);
