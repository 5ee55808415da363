"""In Chromium, the time from sending an answer until the next question can be answered.

python benchmarks/next_question.py BUNDLES [--task TASK] [--groups N]
"""

import shutil
from statistics import median

from launch import serving
from measuring import CONCEPTMATCH, conceptmatch, new_site, study_parser, task_options
from playwright.sync_api import Page, sync_playwright

QUESTIONS = 40
THINKING_MS = 300
UNTIL_NEXT = """() => new Promise((resolve) => {
  const old = document.getElementById("question"), start = performance.now();
  const look = () => {
    const form = document.getElementById("question");
    if (form === old || form.classList.contains("loading")) requestAnimationFrame(look);
    else resolve(performance.now() - start);
  };
  document.getElementById("send").click();
  look();
})"""


def waits(page: Page) -> list[float]:
    page.get_by_role("button", name="I agree").click()
    page.get_by_label("No", exact=True).check()
    page.get_by_role("button", name="Continue").click()
    page.get_by_role("button", name="Start").click()
    times = []
    for _ in range(QUESTIONS - 1):
        page.locator("[name=group], [name=nothing]").first.check()
        page.wait_for_timeout(THINKING_MS)
        times.append(page.evaluate(UNTIL_NEXT))
    return times


if __name__ == "__main__":
    options = study_parser(__doc__).parse_args()
    browser = shutil.which("chromium") or shutil.which("chromium-headless-shell")
    with new_site(options.bundles), sync_playwright() as playwright:
        game = ["--questions", QUESTIONS, "--practice", 0, *task_options(options)]
        conceptmatch("create_study", "timed", *game)
        conceptmatch("publish_study", "timed")
        with serving(CONCEPTMATCH, "serve", "--port", "{port}") as (port, _):
            tab = playwright.chromium.launch(executable_path=browser).new_page()
            tab.goto(f"http://127.0.0.1:{port}/s/timed/")
            taken = waits(tab)
    print(f"The next question: median {median(taken):.0f} ms, most {max(taken):.0f} ms")
