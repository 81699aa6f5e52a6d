// Comforts for the admin's pages. Every page also works without this file.
"use strict";

// An element with data-when="channel=link,prolific" shows only while that field has one of those values.
// Several conditions stand apart by spaces. A hidden field is disabled, so that it isn't sent.
function showWhatApplies() {
  for (const part of document.querySelectorAll("[data-when]")) {
    const form = part.closest("form");
    part.hidden = !part.dataset.when.split(" ").every((condition) => {
      const [name, values] = condition.split("=");
      const field = form.elements[name];
      return !field || values.split(",").includes(field.type === "checkbox" ? String(field.checked) : field.value);
    });
  }
  for (const field of document.querySelectorAll("[data-when] :is(input, select, textarea)")) {
    field.disabled = Boolean(field.closest("[data-when][hidden]"));
  }
}

// The clipboard is closed to a page without HTTPS, such as a lab's server. The link is then selected.
async function copy(button) {
  getSelection().selectAllChildren(button.previousElementSibling);
  const isCopied = await navigator.clipboard?.writeText(button.dataset.copy).then(() => true, () => false);
  button.firstChild.textContent = isCopied || document.execCommand("copy") ? "Copied" : "Selected";
  setTimeout(() => (button.firstChild.textContent = "Copy"), 2000);
}

function setUp() {
  showWhatApplies();
  document.querySelectorAll("[data-copy]").forEach((button) => (button.hidden = false));
}

// Back and a reload then fetch the form, where the browser would ask to post it again.
if (document.querySelector("[data-posted]")) history.replaceState(history.state, "", location.href);

document.addEventListener("change", showWhatApplies);
document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-copy]");
  if (button) copy(button);
});
document.addEventListener("refreshed", setUp);
addEventListener("pageshow", setUp);
setUp();
