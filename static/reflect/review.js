// Review at speed: a key for each decision, the next item fetched ahead, and undo. Pages also work without it.
"use strict";

const HEADERS = { "X-Requested-With": "review.js" };
// Nobody reads an item this fast, so a press within it was meant for the item before.
const SECOND_CLICK_MS = 400;
const outcomeText = document.querySelector("[data-outcome]");
const undoButton = document.querySelector("[data-undo]");
const decided = []; // For each decision on this page, the post that undoes it.
const unsaved = new Set(); // The ids of the items whose decisions are on their way.
let ahead = null;
let saving = Promise.resolve();
let isBusy = false;
let shownAt = -Infinity;

const current = () => document.querySelector("[data-review]");
const say = (text) => (outcomeText.textContent = text);

// Resolves to the item on the page that came back, or to what the server said, or to `offline`.
async function ask(url, body) {
  try {
    const response = await fetch(url, { method: body ? "POST" : "GET", body, headers: HEADERS });
    if (response.headers.get("Content-Type") === "application/json") return { ...(await response.json()), ok: response.ok };
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const element = page.querySelector("[data-review]");
    const problem = page.querySelector(".messagelist .error, .errornote")?.textContent;
    return element ? { element, problem, url: response.url } : { offline: true };
  } catch {
    return { offline: true };
  }
}

function fetchAhead() {
  const keep = [current().dataset.review, ...unsaved].map((id) => ["keep", id]);
  ahead = ask(`${current().dataset.next}?${new URLSearchParams(keep)}`);
}

function show({ element, url }) {
  current().replaceWith(element);
  document.querySelector(".messagelist")?.remove();
  history.replaceState(null, "", url);
  element.focus({ preventScroll: true });
  scrollTo(0, 0);
  shownAt = performance.now();
}

function showEnd(note) {
  const element = current().cloneNode();
  element.dataset.review = "";
  const link = Object.assign(document.createElement("a"), { href: element.dataset.next, textContent: "Look again" });
  const line = Object.assign(document.createElement("p"), { className: "panel", textContent: `${note} ` });
  line.append(link);
  element.append(line);
  show({ element, url: location.href });
}

async function showAgain(url) {
  const item = await ask(url);
  if (item.element) show(item);
  return item;
}

// Resolves to whether it was saved. Whatever goes wrong brings the item back, so nothing is silently lost.
async function save(shown, url, body, undoWith) {
  const answer = await ask(url, body);
  if (answer.ok && undoWith) {
    const undo = { decision: undoWith, as_of: answer.as_of, csrfmiddlewaretoken: body.get("csrfmiddlewaretoken") };
    decided.push({ url, body: new URLSearchParams(undo) });
    undoButton.hidden = false;
  }
  if (answer.outcome) {
    say(answer.outcome);
    return answer.ok;
  }
  show(answer.element ? answer : { element: shown, url });
  say(`That decision was not saved. ${answer.problem ?? "The server can't be reached; please try again."}`);
  fetchAhead();
  return false;
}

async function decide(form, button) {
  const [shown, url, body] = [current(), form.action, new URLSearchParams(new FormData(form))];
  const id = shown.dataset.review;
  body.set(button.name, button.value);
  if (!button.dataset.key || "stays" in button.dataset) {
    await saving;
    if (await save(shown, url, body, button.dataset.undoWith)) await showAgain(url);
    return;
  }
  let next = await ahead;
  if (!next.element) {
    await saving;
    if (!(await save(shown, url, body, "undo"))) return;
    next = await ask(shown.dataset.next);
    if (!next.element) return showEnd(next.outcome ?? "The next item can't be fetched.");
  } else {
    unsaved.add(id);
    saving = saving.then(() => save(shown, url, body, "undo")).finally(() => unsaved.delete(id));
    next.element.dataset.waiting = Math.max(1, shown.dataset.waiting - 1);
    next.element.querySelectorAll("[data-count]").forEach((count) => (count.textContent = next.element.dataset.waiting));
  }
  show(next);
  fetchAhead();
}

async function skip() {
  const next = await ahead;
  if (next.element) show(next);
  else say(next.outcome ?? "The server can't be reached.");
  fetchAhead();
}

async function undo() {
  await saving;
  const last = decided[decided.length - 1];
  if (!last) return;
  const answer = await ask(last.url, last.body);
  if (answer.offline) return say("That was not undone, because the server can't be reached. Please try again.");
  decided.pop();
  undoButton.hidden = !decided.length;
  const left = { element: current(), url: location.href };
  if (answer.element) show(answer);
  const isOutOfView = answer.ok && !(await showAgain(last.url)).element;
  if (isOutOfView) say("Undone, but that item can't be fetched. This page still shows what it showed before.");
  else say(answer.outcome ?? `That was not undone. ${answer.problem ?? ""}`);
  // The next decision on this item is newer than any earlier one that waits to be undone.
  for (const earlier of decided) if (answer.ok && earlier.url === last.url) earlier.body.set("as_of", answer.as_of);
  if (left.element.dataset.review && left.url !== location.href) ahead = Promise.resolve(left);
  else fetchAhead();
}

// One action at a time, so that a second press can't land on an item that nobody has seen.
async function act(action) {
  if (isBusy) return;
  isBusy = true;
  await action().finally(() => (isBusy = false));
}

document.addEventListener("click", (event) => {
  if (!event.target.closest("[data-review] :is(button, [data-skip]), [data-undo]")) return;
  if (event.detail > 1 || (event.detail && performance.now() - shownAt < SECOND_CLICK_MS)) return event.preventDefault();
  if (event.target.matches("[data-skip], [data-undo]")) {
    event.preventDefault();
    act(event.target === undoButton ? undo : skip);
  }
});

document.addEventListener("submit", (event) => {
  if (!current().contains(event.target) || !event.submitter) return;
  event.preventDefault();
  act(() => decide(event.target, event.submitter));
});

document.addEventListener("keydown", (event) => {
  if (event.target.matches("input, select, textarea")) {
    if (event.key === "Enter" && event.target.name === "feedback") current().querySelector("[value=feedback]").click();
    if (event.key === "Escape" || (event.key === "Enter" && event.target.name === "reason")) current().focus();
    return;
  }
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const control = document.querySelector(`[data-key="${CSS.escape(event.key.toLowerCase())}"]:not([hidden])`);
  if (!control) return;
  event.preventDefault();
  control.click();
});

addEventListener("beforeunload", (event) => unsaved.size && event.preventDefault());
document.documentElement.classList.add("has-keys");
if (current().querySelector("form, [data-skip]")) fetchAhead();
