// Times each question, and sends its answer until the server has committed it.

import { loadPictures, sendAnswer, wait } from "./network.js";
import { recall, remember } from "./tab_memory.js";

const MAX_RESPONSE_MS = 2 ** 31 - 1;
const DOUBLE_TAP_MS = 600;
const MEMORY = "question";
const main = document.getElementById("screen");
const enlarged = document.getElementById("enlarged");
const words = main.dataset; // in the study's language
let preloaded = []; // held, so that the browser keeps them decoded
let isUnsaved = false;
let noteTimeSpent = null;

function say(text) {
  const message = main.querySelector(".message");
  if (message) {
    message.textContent = text;
  } else if (text) {
    const banner = Object.assign(document.createElement("p"), { className: "banner", role: "status" });
    banner.textContent = text;
    main.prepend(banner);
  }
}

function preload(tiles) {
  preloaded = tiles.map((tile) => Object.assign(new Image(), { src: `/tiles/${tile}.jpg` }));
}

async function show(html, notice) {
  main.innerHTML = html;
  scrollTo(0, 0);
  (main.querySelector("[data-focus]") ?? main.querySelector("h1")).focus();
  if (document.getElementById("question")) {
    ask(notice);
    return;
  }
  // The second tap of a double tap must not press what has just appeared under the finger.
  say(notice);
  main.classList.add("settling");
  await wait(DOUBLE_TAP_MS);
  main.classList.remove("settling");
}

function lock(form) {
  form.querySelector("fieldset").disabled = true;
  document.getElementById("send").disabled = true;
  noteTimeSpent = null;
}

// Resolves to the level that the player picks. Until then the answer is locked, and not yet sent.
async function askConfidence(scale) {
  scale.hidden = false;
  scale.focus();
  scale.classList.add("settling");
  wait(DOUBLE_TAP_MS / 2).then(() => scale.classList.remove("settling"));
  const level = await new Promise((resolve) => {
    for (const button of scale.elements) button.addEventListener("click", () => resolve(button.value));
  });
  scale.disabled = true;
  return level;
}

// Whether the form holds an answer that the server would take.
function isComplete(form, changed) {
  const { description, nothing } = form.elements;
  if (description) {
    if (changed === description) nothing.checked = false;
    else if (nothing.checked) description.value = "";
    return nothing.checked || /[^\s\p{Cc}]/u.test(description.value);
  }
  const ticks = form.querySelectorAll(":checked").length;
  const areTooMany = ticks > Number(form.dataset.mostTicks);
  say(areTooMany ? form.dataset.tooMany : "");
  return ticks > 0 && !areTooMany;
}

async function submit(form, question, body) {
  lock(form);
  remember(MEMORY, { question, unsent: body.toString() });
  isUnsaved = true;
  const reply = await sendAnswer(form.action, body, say, words);
  isUnsaved = false;
  remember(MEMORY, null);
  if (reply === null) location.reload();
  else show(reply.html, reply.wasAnsweredBefore ? words.answeredBefore : "");
}

async function ask(notice = "") {
  const form = document.getElementById("question");
  if (!form) return;
  const button = document.getElementById("send");
  const question = `${form.action}#${form.elements.step.value}`;
  const kept = recall(MEMORY);
  const beforeReload = kept?.question === question ? kept : {};
  if (beforeReload.unsent) {
    submit(form, question, new URLSearchParams(beforeReload.unsent));
    return;
  }

  await loadPictures([...form.querySelectorAll("img")], say, words);
  const shownAt = performance.now() - (beforeReload.spentMs ?? 0);
  const spentMs = () => Math.min(Math.round(performance.now() - shownAt), MAX_RESPONSE_MS);
  noteTimeSpent = () => remember(MEMORY, { question, spentMs: spentMs() });
  form.addEventListener("input", (event) => {
    button.disabled = !isComplete(form, event.target);
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (button.disabled) return;
    const body = new URLSearchParams(new FormData(form));
    body.set("response_ms", spentMs());
    const scale = form.querySelector(".confidence");
    if (scale) {
      lock(form);
      remember(MEMORY, { question, spentMs: spentMs() });
      body.set("confidence", await askConfidence(scale));
    }
    submit(form, question, body);
  });
  say(notice);
  form.classList.remove("loading");
  form.querySelector("fieldset").disabled = false;
  // On a phone, the keyboard would cover the pictures before they are seen.
  if (deviceKind() === "desktop") form.elements.description?.focus({ preventScroll: true });
  preload(form.dataset.preload.split(" ").filter(Boolean));
}

function pressKey(event) {
  if (event.key === "Enter" && (event.repeat || main.classList.contains("settling"))) {
    event.preventDefault();
    return;
  }
  const form = document.getElementById("question");
  const isShortcut = event.ctrlKey || event.metaKey || event.altKey;
  if (!form || enlarged.open || event.repeat || isShortcut) return;
  if (event.target.name === "description") return; // there, keys type, and Enter sends by itself
  // By position too, since some layouts need Shift for digits.
  const digit = /^(\d)$/.exec(event.key) ?? /^Digit(\d)$/.exec(event.code);
  if (digit) {
    const choices = form.querySelector(".confidence:not([hidden])") ?? form.querySelector("fieldset");
    const choice = choices.querySelector(`[value="${digit[1]}"]`);
    choice?.focus();
    choice?.click();
  } else if (event.key === "Enter" && !event.target.matches("a, [type=button]")) {
    event.preventDefault();
    document.getElementById("send").click();
  }
}

// What a button names, or else its group, with the example kept in view above it.
function enlarge(event) {
  const button = event.target.closest("[data-enlarge]");
  if (!button || main.querySelector(".loading")) return;
  const group = button.closest(".group");
  const copies = (images) => [...images].map((image) => Object.assign(image.cloneNode(), { alt: "" }));
  const example = group ? main.querySelectorAll(".example img") : [];
  const pictures = (group ?? main.querySelector(button.dataset.enlarge)).querySelectorAll("img");
  enlarged.querySelector(".example-place").replaceChildren(...copies(example));
  enlarged.querySelector(".large").replaceChildren(...copies(pictures));
  const heading = group ? group.querySelector(".name").textContent : enlarged.ariaLabel;
  enlarged.querySelector("h2").textContent = heading;
  enlarged.showModal();
}

function deviceKind() {
  if (!matchMedia("(pointer: coarse)").matches) return "desktop";
  return Math.min(screen.width, screen.height) < 600 ? "phone" : "tablet";
}

document.addEventListener("keydown", pressKey);
main.addEventListener("click", enlarge);
enlarged.addEventListener("click", (event) => {
  if (event.target === enlarged) enlarged.close();
});
addEventListener("pagehide", () => noteTimeSpent?.());
addEventListener("beforeunload", (event) => {
  if (isUnsaved) event.preventDefault();
});

const deviceField = main.querySelector("[name=device]");
if (deviceField) deviceField.value = deviceKind();
ask();
