// Fetches the page again while it is live, and keeps what the reader has opened, focused or scrolled.
const PAUSE_MS = 2000;
const live = /** @type {HTMLElement} */ (document.getElementById("live"));
const main = /** @type {HTMLElement} */ (document.getElementById("main"));
let shown = main.innerHTML;

/** @returns {boolean} */
function isBusy() {
  const paused = !live.querySelector(":checked");
  const selecting = document.getSelection()?.isCollapsed === false;
  return document.hidden || paused || selecting || main.querySelector("form:focus-within") !== null;
}

/** @param {HTMLElement} fresh */
function show(fresh) {
  const stops = "a, summary, [tabindex]";
  const focused = [...main.querySelectorAll(stops)].findIndex((it) => it.matches(":focus"));
  const open = [...main.querySelectorAll("details")].map((it) => it.open);
  const scrolled = [...main.querySelectorAll(".scroll")].map((it) => [it.scrollLeft, it.scrollTop]);
  shown = fresh.innerHTML;
  main.replaceChildren(...fresh.childNodes);
  main.querySelectorAll("details").forEach((it, at) => (it.open = open[at] ?? it.open));
  main.querySelectorAll(".scroll").forEach((it, at) => it.scrollTo(...(scrolled[at] ?? [0, 0])));
  /** @type {HTMLElement} */ (main.querySelectorAll(stops)[focused])?.focus({ preventScroll: true });
}

/** @returns {Promise<void>} */
async function update() {
  const text = isBusy() ? "" : await fetch(location.href).then((it) => it.text()).catch(() => null);
  live.classList.toggle("lost", text === null);
  const page = new DOMParser().parseFromString(text ?? "", "text/html");
  const fresh = page.getElementById("main");
  if (fresh && !isBusy()) {
    if (fresh.innerHTML !== shown) show(fresh);
    document.title = page.title;
    if (!page.getElementById("live")) return live.remove();
  }
  setTimeout(update, PAUSE_MS);
}

setTimeout(update, PAUSE_MS / 4);
