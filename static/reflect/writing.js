// Counts how text gets into the boxes, and may block pasting. It uses the storage of drafts.js.
"use strict";

const LONGEST_PAUSE = 10000;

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
