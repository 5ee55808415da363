// Small aids for the researchers' pages. Each page works without them.

import "./downloads.js";
import "./unsaved_forms.js";

const POLL_MS = 5000;

document.addEventListener("submit", (event) => {
  const form = event.target;
  const isBusy = form.ariaBusy === "true";
  if (isBusy || (form.dataset.confirm && !confirm(form.dataset.confirm))) event.preventDefault();
  else form.ariaBusy = "true";
});
addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});

for (const button of document.querySelectorAll("[data-copy]")) {
  button.addEventListener("click", async () => {
    const field = button.previousElementSibling;
    field.select();
    if (!navigator.clipboard) return; // without HTTPS, the selection has to do
    await navigator.clipboard.writeText(field.value);
    button.textContent = "Copied";
  });
}

for (const field of document.querySelectorAll("[data-max-bytes]")) {
  field.addEventListener("change", () => {
    const limit = Number(field.dataset.maxBytes);
    const total = [...field.files].reduce((sum, file) => sum + file.size, 0);
    field.setCustomValidity(total > limit ? `That exceeds the limit of ${limit / 2 ** 20} MB.` : "");
  });
}

const live = document.querySelector("[data-live]");
if (live) {
  setInterval(async () => {
    if (document.hidden || !document.getElementById("updating").checked) return;
    const response = await fetch(live.dataset.live, { redirect: "error" }).catch(() => null);
    if (response?.ok) live.innerHTML = await response.text();
    live.classList.toggle("stale", !response?.ok);
  }, POLL_MS);
}
