// Review at speed: a key for each decision, the next item fetched ahead, and undo. Pages also work without it.
"use strict";

const HEADERS = { "X-Requested-With": "review.js" };
// Nobody reads an item this fast, so a press within it was meant for the item before.
const SECOND_PRESS_MS = 400;
const BOXES = ["reason", "feedback", "about"];
// These say which study a page is about. A queue for all studies passes from one to another.
const STUDY_FRAME = [".study-name", "nav.tabs"];
const statusLine = document.querySelector(".review-status");
const outcomeText = document.querySelector("[data-outcome]");
const undoButton = document.querySelector("[data-undo]");
const decided = []; // For each decision on this page, the post that undoes it.
const unsaved = new Set(); // The ids of the items whose decisions are on their way.
let ahead = null;
let saving = Promise.resolve();
let isBusy = false;
let shownAt = -Infinity;
let undoneAt = -Infinity;

const current = () => document.querySelector("[data-review]");
const link = (href, textContent) => Object.assign(document.createElement("a"), { href, textContent });
const say = (...parts) => outcomeText.replaceChildren(...parts);

// What is typed on an item is kept in the tab until it is saved, so that it outlasts an undo, a reload or a login.
const typedKey = (url, name) => `review ${new URL(url).pathname} ${name}`;

function restoreTyped() {
  for (const name of BOXES) {
    const [box, typed] = [current().querySelector(`[name=${name}]`), sessionStorage.getItem(typedKey(location.href, name))];
    if (box && typed !== null) box.value = typed;
  }
}

// Resolves to the item on the page that came back, or to what the server said, or to a `failure` in words.
async function ask(url, body) {
  let response, text;
  try {
    response = await fetch(url, { method: body ? "POST" : "GET", body, headers: HEADERS });
    text = await response.text();
  } catch {
    return { failure: "The server can't be reached; please try again." };
  }
  if (response.headers.get("Content-Type") === "application/json") return { ...JSON.parse(text), ok: response.ok };
  const page = new DOMParser().parseFromString(text, "text/html");
  const element = page.querySelector("[data-review]");
  const frame = STUDY_FRAME.map((part) => page.querySelector(part));
  if (element) return { element, frame, url: response.url, problem: page.querySelector(".messagelist .error, .errornote")?.textContent };
  // The item's own address asks for the login, and leads back to the item.
  if (page.querySelector("#login-form")) return { failure: "Your login has ended.", remedy: "Log in again" };
  if (response.status === 403) return { failure: "Your login or your rights have changed.", remedy: "Reload the page" };
  return { failure: `The server answered with error ${response.status}; please try again.` };
}

function sayWhy(opening, { failure, problem, outcome, remedy }) {
  say(`${opening} ${failure ?? problem ?? outcome ?? ""} `, remedy ? link(location.href, remedy) : "");
  scrollToTheTop();
}

function fetchAhead() {
  const keep = [current().dataset.review, ...unsaved].map((id) => ["keep", id]);
  ahead = ask(`${current().dataset.next}?${new URLSearchParams(keep)}`);
}

// A reviewer who has scrolled past the page's head needn't do so again for each item.
const scrollToTheTop = () => scrollBy(0, Math.min(0, statusLine.getBoundingClientRect().top));
const inView = () => ({ element: current(), frame: STUDY_FRAME.map((part) => document.querySelector(part)), url: location.href });

function show({ element, frame = [], url }) {
  current().replaceWith(element);
  frame.forEach((part, index) => part && document.querySelector(STUDY_FRAME[index])?.replaceWith(part));
  document.querySelector(".messagelist")?.remove();
  history.replaceState(null, "", url);
  restoreTyped();
  element.focus({ preventScroll: true });
  scrollToTheTop();
  shownAt = performance.now();
}

function showEnd({ outcome, go_on, failure, remedy }) {
  const element = current().cloneNode();
  element.dataset.review = "";
  const line = Object.assign(document.createElement("p"), { className: "panel" });
  const address = go_on ?? element.dataset.next;
  line.append(`${outcome ?? failure} `, link(address, remedy ?? (address === element.dataset.next ? "Look again" : "Go on to them")));
  element.append(line);
  show({ element, url: location.href });
}

async function showAgain(url) {
  const item = await ask(url);
  if (item.element) show(item);
  return item;
}

// Resolves to whether it was saved. Whatever goes wrong brings the item back, so nothing is silently lost.
async function save(shown, url, body) {
  const answer = await ask(url, body);
  if (answer.ok && answer.undo_with) {
    const isDecision = answer.undo_with === "undo";
    const undo = new URLSearchParams({ decision: answer.undo_with, csrfmiddlewaretoken: body.get("csrfmiddlewaretoken") });
    if (isDecision) stamp(undo, answer);
    decided.push({ url, body: undo, feedback: body.get("feedback") });
    undoButton.hidden = false;
    for (const name of isDecision ? BOXES : ["feedback"]) sessionStorage.removeItem(typedKey(url, name));
  }
  if (answer.outcome) {
    if (answer.ok && body.get("decision") === "undo") forgetUndone(url, answer);
    say(answer.outcome);
    return answer.ok;
  }
  show(answer.element ? answer : shown);
  sayWhy("That was not saved.", answer);
  fetchAhead();
  return false;
}

