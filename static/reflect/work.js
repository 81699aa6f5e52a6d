// Comforts for worker pages. Every page also works without this file.
"use strict";

const DAY = 24 * 60 * 60 * 1000;
const DRAFT_PREFIX = "reflect-draft:";

function runClock(clock) {
  const deadline = Date.now() + clock.dataset.secondsLeft * 1000;
  const tick = () => {
    const minutes = Math.ceil((deadline - Date.now()) / 60000);
    clock.textContent = minutes > 0 ? `${minutes} min left` : "Time is up";
    clock.classList.toggle("low", minutes <= 3);
    document.querySelector("[data-time-is-up]").hidden = minutes > 0;
  };
  tick();
  setInterval(tick, 1000);
}

function offerCopy(button) {
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(document.getElementById(button.dataset.copy).textContent);
    button.textContent = "Copied";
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
    read: () => withStorage((storage) => JSON.parse(storage.getItem(key))?.text) ?? history.state?.draft,
    write(text) {
      const stored = withStorage((storage) => storage.setItem(key, JSON.stringify({ text, at: Date.now() })));
      if (stored === null) history.replaceState({ draft: text }, "");
    },
    clear() {
      withStorage((storage) => storage.removeItem(key));
      if (history.state) history.replaceState(null, "");
    },
  };
}

function keepDraft(form) {
  const url = form.dataset.draftUrl;
  const store = unsentStore(DRAFT_PREFIX + url);
  const typed = () => new URLSearchParams(new FormData(form)).toString();
  const body = (text) => new URLSearchParams(`${text}&autosave=1`);
  let saved = typed();
  let timer = null;
  let submitting = false;

  // Returns what went wrong, if anything.
  async function save() {
    clearTimeout(timer);
    timer = null;
    const text = typed();
    const signal = AbortSignal.timeout(20000);
    const response = await fetch(url, { method: "POST", body: body(text), signal }).catch(() => null);
    if (!response?.ok) return response?.status === 413 ? "too-long" : "offline";
    saved = text;
    if (typed() === text) store.clear();
    return null;
  }

  // Makes a reload fetch the page, where it would post the refused answers again over a newer draft.
  if ("posted" in form.dataset) history.replaceState(history.state, "", location.href);
  for (const [name, value] of new URLSearchParams(store.read() ?? "")) {
    if (form.elements[name]) form.elements[name].value = value;
  }

  form.addEventListener("input", () => {
    store.write(typed());
    timer ??= setTimeout(save, 10000);
  });
  addEventListener("pagehide", () => {
    if (typed() !== saved) navigator.sendBeacon(url, body(typed()));
  });

  // Saving first proves that the server is there, so a lost connection never replaces the page.
  form.addEventListener("submit", async (event) => {
    if (submitting) return;
    event.preventDefault();
    const problem = await save();
    form.querySelector("[data-offline]").hidden = problem !== "offline";
    form.querySelector("[data-too-long]").hidden = problem !== "too-long";
    if (problem) return;
    submitting = true;
    form.requestSubmit(event.submitter);
    submitting = false;
  });
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
}

// Notes the length of the largest paste, never its text.
function watchPastes(form) {
  const onInsert = (event) => {
    if (!event.target.dataset.limit) return;
    if ("blockPaste" in form.dataset) {
      event.preventDefault();
      event.target.setCustomValidity("Pasting is turned off in this study. Please type your answer.");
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

function showLength(box) {
  const length = [...box.value].length;
  const limit = Number(box.dataset.limit);
  let note = box.parentElement.querySelector(".length");
  if (!note) {
    note = Object.assign(document.createElement("p"), { className: "hint length" });
    box.after(note);
  }
  note.hidden = length < limit * 0.8;
  note.textContent = `${length.toLocaleString("en")} of ${limit.toLocaleString("en")} characters`;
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
    form.querySelector("[data-form-state]").textContent = `${answered.length} of ${questions.length} answered`;
    form.querySelectorAll("[data-limit]").forEach(showLength);
  };
  form.addEventListener("input", ({ target }) => {
    target.removeAttribute("aria-invalid");
    target.closest(".field, .choices").querySelector(".errorlist")?.remove();
    update();
  });
  update();
}

document.querySelectorAll("[data-seconds-left]").forEach(runClock);
document.querySelectorAll("[data-copy]").forEach(offerCopy);
document.querySelector("[data-hand-back]")?.submit();
for (const form of document.querySelectorAll("[data-draft-url]")) {
  keepDraft(form);
  watchPastes(form);
  trackAnswers(form);
}
