"""The other tasks and the ethics pages, by keyboard and in German, on a small phone."""

import re

from playwright.sync_api import expect
from support.browsing import check_page, press, reach, sign_in
from support.designs import ETHICS
from support.programs import conceptmatch, exported, serving

SMALL_PHONE = {"width": 360, "height": 560}
TASKS = {"five": ["--groups", 5], "odd": ["--task", "intruder"], "words": ["--task", "describe"]}
ENGLISH = {"the", "you", "your", "Your", "of", "and", "to", "is", "Group", "Next", "Picture"}


def enter(page, url, on_page):
    page.goto(url)
    press(page, "Ich stimme zu")  # the browser holds it back
    for box in page.get_by_role("checkbox").all():
        box.check()
    on_page(page)
    press(page, "Ich stimme zu")
    page.get_by_label("Nein").check()
    page.get_by_label("Typical").check()
    on_page(page)
    press(page, "Weiter")
    press(page, "Übung beginnen")


def answer(page, step, words_seen):
    """Returns once the answer is sent. The first question is checked whole."""
    expect(page.locator(f'form:not(.loading) > [name=step][value="{step}"]')).to_be_attached()
    asked = re.search(r"\d+", page.locator("#prompt").inner_text())
    words_seen.update(re.findall(r"\w+", page.locator("main").inner_text()))
    for element in [*page.locator(".board img").all()[-1:], page.locator("#send")]:
        expect(element).to_be_in_viewport(ratio=1)
    page.keyboard.type(asked[0] if asked else "2")
    if step == 0:
        check_page(page)
    page.keyboard.press("Enter")
    if not asked:
        expect(page.get_by_role("group", name="Wie sicher")).to_be_focused()
        page.keyboard.press("Enter")  # a held key chooses nothing
        page.keyboard.press("4")


def test_each_task_is_played_to_the_end(page, data, password, tmp_path):
    (tmp_path / "design.toml").write_text(ETHICS)
    design = ["--design", tmp_path / "design.toml", "--language", "de", "--practice", 1]
    for slug, task in TASKS.items():
        conceptmatch(data, "create_study", slug, *design, "--questions", 2, *task)
        conceptmatch(data, "publish_study", slug)
    page.set_viewport_size(SMALL_PHONE)
    words_seen = set()
    with serving(data) as server:
        for slug in TASKS:
            on_page = check_page if slug == "five" else lambda page: None
            enter(page, f"{server.url}/s/{slug}/", on_page)
            for step in range(5):
                answer(page, step, words_seen)
                if step < 2:
                    expect(page.locator("#verdict")).to_be_visible()
                    words_seen.update(re.findall(r"\w+", page.locator("main").inner_text()))
                    page.reload()
            page.get_by_label("7").check()
            on_page(page)
            press(page, "Weiter")
            reach(page, "Danke fürs Mitspielen")
        page.goto(f"{server.url}/studies/words/screens/")
        sign_in(page, password)
        reach(page, "Every screen")
        check_page(page)
    assert not words_seen & ENGLISH
    for slug, column in (("five", "ticked"), ("odd", "ticked"), ("words", "description")):
        answers = [
            (row[column], row["confidence"], row["failed_checks"]) for row in exported(data, slug)
        ]
        assert answers == [("2", "4", "False")] * 2
