// Loading pictures and sending answers over a poor connection. Both try until they succeed.

const SLOW_MS = 1000; // after which the player is told what the page is waiting for
const STALLED_MS = 4000; // after which they are warned
const FIRST_TIMEOUT_MS = 8000;
const LONGEST_TIMEOUT_MS = 60000;
const FINAL_STATUSES = [400, 404, 409];

export function wait(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

function pauseAfter(attempt) {
  const milliseconds = Math.min(400 * 2 ** attempt, 5000);
  return wait(milliseconds * (0.75 + Math.random() / 2));
}

// It grows, so that a connection that is merely slow gets through in the end.
function timeoutOf(attempt) {
  return Math.min(FIRST_TIMEOUT_MS * (attempt + 1), LONGEST_TIMEOUT_MS);
}

// Runs `work`, and tells the player if it is slow. `work` can call for the warning at once.
async function telling(say, slowText, warning, work) {
  const slow = setTimeout(() => say(slowText), SLOW_MS);
  const warn = () => {
    clearTimeout(slow);
    say(warning);
  };
  const stalled = setTimeout(warn, STALLED_MS);
  try {
    return await work(warn);
  } finally {
    clearTimeout(slow);
    clearTimeout(stalled);
  }
}

async function decode(image, warn) {
  for (let attempt = 0; ; attempt++) {
    const decoded = image.decode().then(
      () => true,
      () => false,
    );
    if (await Promise.race([decoded, wait(timeoutOf(attempt))])) return;
    warn();
    await pauseAfter(attempt);
    image.src = `${image.src.split("?")[0]}?retry=${Date.now()}`; // past any broken cached copy
  }
}

export function loadPictures(images, say, words) {
  return telling(say, words.loading, words.notLoaded, (warn) =>
    Promise.all(images.map((image) => decode(image, warn))),
  );
}

// Resolves to the next screen, or to null if the server will never take this answer.
export function sendAnswer(url, body, say, words) {
  return telling(say, words.saving, words.notSaved, async (warn) => {
    for (let attempt = 0; ; attempt++) {
      const controller = new AbortController();
      const timeout = setTimeout(() => controller.abort(), timeoutOf(attempt));
      try {
        const options = { method: "POST", body, signal: controller.signal, redirect: "error" };
        const response = await fetch(url, options);
        if (FINAL_STATUSES.includes(response.status)) return null;
        if (response.ok) {
          const wasAnsweredBefore = response.headers.has("Answered-Before");
          return { html: await response.text(), wasAnsweredBefore };
        }
      } catch {
        // No connection: as with a failing server, try again. A repeat is harmless.
      } finally {
        clearTimeout(timeout);
      }
      warn();
      await pauseAfter(attempt);
    }
  });
}
