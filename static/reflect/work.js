// Comforts for worker pages. Every page also works without this file.
"use strict";

const DAY = 24 * 60 * 60 * 1000;
const SAVE_EVERY = 10000;
const LONGEST_PAUSE = 10000;
const DRAFT_PREFIX = "reflect-draft:";

// The page holds each message in the study's language, with {0} and {1} for its numbers.
const filled = (text, ...numbers) => text.replace(/\{(\d)\}/g, (_, index) => numbers[index].toLocaleString(document.documentElement.lang));

// Returns a function that shows the time left, and whether the task can still be submitted.
function showTaskState(clock, banner) {
  let deadline;
  const tick = () => {
    const minutes = Math.ceil((deadline - Date.now()) / 60000);
    clock.textContent = minutes > 0 ? filled(clock.dataset.left, minutes) : clock.dataset.up;
    clock.classList.toggle("low", minutes <= 3);
  };
  setInterval(tick, 1000);
  return ({ secondsLeft, notice = banner.dataset.unknown, action }) => {
    deadline = Date.now() + secondsLeft * 1000;
    tick();
    banner.hidden = !notice;
    if (banner.firstElementChild.textContent !== notice) banner.firstElementChild.textContent = notice;
    banner.querySelectorAll("[data-action]").forEach((each) => (each.hidden = each.dataset.action !== action));
  };
}

function cueEarlierTurns(cue) {
  const scroller = cue.nextElementSibling;
  // The scroller is reversed, so its scrollTop runs from 0 at the last turn to below zero.
  const update = () => {
    cue.hidden = scroller.scrollHeight <= scroller.clientHeight + 1;
    cue.style.visibility = scroller.scrollHeight + scroller.scrollTop > scroller.clientHeight + 8 ? "" : "hidden";
  };
  scroller.addEventListener("scroll", update);
  addEventListener("resize", update);
  cue.hidden = true;
  update();
}

function offerCopy(button) {
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(document.getElementById(button.dataset.copy).textContent);
    button.textContent = button.dataset.copied;
  });
}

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

// Returns a function that tells whether a text is the worker's own: in a box now, or cut or copied from one.
function watchOwnText(form) {
  // It is kept like a draft, so that another tab knows it, and it is cleared away with old drafts.
  const key = `${DRAFT_PREFIX}cut:${form.dataset.draftUrl}`;
  const lastTaken = () => unlessDenied(() => JSON.parse(localStorage.getItem(key)).text);
  const plain = (text) => text.replaceAll("\r\n", "\n").trim();
  const taken = new Set();
  for (const name of ["cut", "copy", "dragstart"]) {
    form.addEventListener(name, ({ target: box }) => {
      if (!box.dataset?.limit) return;
      const text = plain(box.value.slice(box.selectionStart, box.selectionEnd));
      taken.add(text);
      unlessDenied(() => localStorage.setItem(key, JSON.stringify({ at: Date.now(), text })));
    });
  }
  const boxes = [...form.querySelectorAll("textarea[data-limit]")];
  return (text) => [...taken, lastTaken()].includes(plain(text)) || boxes.some((box) => box.value.includes(plain(text)));
}

// Notes the length of the largest paste from elsewhere, never its text.
function watchPastes(form, isOwn) {
  const onInsert = (event) => {
    const text = (event.clipboardData ?? event.dataTransfer).getData("text");
    if (!event.target.dataset.limit || isOwn(text)) return;
    if ("blockPaste" in form.dataset) {
      event.preventDefault();
      event.target.setCustomValidity(form.dataset.blockPaste);
      event.target.reportValidity();
      event.target.setCustomValidity("");
      return;
    }
    form.elements.pasted.value = Math.max(text.length, Number(form.elements.pasted.value));
  };
  form.addEventListener("paste", onInsert);
  form.addEventListener("drop", onInsert);
}

// Counts how each box gets its text. It reads no keys, because phone keyboards, IMEs and dictation send none:
// text is typed if the browser announced it as the person's own input, and scripted if it just appeared.
function countWriting(form, isOwn) {
  const boxes = [...form.querySelectorAll("textarea[data-limit]")];
  const report = form.elements.writing;
  const lengths = new Map();
  let announced, lastBox, lastAt;

  const add = (box, name, amount) => {
    if (!(amount > 0)) return;
    const counts = JSON.parse(report.value || "{}");
    (counts[box.name] ??= {})[name] = (counts[box.name][name] ?? 0) + amount;
    report.value = JSON.stringify(counts);
  };
  const growthOf = (box) => {
    const growth = box.value.length - lengths.get(box);
    lengths.set(box, box.value.length);
    return growth;
  };
  // A draft that comes back was counted when it was written. A browser restores boxes before pageshow.
  const takeAsGiven = () => boxes.forEach((box) => lengths.set(box, box.value.length));
  const noteUnannounced = () => boxes.forEach((box) => add(box, "scripted", growthOf(box)));
  addEventListener("pageshow", () => setTimeout(takeAsGiven));
  form.addEventListener("restored", takeAsGiven);
  form.addEventListener("submit", noteUnannounced, true);

  form.addEventListener("beforeinput", (event) => {
    if (!event.isTrusted || !boxes.includes(event.target)) return;
    noteUnannounced();
    const way = { insertFromPaste: "pasted", insertFromDrop: "dropped" }[event.inputType];
    const replaced = event.target.selectionEnd - event.target.selectionStart;
    announced = way && !(event.data && isOwn(event.data)) ? { way, replaced } : { way: "typed", replaced: 0 };
  });
  form.addEventListener("input", ({ target: box, inputType, isTrusted, timeStamp }) => {
    if (!boxes.includes(box)) return;
    // Undo, and a correction by the spelling checker, may come unannounced.
    const isEdit = isTrusted && /^history|Replacement|Composition/.test(inputType);
    const { way, replaced } = announced ?? { way: isEdit ? "typed" : "scripted", replaced: 0 };
    announced = null;
    add(box, way, growthOf(box) + replaced);
    if (inputType?.startsWith("delete")) add(box, "corrections", 1);
    if (box === lastBox && timeStamp - lastAt < LONGEST_PAUSE) add(box, "seconds", Math.floor(timeStamp / 1000) - Math.floor(lastAt / 1000));
    [lastBox, lastAt] = [box, timeStamp];
  }, true);
  addEventListener("blur", () => add(boxes.find((box) => box === document.activeElement) ?? lastBox ?? boxes[0], "left", boxes.length && 1));
}

