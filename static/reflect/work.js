// Comforts for worker pages, which all work without a script. It also starts drafts.js and writing.js.
"use strict";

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
