// Keeps the parts of a page that show background work up to date, and leaves its forms alone.
"use strict";

async function refresh() {
  if (!document.querySelector("[data-live]")) return;
  const parts = document.querySelectorAll("[data-live], .next-step");
  const asked = fetch(location.href, {headers: {"X-Following": "true"}});
  const html = await asked.then((response) => response.text()).catch(() => "");
  const page = new DOMParser().parseFromString(html, "text/html");
  for (const part of parts) {
    const fresh = page.getElementById(part.id);
    // Replacing a part would close what is open in it, and take the focus from it.
    const isInUse = part.querySelector("details[open]") || part.contains(document.activeElement);
    if (fresh && !(isInUse && "live" in fresh.dataset)) part.replaceWith(fresh);
  }
  document.dispatchEvent(new Event("refreshed"));
  setTimeout(refresh, 3000);
}

setTimeout(refresh, 3000);
