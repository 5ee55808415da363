// Downloads are made on demand, which can take minutes. As plain links, a second one would cancel
// the first, and neither would show that it is under way.

let queue = Promise.resolve(); // the server makes one at a time
let waiting = 0;

function statusOf(link) {
  const next = link.nextElementSibling;
  if (next?.matches(".download-status")) return next;
  const status = Object.assign(document.createElement("span"), { className: "download-status", role: "status" });
  link.after(status);
  return status;
}

async function reasonOf(response) {
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  return page.querySelector("main p")?.textContent ?? "The server did not make it.";
}

async function download(link, status) {
  status.textContent = "Preparing…";
  try {
    const response = await fetch(link.href, { redirect: "error" });
    if (!response.ok) {
      status.textContent = `Failed. ${await reasonOf(response)}`;
      return;
    }
    const name = /filename="([^"]+)"/.exec(response.headers.get("Content-Disposition"))[1];
    const url = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href: url, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(url), 60000);
    status.textContent = "Done";
  } catch {
    status.textContent = "Failed. The server does not answer, or you were signed out.";
  } finally {
    link.ariaBusy = null;
    waiting -= 1;
  }
}

for (const link of document.querySelectorAll("a[data-download]")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    if (link.ariaBusy === "true") return;
    link.ariaBusy = "true";
    waiting += 1;
    const status = statusOf(link);
    status.textContent = "Waiting…";
    queue = queue.then(() => download(link, status));
  });
}

addEventListener("beforeunload", (event) => {
  if (waiting) event.preventDefault();
});
