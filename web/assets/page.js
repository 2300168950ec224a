// Keeps the page up to date. Everything else works without it.
import { adopt, patch } from "./patch.js";

const retryMilliseconds = 3_000;
const backgroundMilliseconds = 20_000;
const { events, title } = document.body.dataset;
let stream, timer, fetching, wanted;

function showCount(pending) {
  const count = document.getElementById("count");
  if (pending > Number(count.dataset.count)) document.getElementById("news").textContent = `${pending} pending`;
  count.textContent = count.dataset.count = pending;
  document.title = pending > 0 ? `(${pending}) ${title}` : title;
}

function showTrouble(text) {
  const trouble = document.getElementById("trouble");
  if (trouble.textContent !== text) Object.assign(trouble, { textContent: text, hidden: !text });
}

// Fetches run one at a time, so that an old copy never lands on a newer one.
async function refresh() {
  wanted = true;
  if (fetching) return;
  for (fetching = true; wanted; ) {
    wanted = false;
    showTrouble(await fetchAgain().catch(() => "Interlock does not answer, so this page may be out of date."));
  }
  fetching = false;
}

async function fetchAgain() {
  const reply = await fetch(location.href, { signal: AbortSignal.timeout(backgroundMilliseconds) });
  if (reply.redirected) return "You are signed out. Reload the page to sign in.";
  if (!reply.ok) throw new Error(reply.statusText);
  const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
  showCount(Number(fresh.getElementById("count").dataset.count));
  patch(fresh);
  return "";
}

// A browser has six connections for a site, so a tab that is not seen holds no stream.
function listen() {
  stream?.close();
  clearTimeout(timer);
  const later = (milliseconds) => (timer = setTimeout(() => (refresh(), listen()), milliseconds));
  if (document.hidden) return later(backgroundMilliseconds);
  stream = new EventSource(events);
  stream.onmessage = ({ data }) => {
    const { pending, stale } = JSON.parse(data);
    showCount(pending);
    if (stale) refresh();
  };
  stream.onerror = () => (stream.close(), later(retryMilliseconds));
}

adopt(document);
if (events) {
  document.addEventListener("visibilitychange", listen);
  listen();
}
// A sign-in link is spent only once a person is looking at it.
if (!document.hidden && !document.prerendering) document.getElementById("link")?.requestSubmit();
