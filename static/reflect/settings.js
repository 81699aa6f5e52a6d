// Shows one section of the settings at a time, and previews wording as it is typed.
"use strict";

const sections = [...document.querySelectorAll("[data-section]")];

// The address may name a section, or a field in one.
function showSection(wanted = document.getElementById(location.hash.slice(1))) {
  const shown = wanted?.closest("[data-section]") ?? sections[0];
  for (const section of sections) {
    const link = document.querySelector(`.sections [href="#${section.id}"]`);
    section.hidden = section !== shown;
    link.ariaCurrent = section.hidden ? null : "true";
    link.classList.toggle("has-error", Boolean(section.querySelector(".errorlist")));
  }
  if (wanted?.matches("input, select")) wanted.focus();
}

function previewWhileTyping(preview) {
  const box = document.getElementById(preview.dataset.previews);
  let timer, latest;
  async function update() {
    const body = (latest = new FormData());
    body.set("csrfmiddlewaretoken", box.form.elements.csrfmiddlewaretoken.value);
    body.set("kind", box.name);
    body.set("text", box.value);
    const response = await fetch(box.form.dataset.previewUrl, { method: "POST", body, redirect: "error" }).catch(() => null);
    const html = response?.ok ? await response.text() : "<p>The preview can't be made just now.</p>";
    if (body === latest) preview.innerHTML = html;
  }
  box.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(update, 300);
  });
  addEventListener("pageshow", () => box.value !== box.defaultValue && update());
}

// The address keeps the section, so that saving comes back to it. The page doesn't jump to it.
document.querySelector(".sections").addEventListener("click", (event) => {
  const { hash } = event.target.closest("a") ?? {};
  if (!hash) return;
  event.preventDefault();
  history.replaceState(null, "", hash);
  showSection();
});
addEventListener("hashchange", () => showSection());
addEventListener("load", () => scrollTo(0, 0));
showSection(document.querySelector("[data-section] .errorlist") ?? undefined);
document.querySelectorAll("[data-previews]").forEach(previewWhileTyping);

// The sections share one form, so an edit may be out of sight when its author leaves.
const form = document.querySelector("[data-preview-url]");
let isUnsaved = Boolean(form.querySelector("[role=alert]"));
form.addEventListener("input", () => (isUnsaved = true));
form.addEventListener("submit", () => (isUnsaved = false));
addEventListener("beforeunload", (event) => isUnsaved && event.preventDefault());
