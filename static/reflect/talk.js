// Keeps a live conversation's page up to date without reloading it. It uses drafts.js and writing.js.
"use strict";

const talk = document.querySelector("main.talk");
const talkAddress = talk.dataset.address;
const holder = talk.querySelector("[data-form]");
// Someone who is typing only needs to hear that the conversation has ended.
const PAUSES = { wait: 1000, listen: 700, speak: 4000, answer: 4000 };
const FIRST_SAVE = 3000;
const GIVE_UP = 15000;
let dueAt = null, isSending = false, shownCount = 0, draftTimer = null, sound = null, endPause = () => {};

const boxesOf = (form) => [...form.querySelectorAll("textarea, input:not([type=hidden]), select")];
const unsentHere = () => unsentStore(`${DRAFT_PREFIX}${talkAddress}${holder.dataset.form}`);
const everything = (boxes) => Object.fromEntries(Object.entries(boxes).map(([name, { at }]) => [name, at]));
const isTouch = () => matchMedia("(pointer: coarse)").matches;
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// Resolves to the response, or to null if the server can't be reached just now.
async function ask(url, options) {
  const response = await fetch(url, { cache: "no-store", signal: AbortSignal.timeout(GIVE_UP), ...options }).catch(() => null);
  const isDown = !response || response.status >= 500;
  talk.querySelector("[data-offline]").hidden = !isDown;
  return isDown ? null : response;
}

function showClock() {
  const clock = document.querySelector(".clock");
  const seconds = Math.max(0, Math.round((dueAt - Date.now()) / 1000));
  const time = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  clock.textContent = dueAt ? clock.dataset.left.replace("{0}", time) : "";
  clock.classList.toggle("low", seconds <= 30 && talk.dataset.step !== "wait");
}

function setClock(seconds) {
  dueAt = seconds === null || seconds === "" ? null : Date.now() + seconds * 1000;
  showClock();
}

// A browser lets a page make sound only after a click or a key, here or on the page before.
function chime() {
  unlessDenied(() => {
    sound ??= new AudioContext();
    sound.resume();
    const [tone, volume] = [sound.createOscillator(), sound.createGain()];
    tone.frequency.value = 660;
    volume.gain.setValueAtTime(0.2, sound.currentTime);
    volume.gain.exponentialRampToValueAtTime(0.001, sound.currentTime + 0.6);
    tone.connect(volume).connect(sound.destination);
    tone.start();
    tone.stop(sound.currentTime + 0.6);
  });
}

// Sends the boxes that were changed here, and leaves the rest as another device may have them.
async function saveDraft({ onLeaving = false } = {}) {
  draftTimer = clearTimeout(draftTimer);
  const [form, store] = [holder.querySelector("form"), unsentHere()];
  const changed = store.read();
  if (!form || !Object.keys(changed).length) return;
  const body = new URLSearchParams(Object.entries(changed).map(([name, { text }]) => [name, text]));
  if (form.elements.turn) body.set("turn", form.elements.turn.value);
  if (onLeaving) navigator.sendBeacon(`${talkAddress}draft/`, body);
  else if ((await ask(`${talkAddress}draft/`, { method: "POST", body }))?.ok) store.dropUpTo(everything(changed));
}

function restoreDraft() {
  const boxes = boxesOf(holder);
  for (const [name, { text }] of Object.entries(unsentHere().read())) putIn(boxes.filter((each) => each.name === name), text);
  const form = holder.querySelector("form[data-block-paste]");
  if (form) watchPastes(form, watchOwnText(form));
}

function goToTheForm() {
  const first = holder.querySelector("[aria-invalid]") ?? holder.querySelector("textarea[data-limit]");
  const isReadingFirst = talk.dataset.step === "answer" && !holder.querySelector("[aria-invalid]");
  // A phone's keyboard would hide the message that the questions are about.
  if (!(isReadingFirst && isTouch())) first?.focus({ preventScroll: true });
  if (first?.matches("[aria-invalid]")) first.scrollIntoView({ block: "center" });
  else if (isReadingFirst || talk.dataset.step === "end") talk.querySelector("#now").scrollIntoView({ block: "center" });
  else talk.querySelector(".now").scrollIntoView({ block: "nearest" });
}

// Another tab or device has taken this turn, so the server keeps no draft of what was typed here.
function keepOvertakenText() {
  const said = [...talk.querySelectorAll(".turn p")].map((each) => each.textContent);
  const typed = [...holder.querySelectorAll("textarea")].filter(({ value, defaultValue }) => value !== defaultValue);
  const texts = typed.map(({ value }) => value.trim()).filter((text) => text && !said.includes(text));
  if (!texts.length) return;
  const element = (name, properties) => Object.assign(document.createElement(name), properties);
  const notice = element("div", { className: "notice unsent" });
  notice.append(element("strong", { textContent: talk.dataset.notSent }), ...texts.map((textContent) => element("p", { textContent, dir: "auto" })));
  talk.querySelector("[data-unsent]").append(notice);
}

