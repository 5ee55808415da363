// A form is sent once, however often its button is tapped.

const BUSY_MS = 10000; // after which a player whose request is lost can send it again

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.method === "dialog") return;
  if (form.ariaBusy === "true") {
    event.preventDefault();
    return;
  }
  form.ariaBusy = "true";
  setTimeout(() => (form.ariaBusy = null), BUSY_MS);
});

// A page that Back restores from memory may show a question that is long answered.
addEventListener("pageshow", (event) => {
  if (event.persisted) location.reload();
});
