// Keeps a rubric's preview up to date. Without this file, a button does that.
"use strict";

const form = document.getElementById("rubric_form");
const updateButton = document.querySelector("[data-update]");
const shownFrame = () => document.querySelector(".rubric-preview iframe:not([hidden])");
let timer, frames = 0;

// What was typed for another type of answer stays in its hidden field, but is not sent.
function leaveOutHiddenFields() {
  for (const row of form.querySelectorAll(".question .form-row:not(.field-type)")) {
    row.querySelector("input, textarea")?.toggleAttribute("disabled", getComputedStyle(row).display === "none");
  }
}

// Each preview gets a new frame, since loading another page into a frame would add a step to Back.
function updatePreview() {
  document.querySelector(".rubric-preview iframe[hidden]")?.remove();
  const old = shownFrame();
  const frame = Object.assign(document.createElement("iframe"), { name: `preview-${++frames}`, title: old.title, hidden: true });
  old.after(frame);
  frame.addEventListener("load", () => {
    const [before, after] = [old, frame].map((each) => each.contentDocument?.querySelector("details.prose"));
    if (before && after) after.open = before.open;
    const scrolled = old.contentDocument?.scrollingElement?.scrollTop ?? 0;
    old.remove();
    frame.hidden = false;
    frame.contentWindow.scrollTo(0, scrolled);
  }, { once: true });
  form.setAttribute("action", updateButton.getAttribute("formaction"));
  form.setAttribute("target", frame.name);
  form.submit();
  form.removeAttribute("action");
  form.removeAttribute("target");
}

if (updateButton) {
  updateButton.remove();
  form.addEventListener("input", () => {
    leaveOutHiddenFields();
    clearTimeout(timer);
    timer = setTimeout(updatePreview, 400);
  });
  form.addEventListener("submit", () => clearTimeout(timer));
  // After Back or a refused save, the form holds more than the stored rubric that the frame opens with.
  addEventListener("pageshow", () => setTimeout(() => {
    leaveOutHiddenFields();
    updatePreview();
  }));
}
