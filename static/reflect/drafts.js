// Keeps what a worker has typed: in the browser, on the server, and through a submission.
"use strict";

const DAY = 24 * 60 * 60 * 1000;
const SAVE_EVERY = 10000;
const DRAFT_PREFIX = "reflect-draft:";

// A frame or a privacy setting may deny the browser's storage.
function unlessDenied(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

// Holds the boxes whose text the server doesn't have yet. Without localStorage, the history entry still
// outlives a reload.
function unsentStore(key) {
  const withStorage = (action) => unlessDenied(() => action(localStorage));
  withStorage((storage) => {
    for (const name of Object.keys(storage).filter((each) => each.startsWith(DRAFT_PREFIX))) {
      if (JSON.parse(storage[name]).at < Date.now() - 7 * DAY) storage.removeItem(name);
    }
  });
  const read = () => (withStorage((storage) => JSON.parse(storage.getItem(key))) ?? history.state?.draft)?.boxes ?? {};
  const write = (boxes) => {
    const draft = Object.keys(boxes).length ? { at: Date.now(), boxes } : null;
    const stored = withStorage((storage) => (draft ? storage.setItem(key, JSON.stringify(draft)) : storage.removeItem(key)));
    if (stored === null) history.replaceState({ draft }, "");
  };
  return {
    read,
    add: (boxes) => write({ ...read(), ...boxes }),
    dropUpTo: (times) => write(Object.fromEntries(Object.entries(read()).filter(([name, { at }]) => !(at <= times[name])))),
  };
}

const isTick = ({ type }) => type === "radio" || type === "checkbox";

// A question's ticks, or its menus of places, share a name. They are kept as one text, joined as the server does it.
function textIn(inputs, { atOpening = false } = {}) {
  if (inputs.some(isTick)) {
    return inputs.filter((each) => (atOpening ? each.defaultChecked : each.checked)).map(({ value }) => value).join("|");
  }
  const values = inputs.map((each) => (atOpening ? (each.defaultValue ?? each.querySelector("[selected]")?.value) : each.value));
  return values.some(Boolean) ? values.join("|") : "";
}

function putIn(inputs, text) {
  const parts = text.split("|");
  inputs.forEach((each, index) => {
    if (each.type === "radio") each.checked = text !== "" && each.value === text;
    else if (each.type === "checkbox") each.checked = parts.includes(each.value);
    else if (each.options) each.value = parts[index] ?? "";
    else if (inputs.length === 1) each.value = text;
  });
}

// Each box keeps the text that was typed last, here or on another device. Returns a function that saves.
function keepDraft(form, showState) {
  const url = form.dataset.draftUrl;
  const store = unsentStore(DRAFT_PREFIX + url);
  const inputs = [...form.querySelectorAll("textarea, input, select")];
  const names = [...new Set(inputs.map(({ name }) => name))].filter((name) => !["opened_with", "changed_at"].includes(name));
  const named = Object.fromEntries(names.map((name) => [name, inputs.filter((each) => each.name === name)]));
  const opening = JSON.parse(form.dataset.state);
  const textOf = (name) => textIn(named[name]);
  const shown = Object.fromEntries(names.map((name) => [name, textIn(named[name], { atOpening: true })]));
  const shownAt = { ...opening.changedAt };
  let unsaved = {}; // The boxes whose text the server lacks, each with when it was changed.
  let clockOffset, saveTimer, stateTimer;

  const differing = () => names.filter((name) => textOf(name) !== shown[name]);

  // Times are on the server's clock. A change is always later than the text that it replaced.
  function noteChanges() {
    const changes = differing().map((name) => {
      shown[name] = textOf(name);
      unsaved[name] = shownAt[name] = Math.max(Date.now() + clockOffset, (shownAt[name] ?? 0) + 1);
      return [name, { text: shown[name], at: shownAt[name] }];
    });
    if (changes.length) store.add(Object.fromEntries(changes));
    form.elements.changed_at.value = JSON.stringify(unsaved);
  }

  function adopt(name, text, at) {
    if (!names.includes(name) || at < (shownAt[name] ?? 0)) return false;
    if (textOf(name) !== text) putIn(named[name], text);
    [shown[name], shownAt[name]] = [textOf(name), at];
    return true;
  }

  function adoptAll({ draft, changedAt }) {
    for (const name of draft ? Object.keys(changedAt) : []) adopt(name, draft[name] ?? "", changedAt[name]);
    for (const [name, { text, at }] of Object.entries(store.read())) {
      if (adopt(name, text, at)) unsaved[name] = at;
    }
    form.dispatchEvent(new Event("refill"));
    form.dispatchEvent(new Event("restored"));
  }

  function noteState(state) {
    clockOffset = state.now - Date.now();
    store.dropUpTo(state.changedAt);
    unsaved = Object.fromEntries(Object.entries(unsaved).filter(([name, at]) => !(at <= state.changedAt[name])));
    showState(state);
    clearTimeout(stateTimer);
    if (state.seconds) stateTimer = setTimeout(recheck, (state.seconds + 1) * 1000);
  }

  // What the page says about time and pay has run out, so it must not stand if the server can't be asked.
  async function recheck() {
    if (!(await sync())) return;
    showState({ secondsLeft: 0 });
    stateTimer = setTimeout(recheck, SAVE_EVERY);
  }

  function body() {
    noteChanges();
    return new URLSearchParams([...new FormData(form), ["autosave", 1]]);
  }

  // Saves, and takes in what was typed elsewhere. Resolves to what went wrong, if anything.
  async function sync({ mayRefill = true } = {}) {
    clearTimeout(saveTimer);
    saveTimer = null;
    const gaveUp = new Promise((resolve) => setTimeout(resolve, 20000));
    const request = fetch(url, { method: "POST", body: body() });
    const sent = { ...unsaved };
    const response = await Promise.race([request.catch(() => null), gaveUp]);
    if (response?.status === 413) return "too-long";
    if (!response || response.status >= 500) return "offline";
    if (!response.ok) return null;
    const state = await response.json();
    noteChanges();
    // The server stores no time that lies ahead of its clock, so what it has taken may bear an earlier one.
    for (const name of Object.keys(sent).filter((each) => unsaved[each] === sent[each])) delete unsaved[name];
    store.dropUpTo(sent);
    noteState(state);
    if (mayRefill) adoptAll(state);
    return null;
  }

  // Makes a reload fetch the page, where it would post the refused answers again.
  if ("posted" in form.dataset) history.replaceState(history.state, "", location.href);

  // After Back or a reload, the browser refills the boxes with text that was typed before, and not now.
  const isRevisit = ["back_forward", "reload"].includes(performance.getEntriesByType("navigation")[0]?.type);
  const takeAsGiven = () => differing().forEach((name) => (shown[name] = textOf(name)));
  noteState(opening);
  if (isRevisit) takeAsGiven();
  noteChanges();
  adoptAll(opening);
  addEventListener("pageshow", ({ persisted }) => setTimeout(() => {
    if (isRevisit) takeAsGiven();
    adoptAll({});
    if (persisted || isRevisit || Object.keys(unsaved).length) sync();
  }));

  form.addEventListener("input", () => {
    noteChanges();
    saveTimer ??= setTimeout(sync, SAVE_EVERY);
  });
  const saveOnLeaving = () => {
    const text = body();
    if (Object.keys(unsaved).length) navigator.sendBeacon(url, text);
  };
  addEventListener("pagehide", saveOnLeaving);
  addEventListener("online", () => sync());
  document.addEventListener("visibilitychange", () => (document.hidden ? saveOnLeaving() : sync()));
  // A worker submits what they see, so nothing is refilled between their click and the post.
  return () => sync({ mayRefill: false });
}

// Saving first proves that the server is there, so a lost connection never replaces the page.
function submitSafely(form, save) {
  const state = form.querySelector("[data-form-state]");
  let isChecked = false;
  const setBusy = (busy) => {
    if (busy) form.setAttribute("aria-busy", "true");
    else form.removeAttribute("aria-busy");
    if (busy) state.textContent = state.dataset.busy;
    else form.dispatchEvent(new Event("refill"));
  };
  form.addEventListener("submit", async (event) => {
    if (isChecked || !event.submitter) return;
    event.preventDefault();
    if (form.hasAttribute("aria-busy")) return;
    setBusy(true);
    const problem = await save().catch(() => null); // A fault in this script must not hold up the form.
    form.querySelector("[data-offline]").hidden = problem !== "offline";
    form.querySelector("[data-too-long]").hidden = problem !== "too-long";
    if (problem) return setBusy(false);
    // A form ignores a submission while its last submit event is still being handled.
    setTimeout(() => {
      isChecked = true;
      event.submitter.click();
      isChecked = false;
    });
    setTimeout(setBusy, 20000, false); // The worker may have stopped the page from loading.
  });
  addEventListener("pageshow", () => setBusy(false));
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.querySelector(".primary").click();
  });
}

// A questionnaire's answers are personal, so only this tab's history entry keeps them, to outlive a reload.
function keepInTab(form) {
  const inputs = [...form.querySelectorAll("textarea, input:not([type=hidden]), select")];
  const named = (name) => inputs.filter((each) => each.name === name);
  const keep = () => history.replaceState({ answers: inputs.map(({ name }) => [name, textIn(named(name))]) }, "", location.href);
  const restore = () => history.state?.answers?.forEach(([name, text]) => putIn(named(name), text));
  if (form.querySelector(".errorlist")) keep();
  restore();
  addEventListener("pageshow", () => setTimeout(restore));
  form.addEventListener("input", keep);
}
