// Keeps what was typed into a long form until the server has saved it, so that an expired
// session or a lost connection does not cost it.

import { recall, remember } from "./tab_memory.js";

const MEMORY = "unsaved form";
const form = document.querySelector("form[data-keep]");

function restore(entries) {
  const values = new URLSearchParams(entries);
  for (const field of form.elements) {
    if (!field.name || field.name === "csrfmiddlewaretoken") continue;
    if (field.type === "checkbox" || field.type === "radio") {
      field.checked = values.getAll(field.name).includes(field.value);
    } else if (values.has(field.name)) {
      field.value = values.get(field.name);
    }
  }
  const banner = Object.assign(document.createElement("p"), { className: "banner", role: "status" });
  banner.textContent = "What you last sent may not have been saved. It is filled in again below.";
  form.prepend(banner);
  form.closest("details")?.setAttribute("open", "");
}

const kept = recall(MEMORY);
const hasArrived = document.querySelector(".banner.success") || form?.querySelector(".banner.error");
if (hasArrived) {
  remember(MEMORY, null);
} else if (form && kept?.path === location.pathname) {
  restore(kept.entries);
  // Whoever went back from an expired form still has to reload it.
  if (performance.getEntriesByType("navigation")[0].type !== "back_forward") remember(MEMORY, null);
}

form?.addEventListener("submit", () => {
  remember(MEMORY, { path: location.pathname, entries: [...new FormData(form)] });
});
document.querySelector("[data-sign-out]")?.addEventListener("submit", () => remember(MEMORY, null));
