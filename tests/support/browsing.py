"""Steps in a real browser."""

import os
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 640}
RULES = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"]


def press(page, name):
    options = {"name": name, "exact": True}
    page.get_by_role("button", **options).or_(page.get_by_role("link", **options)).first.click()


def group(page, number):
    return page.get_by_role("checkbox", name=f"Group {number}", exact=True)


def reach(page, heading):
    expect(page.get_by_role("heading", name=heading).first).to_be_visible(timeout=15_000)


def check_page(page):
    """Accessible, and no wider than the screen."""
    result = Axe().run(page, options={"runOnly": RULES, "resultTypes": ["violations"]})
    assert result.violations_count == 0, result.generate_report()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    if folder := os.environ.get("CONCEPTMATCH_TEST_SCREENSHOTS"):
        name = f"{len(os.listdir(folder)):03d}-{page.viewport_size['width']}.png"
        page.screenshot(path=Path(folder, name), full_page=True)


def start_game(page, url, on_page=lambda page: None):
    page.goto(f"{url}/s/pilot/")
    on_page(page)
    page.get_by_role("button", name="I agree").dblclick()
    page.get_by_label("Yes").check()
    page.get_by_label("Age").fill("24")
    on_page(page)
    press(page, "Continue")
    reach(page, "How to play")
    on_page(page)
    press(page, "Start the practice")
    for onward in ("Continue", "Start the game"):
        group(page, 1).check()
        press(page, "Check")
        expect(page.get_by_text("Right answer")).to_be_visible()
        on_page(page)
        press(page, onward)
    expect(group(page, 1)).to_be_enabled()


def sign_in(page, password, username="lead"):
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(password)
    press(page, "Sign in")
