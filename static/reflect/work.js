// Comforts for worker pages. Every page also works without this file.
"use strict";

const DAY = 24 * 60 * 60 * 1000;
// An age is a little stale by the time that it has crossed the network.
const CLOCK_SLACK = 1000;
const LONGEST_PAUSE = 10000;
const DRAFT_PREFIX = "reflect-draft:";

// The page holds each message in the study's language, with {0} and {1} for its numbers.
const filled = (text, ...numbers) => text.replace(/\{(\d)\}/g, (_, index) => numbers[index].toLocaleString(document.documentElement.lang));

// Returns a function that sets the time left.
function runClock(clock) {
  let deadline;
  const tick = () => {
    const minutes = Math.ceil((deadline - Date.now()) / 60000);
    clock.textContent = minutes > 0 ? filled(clock.dataset.left, minutes) : clock.dataset.up;
    clock.classList.toggle("low", minutes <= 3);
    document.querySelector("[data-time-is-up]").hidden = minutes > 0 || !document.querySelector("[data-submitted]").hidden;
  };
  const set = (seconds) => {
    deadline = Date.now() + seconds * 1000;
    tick();
  };
  set(clock.dataset.secondsLeft);
  setInterval(tick, 1000);
  return set;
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

// Holds text that the server doesn't have yet. A frame or a privacy setting may deny localStorage;
// the history entry still outlives a reload.
function unsentStore(key) {
  const withStorage = (action) => {
    try {
      return action(localStorage);
    } catch {
      return null;
    }
  };
  withStorage((storage) => {
    for (const name of Object.keys(storage).filter((each) => each.startsWith(DRAFT_PREFIX))) {
      if (JSON.parse(storage[name]).at < Date.now() - 7 * DAY) storage.removeItem(name);
    }
  });
  return {
    read: () => withStorage((storage) => JSON.parse(storage.getItem(key))) ?? history.state?.draft,
    write(draft) {
      const stored = withStorage((storage) => storage.setItem(key, JSON.stringify(draft)));
      if (stored === null) history.replaceState({ draft }, "");
    },
    clear() {
      withStorage((storage) => storage.removeItem(key));
      if (history.state) history.replaceState(null, "");
    },
  };
}

function fillIn(form, values) {
  for (const field of form.elements) {
    if (field.type === "radio") field.checked = values.get(field.name) === field.value;
    else if (field.name && field.type !== "submit") field.value = values.get(field.name) ?? "";
  }
  form.dispatchEvent(new Event("refill"));
  form.dispatchEvent(new Event("restored"));
}

// Whichever draft was typed last wins, here or on another device. Returns a function that saves this one.
function keepDraft(form, setClock) {
  const url = form.dataset.draftUrl;
  const store = unsentStore(DRAFT_PREFIX + url);
  const typed = () => new URLSearchParams(new FormData(form)).toString();
  const body = (text) => new URLSearchParams(`${text}&autosave=1&age=${Math.max(0, Date.now() - typedAt)}`);
  let typedAt = form.dataset.draftAge ? Date.now() - form.dataset.draftAge : 0;
  let saved = typed();
  let timer = null;

  // Resolves to what went wrong, if anything.
  async function save() {
    clearTimeout(timer);
    timer = null;
    const text = typed();
    const gaveUp = new Promise((resolve) => setTimeout(resolve, 20000));
    const response = await Promise.race([fetch(url, { method: "POST", body: body(text) }).catch(() => null), gaveUp]);
    if (response?.status === 413) return "too-long";
    if (!response || response.status >= 500) return "offline";
    saved = text;
    if (response.ok && typed() === text) store.clear();
    return null;
  }

  // After Back, or a while in the background, the page may show a time and a draft that are long gone.
  async function catchUp() {
    const state = await fetch(url, { cache: "no-store" }).then((response) => response.json()).catch(() => null);
    if (!state) return;
    document.querySelector("[data-submitted]").hidden = !state.submitted;
    setClock(state.secondsLeft);
    const theirs = Date.now() - state.age;
    if (state.submitted || state.age === null || theirs <= typedAt + CLOCK_SLACK) return;
    fillIn(form, new URLSearchParams(state.draft));
    [typedAt, saved] = [theirs, typed()];
    store.clear();
  }

  // Makes a reload fetch the page, where it would post the refused answers again over a newer draft.
  if ("posted" in form.dataset) history.replaceState(history.state, "", location.href);
  const unsent = store.read();
  if (unsent && unsent.at > typedAt - CLOCK_SLACK) {
    fillIn(form, new URLSearchParams(unsent.text));
    typedAt = unsent.at;
  }
  form.addEventListener("input", () => {
    typedAt = Date.now();
    store.write({ text: typed(), at: typedAt });
    timer = timer ?? setTimeout(save, 10000);
  });
  const saveOnLeaving = () => typedAt && typed() !== saved && navigator.sendBeacon(url, body(typed()));
  addEventListener("pagehide", saveOnLeaving);
  document.addEventListener("visibilitychange", () => (document.hidden ? saveOnLeaving() : catchUp()));
  addEventListener("pageshow", (event) => {
    if (event.persisted || performance.getEntriesByType("navigation")[0]?.type === "back_forward") catchUp();
  });
  return save;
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

// Notes the length of the largest paste, never its text.
function watchPastes(form) {
  const onInsert = (event) => {
    if (!event.target.dataset.limit) return;
    if ("blockPaste" in form.dataset) {
      event.preventDefault();
      event.target.setCustomValidity(form.dataset.blockPaste);
      event.target.reportValidity();
      event.target.setCustomValidity("");
      return;
    }
    const { length } = (event.clipboardData ?? event.dataTransfer).getData("text");
    form.elements.pasted.value = Math.max(length, Number(form.elements.pasted.value));
  };
  form.addEventListener("paste", onInsert);
  form.addEventListener("drop", onInsert);
}

// Counts how each box gets its text. It reads no keys, because phone keyboards, IMEs and dictation send none:
// text is typed if the browser announced it as the person's own input, and scripted if it just appeared.
function countWriting(form) {
  const boxes = [...form.querySelectorAll("textarea[data-limit]")];
  const report = form.elements.writing;
  const lengths = new Map();
  let announced, lastBox, lastAt;
  let ownText = "";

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

  for (const name of ["cut", "copy", "dragstart"]) {
    form.addEventListener(name, ({ target }) => (ownText = target.value?.slice(target.selectionStart, target.selectionEnd)));
  }
  form.addEventListener("beforeinput", (event) => {
    if (!event.isTrusted || !boxes.includes(event.target)) return;
    noteUnannounced();
    const way = { insertFromPaste: "pasted", insertFromDrop: "dropped" }[event.inputType];
    const replaced = event.target.selectionEnd - event.target.selectionStart;
    announced = way && event.data !== ownText ? { way, replaced } : { way: "typed", replaced: 0 };
  });
  form.addEventListener("input", ({ target: box, inputType, isTrusted, timeStamp }) => {
    if (!boxes.includes(box)) return;
    // Undo, and a correction by the spelling checker, may come unannounced.
    const isOwn = isTrusted && /^history|Replacement|Composition/.test(inputType);
    const { way, replaced } = announced ?? { way: isOwn ? "typed" : "scripted", replaced: 0 };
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
  const limit = Number(box.dataset.limit);
  let note = box.parentElement.querySelector(".length");
  if (!note) {
    note = Object.assign(document.createElement("p"), { className: "hint length" });
    box.after(note);
  }
  note.hidden = length < limit * 0.8;
  note.textContent = filled(box.form.dataset.length, length, limit);
}

function isAnswered(question) {
  const shownBoxes = [...question.querySelectorAll("textarea")].filter((box) => box.offsetParent);
  const groups = [...question.querySelectorAll(".choices")];
  return shownBoxes.every((box) => box.value.trim()) && groups.every((each) => each.querySelector(":checked"));
}

function trackAnswers(form) {
  const questions = [...form.querySelectorAll("[data-question]")];
  const update = () => {
    const answered = questions.filter((each) =>
      each.classList.toggle("answered", isAnswered(each) && !each.querySelector(".errorlist")),
    );
    const state = form.querySelector("[data-form-state]");
    state.textContent = filled(state.dataset.formState, answered.length, questions.length);
    form.querySelectorAll("[data-limit]").forEach(showLength);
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
  const groups = [...form.querySelectorAll(".choices")];
  const goTo = (group) => {
    (group?.querySelector(":checked") ?? group?.querySelector("input") ?? form.querySelector(".primary"))?.focus({ preventScroll: true });
    document.activeElement.scrollIntoView({ block: "center" });
  };
  for (const group of groups) {
    [...group.querySelectorAll("label")].slice(0, 10).forEach((label, index) => (label.dataset.key = (index + 1) % 10));
  }
  hint.hidden = false;
  document.addEventListener("keydown", (event) => {
    if (event.target.matches("textarea") || event.ctrlKey || event.metaKey || event.altKey) return;
    const focused = event.target.closest(".choices");
    const group = focused ?? groups.find((each) => !each.querySelector(":checked"));
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    // The key's place counts, since other keyboards type other signs there.
    const option = group?.querySelector(`[data-key="${event.code.match(/^(?:Digit|Numpad)(\d)$/)?.[1]}"] input`);
    if (option && !event.repeat) {
      option.click();
      goTo(groups[groups.indexOf(group) + 1]);
    } else if (step && focused) {
      goTo(groups[Math.max(0, groups.indexOf(group) + step)]);
    } else return;
    event.preventDefault();
  });
}

document.querySelectorAll("[data-keys]").forEach(labelByKeys);
document.querySelectorAll("[data-earlier]").forEach(cueEarlierTurns);
document.querySelectorAll("[data-copy]").forEach(offerCopy);
document.querySelector("[data-hand-back]")?.submit();
for (const form of document.querySelectorAll("[data-draft-url]")) {
  submitSafely(form, keepDraft(form, runClock(document.querySelector("[data-seconds-left]"))));
  watchPastes(form);
  countWriting(form);
  trackAnswers(form);
}
