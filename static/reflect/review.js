// Review at speed: a key for each decision, the next item fetched ahead, and undo. Pages also work without it.
"use strict";

const HEADERS = { "X-Requested-With": "review.js" };
const outcomeText = document.querySelector("[data-outcome]");
const undoButton = document.querySelector("[data-undo]");
const decided = []; // Addresses of the items decided on this page, for undo.
let ahead = null;
let saving = Promise.resolve();
let unsaved = 0;
let failed = 0;

const current = () => document.querySelector("[data-review]");

async function itemIn(response) {
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  return { element: page.querySelector("[data-review]"), url: response.url };
}

function fetchAhead() {
  const loading = (ahead = { item: null });
  if (!current().querySelector("form")) return;
  fetch(current().dataset.next, { headers: HEADERS })
    .then(itemIn)
    .then((item) => (loading.item = item.element && item))
    .catch(() => {}); // The decision is then posted in the ordinary way.
}

function show({ element, url }) {
  current().replaceWith(element);
  document.querySelector(".messagelist")?.remove();
  history.replaceState(null, "", url);
  element.focus({ preventScroll: true });
  scrollTo(0, 0);
}

// Posts in the background. Whatever goes wrong brings that item back, so no decision is silently lost.
async function save(url, body, shown) {
  const response = await fetch(url, { method: "POST", body, headers: HEADERS }).catch(() => null);
  if (response?.ok && response.headers.get("Content-Type") === "application/json") {
    outcomeText.textContent = (await response.json()).outcome ?? "";
    decided.push({ url, token: body.get("csrfmiddlewaretoken") });
    undoButton.hidden = false;
    return;
  }
  const refused = response?.ok ? await itemIn(response) : null;
  show(refused?.element ? refused : { element: shown, url });
  failed += 1;
  const others = failed > 1 ? ` So far ${failed} were not saved; each of those items is still in the queue.` : "";
  outcomeText.textContent = `That decision was not saved. Please look at this item again.${others}`;
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (!current().contains(form) || !ahead.item || !submitter?.dataset.key || "stays" in submitter.dataset) return;
  event.preventDefault();
  const [body, shown, next] = [new URLSearchParams(new FormData(form, submitter)), current(), ahead.item];
  next.element.dataset.waiting = Math.max(1, shown.dataset.waiting - 1);
  next.element.querySelector("[data-count]").textContent = next.element.dataset.waiting;
  show(next);
  unsaved += 1;
  saving = saving.then(() => save(form.action, body, shown)).finally(() => (unsaved -= 1));
  fetchAhead();
});

undoButton.addEventListener("click", async () => {
  await saving;
  const last = decided.pop();
  if (!last) return;
  undoButton.hidden = !decided.length;
  const body = new URLSearchParams({ decision: "undo", csrfmiddlewaretoken: last.token });
  const response = await fetch(last.url, { method: "POST", body });
  const following = { element: current(), url: location.href };
  const item = await itemIn(response);
  if (!item.element) return location.assign(last.url);
  show(item);
  ahead = { item: following };
  outcomeText.textContent = response.redirected ? "Undone." : "";
});

document.addEventListener("keydown", (event) => {
  if (event.target.matches("input, select, textarea")) {
    if (event.key === "Escape" || (event.key === "Enter" && event.target.name === "reason")) current().focus();
    return;
  }
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const control = document.querySelector(`[data-key="${CSS.escape(event.key.toLowerCase())}"]:not([hidden])`);
  if (!control) return;
  event.preventDefault();
  control.click();
});

addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
document.documentElement.classList.add("has-keys");
fetchAhead();