function showLength(box) {
  const length = [...box.value].length;
  const limit = Number(box.dataset.limit ?? box.dataset.longest);
  let note = box.parentElement.querySelector(".length");
  if (!note) {
    note = Object.assign(document.createElement("p"), { className: "hint length" });
    box.after(note);
  }
  note.hidden = length < limit * 0.8;
  note.textContent = filled(box.form.dataset.length, length, limit);
}

function isChosen(group) {
  const values = [...group.querySelectorAll("select, [type=text]")].map(({ value }) => value.trim());
  return values.length ? values.every(Boolean) && new Set(values).size === values.length : Boolean(group.querySelector(":checked"));
}

function isAnswered(question) {
  const shownBoxes = [...question.querySelectorAll("textarea:not([data-optional])")].filter((box) => box.offsetParent);
  return shownBoxes.every((box) => box.value.trim()) && [...question.querySelectorAll(".choices")].every(isChosen);
}

function trackAnswers(form) {
  const questions = [...form.querySelectorAll("[data-question]")];
  const update = () => {
    const answered = questions.filter((each) =>
      each.classList.toggle("answered", isAnswered(each) && !each.querySelector(".errorlist")),
    );
    const state = form.querySelector("[data-form-state]");
    state.textContent = filled(state.dataset.formState, answered.length, questions.length);
    form.querySelectorAll("[data-limit], [data-longest]").forEach(showLength);
  };
  form.addEventListener("input", ({ target }) => {
    target.removeAttribute("aria-invalid");
    target.closest(".field, .choices").querySelector(".errorlist")?.remove();
    update();
  });
  form.addEventListener("refill", update);
  update();
}

// A number chooses that answer to the current question, and moves to the next.
function labelByKeys(hint) {
  const form = hint.closest("form");
  const groups = [...form.querySelectorAll(".choices, [data-question] .field")];
  const goTo = (group) => {
    (group?.querySelector("[type=radio]:checked") ?? group?.querySelector("input:not([type=hidden]), select, textarea") ?? form.querySelector(".primary"))?.focus({ preventScroll: true });
    document.activeElement.scrollIntoView({ block: "center" });
  };
  for (const group of groups) {
    const inputs = [...group.querySelectorAll("[type=radio], [type=checkbox]")];
    // A scale's point is chosen by its own digit. 0 stands for 10, unless the scale has a 0.
    const numbers = inputs.map(({ value }, index) => (group.matches(".scale") ? Number(value) : index + 1));
    numbers.forEach((number, index) => {
      if (number >= 0 && number <= (numbers.includes(0) ? 9 : 10)) inputs[index].parentElement.dataset.key = number % 10;
    });
  }
  hint.hidden = false;
  document.addEventListener("keydown", (event) => {
    if (event.target.matches("textarea, select, [type=text]") || event.ctrlKey || event.metaKey || event.altKey) return;
    const focused = event.target.closest(".choices");
    const group = focused ?? groups.find((each) => each.matches(".choices") && !isChosen(each));
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    // The key's place counts, since other keyboards type other signs there.
    const option = group?.querySelector(`[data-key="${event.code.match(/^(?:Digit|Numpad)(\d)$/)?.[1]}"] input`);
    if (option && !event.repeat) {
      option.click();
      if (option.type === "checkbox") option.focus();
      else goTo(groups[groups.indexOf(group) + 1]);
    } else if (step && focused) {
      goTo(groups[Math.max(0, groups.indexOf(group) + step)]);
    } else return;
    event.preventDefault();
  });
}

// "None of these" and the other ticks rule each other out.
function keepNoneApart(group) {
  group.addEventListener("input", ({ target }) => {
    for (const each of target.checked ? group.querySelectorAll(":checked") : []) {
      if ((each.value === "none") !== (target.value === "none")) each.checked = false;
    }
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

document.querySelectorAll("form.questionnaire").forEach(keepInTab);
document.querySelectorAll(".ticks").forEach(keepNoneApart);
document.querySelectorAll("[data-keys]").forEach(labelByKeys);
document.querySelectorAll("[data-earlier]").forEach(cueEarlierTurns);
document.querySelectorAll("[data-copy]").forEach(offerCopy);
document.querySelector("[data-hand-back]")?.submit();
for (const form of document.querySelectorAll("[data-draft-url]")) {
  const showState = showTaskState(document.querySelector(".clock"), form.querySelector("[data-task-state]"));
  const isOwn = watchOwnText(form);
  submitSafely(form, keepDraft(form, showState));
  watchPastes(form, isOwn);
  countWriting(form, isOwn);
  trackAnswers(form);
}
for (const form of document.querySelectorAll("[data-trial]")) {
  watchPastes(form, watchOwnText(form));
  trackAnswers(form);
}