// Takes over what has changed. Turns are only added, so that a screen reader announces each once.
async function show(response, { wasSent = false } = {}) {
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.querySelector("main.talk");
  if (!fresh) return response.ok && (response.redirected || !wasSent) ? location.assign(response.url) : document.body.replaceWith(page.body);
  const [before, turns] = [talk.dataset.step, talk.querySelector("ol.turns")];
  shownCount++;
  turns.append(...[...fresh.querySelectorAll("ol.turns > li")].slice(turns.children.length));
  for (const part of document.querySelectorAll("[data-part]")) {
    const html = page.querySelector(`[data-part=${part.dataset.part}]`).innerHTML;
    if (part.innerHTML !== html) part.innerHTML = html;
  }
  const [unsent, freshHolder] = [fresh.querySelector("[data-unsent]"), fresh.querySelector("[data-form]")];
  if (wasSent || unsent.children.length) talk.querySelector("[data-unsent]").replaceChildren(...unsent.children);
  Object.assign(talk.dataset, fresh.dataset);
  setClock(fresh.dataset.seconds);
  const partnerCame = before === "wait" && !["wait", "end"].includes(talk.dataset.step);
  document.title = partnerCame ? `${talk.dataset.partnerCame} · ${page.title}` : page.title;
  if (partnerCame || (document.hidden && before !== talk.dataset.step)) chime();
  if (!wasSent && freshHolder.dataset.form === holder.dataset.form) return;
  if (!wasSent && !talk.querySelector(".unsent")) keepOvertakenText();
  holder.dataset.form = freshHolder.dataset.form;
  holder.replaceChildren(...freshHolder.childNodes);
  restoreDraft();
  goToTheForm();
}

async function catchUp() {
  const count = shownCount;
  const response = await ask(`${talkAddress}news/`);
  if (!response?.ok) return;
  const { version, seconds } = await response.json();
  // An answer that a newer page has overtaken is dropped.
  const isCurrent = () => !isSending && count === shownCount;
  if (!isCurrent()) return;
  setClock(seconds);
  if (version === talk.dataset.version) return;
  await saveDraft(); // If the conversation has ended, its last page shows what was being typed.
  const page = await ask(talkAddress);
  if (page && isCurrent()) await show(page);
}

// The pause follows a request, so a browser doesn't slow it to a minute in a background tab.
async function keepUp() {
  while (talk.dataset.step !== "end") {
    await Promise.race([pause(PAUSES[talk.dataset.step]), new Promise((resolve) => (endPause = resolve))]);
    await catchUp().catch(() => null);
  }
}

// The server stores a turn's text once, so sending it again after a lost answer is safe.
holder.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.elements.turn) return;
  event.preventDefault();
  if (isSending) return;
  isSending = true;
  form.setAttribute("aria-busy", "true");
  boxesOf(form).forEach((box) => (box.readOnly = true));
  const [body, store] = [new URLSearchParams(new FormData(form)), unsentHere()];
  for (let isShown = false; !isShown; await pause(isShown ? 0 : 2000)) {
    const response = await ask(talkAddress, { method: "POST", body });
    if (!response) continue;
    if (response.ok) store.dropUpTo(everything(store.read()));
    isShown = await show(response, { wasSent: true }).then(() => true, () => false);
  }
  isSending = false;
  endPause();
});

holder.addEventListener("input", ({ target }) => {
  const text = textIn(boxesOf(holder).filter(({ name }) => name === target.name));
  unsentHere().add({ [target.name]: { text, at: Date.now() } });
  draftTimer ??= setTimeout(saveDraft, target.value.length < 20 ? FIRST_SAVE : SAVE_EVERY);
});

// Enter sends a message, as in any chat. A phone's keyboard, or one that is composing, needs its Enter.
holder.addEventListener("keydown", (event) => {
  const sends = event.target.name === "message" && !event.shiftKey && !isTouch();
  if (event.key !== "Enter" || event.isComposing || event.keyCode === 229 || !(sends || event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  event.target.form?.querySelector(".primary").click();
});

document.addEventListener("visibilitychange", () => (document.hidden ? saveDraft({ onLeaving: true }) : catchUp()));
addEventListener("pagehide", () => saveDraft({ onLeaving: true }));
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
addEventListener("click", () => unlessDenied(() => (sound ??= new AudioContext()).resume()), { once: true });
history.replaceState(history.state, "", talkAddress); // A reload then fetches the page, and posts nothing again.
setClock(talk.dataset.seconds);
setInterval(showClock, 1000);
restoreDraft();
if (talk.querySelector("ol.turns li") || talk.dataset.step === "speak") goToTheForm();
keepUp();