// Makes an undo apply only to the state that the server's answer left.
function stamp(undo, { as_of, seen }) {
  undo.set("as_of", as_of);
  undo.set("seen", seen);
}

// Drops an item's latest decision from the list. Its undo is newer than the earlier ones, which may now follow.
function forgetUndone(url, answer) {
  const own = decided.filter((each) => each.url === url && each.body.has("as_of"));
  if (own.length) decided.splice(decided.indexOf(own.pop()), 1);
  for (const earlier of own) stamp(earlier.body, answer);
  undoButton.hidden = !decided.length;
}

async function decide(form, button) {
  const [shown, url, body] = [inView(), form.action, new URLSearchParams(new FormData(form))];
  const { review: id, worker, waiting, next: queue } = shown.element.dataset;
  const hasFeedback = Boolean(body.get("feedback")?.trim());
  body.set(button.name, button.value);
  if (button.value === "skip") {
    if (!hasFeedback || (await saving.then(() => save(shown, url, body)))) await skip(hasFeedback);
    return;
  }
  if (!button.dataset.key || "stays" in button.dataset) {
    await saving;
    if (await save(shown, url, body)) await showAgain(url);
    return;
  }
  let next = await ahead;
  // A drop or feedback changes what the worker's other items say, so the one fetched ahead won't do.
  const isOutdated = next.element?.dataset.worker === worker && (hasFeedback || button.matches(".danger"));
  if (!next.element || isOutdated) {
    await saving;
    if (!(await save(shown, url, body))) return;
    next = await ask(next.url ?? queue);
    if (!next.element) return showEnd(next);
  } else {
    unsaved.add(id);
    saving = saving.then(() => save(shown, url, body)).finally(() => unsaved.delete(id));
    next.element.dataset.waiting = Math.max(1, waiting - 1);
    next.element.querySelectorAll("[data-count]").forEach((count) => (count.textContent = next.element.dataset.waiting));
  }
  show(next);
  fetchAhead();
}

async function skip(sentFeedback = false) {
  if (!(await ahead).element) fetchAhead();
  let next = await ahead;
  if (next.element && sentFeedback) next = await ask(next.url);
  if (next.element) show(next);
  else if (sentFeedback) showEnd(next);
  else sayWhy("", next);
  fetchAhead();
}

async function undo() {
  await saving;
  const last = decided.at(-1);
  if (!last) return;
  const answer = await ask(last.url, last.body);
  if (answer.failure) return sayWhy("That was not undone.", answer);
  if (answer.ok && last.body.has("as_of")) forgetUndone(last.url, answer);
  else decided.pop();
  undoButton.hidden = !decided.length;
  const left = inView();
  if (answer.element) show(answer);
  const isInView = answer.ok && (await showAgain(last.url)).element;
  undoneAt = performance.now();
  if (!answer.ok) sayWhy("That was not undone.", answer);
  else say(isInView ? answer.outcome : `${answer.outcome} That item can't be fetched, so this page shows what it showed before.`);
  // Feedback is shown for copying. Back in its box, it would go out again with the next decision.
  const takenBack = isInView && last.feedback && current().querySelector("[data-taken-back]");
  if (takenBack) Object.assign(takenBack, { hidden: false }).querySelector("span").textContent = last.feedback;
  const isStillGood = left.element.dataset.review && left.element.dataset.worker !== current().dataset.worker;
  if (isStillGood) ahead = Promise.resolve(left);
  else if (left.element.dataset.review && left.url !== location.href) ahead = ask(left.url);
  else fetchAhead();
}

// One action at a time, so that a second press can't land on an item that nobody has seen.
async function act(action) {
  if (isBusy) return;
  isBusy = true;
  await action().finally(() => (isBusy = false));
}

// Undo may follow a decision at once, as when a finger slips. Only another undo makes it wait.
const isSecondPress = (event, control) => event.timeStamp - (control === undoButton ? undoneAt : shownAt) < SECOND_PRESS_MS;

document.addEventListener("click", (event) => {
  const control = event.target.closest("[data-review] :is(button, [data-skip]), [data-undo]");
  if (!control) return;
  if (event.detail > 1 || (event.detail && isSecondPress(event, control))) return event.preventDefault();
  if (control.matches("a, [data-undo]")) {
    event.preventDefault();
    act(control === undoButton ? undo : skip);
  }
});

document.addEventListener("submit", (event) => {
  if (!current().contains(event.target) || !event.submitter) return;
  event.preventDefault();
  act(() => decide(event.target, event.submitter));
});

document.addEventListener("input", ({ target }) => {
  if (current().contains(target)) sessionStorage.setItem(typedKey(location.href, target.name), target.value);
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
  if (control.matches("label") || !isSecondPress(event, control)) control.click();
});

addEventListener("beforeunload", (event) => unsaved.size && event.preventDefault());
document.documentElement.classList.add("has-keys");
restoreTyped();
if (current().querySelector("form, [data-skip]")) fetchAhead();
