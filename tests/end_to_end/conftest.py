import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright
from support.browsing import PHONE
from support.bundles import write_bundles
from support.programs import add_researcher, conceptmatch, copy_site, serving

BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="module")
def browser_options():
    return []


@pytest.fixture(scope="module")
def browser(browser_options):
    with sync_playwright() as playwright:
        on_path = map(shutil.which, BROWSERS)
        path = next(filter(None, on_path), playwright.chromium.executable_path)
        if not Path(path).exists():
            (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
        yield playwright.chromium.launch(executable_path=path, args=browser_options)


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    data = tmp_path_factory.mktemp("template") / "data"
    conceptmatch(data, "init")
    conceptmatch(data, "import_concepts", write_bundles(data.parent / "bundles"))
    conceptmatch(data, "create_study", "pilot")
    conceptmatch(data, "publish_study", "pilot")
    return data


@pytest.fixture(scope="session")
def password(template):
    """Of the administrator `lead`."""
    return add_researcher(template)


@pytest.fixture
def data(template, password, tmp_path):
    """A site with the account `lead` and one open study, `pilot`."""
    return copy_site(template, tmp_path / "data")


@pytest.fixture
def server(data):
    with serving(data) as running:
        yield running


@pytest.fixture
def page(browser):
    with browser.new_context(viewport=PHONE) as context:
        errors = []
        context.on("weberror", lambda error: errors.append(error.error))
        context.on("console", lambda line: "Security Policy" in line.text and errors.append(line))
        yield context.new_page()
        assert errors == []
