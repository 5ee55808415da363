"""An expired session, several downloads and a very long name, in real Chromium."""

import pytest
from playwright.sync_api import expect
from support.browsing import DESKTOP, check_page, press, reach, sign_in
from support.bundles import write_bundles
from support.programs import conceptmatch


@pytest.fixture(autouse=True)
def signed_in(page, server, password):
    page.goto(server.url)
    sign_in(page, password)
    reach(page, "Studies")


def test_an_expired_session_does_not_cost_the_form(page, password):
    press(page, "New study")
    page.get_by_label("Short name").fill("kept")
    page.get_by_label("Consent text").fill("An hour's work.")
    page.get_by_label("Gender").uncheck()
    page.context.clear_cookies()
    press(page, "Save and draw the questions")
    sign_in(page, password)
    expect(page.get_by_label("Consent text")).to_have_value("An hour's work.")
    expect(page.get_by_label("Gender")).not_to_be_checked()
    press(page, "Save and draw the questions")
    reach(page, "Before it opens")
    press(page, "Studies")
    press(page, "New study")
    expect(page.get_by_label("Short name")).to_be_empty()


def test_an_expired_form_survives_going_back_and_reloading(page):
    press(page, "New study")
    page.get_by_label("Short name").fill("kept")
    page.context.clear_cookies(name="csrftoken")
    press(page, "Save and draw the questions")
    reach(page, "This form has expired")
    page.go_back()
    page.reload()
    expect(page.get_by_label("Short name")).to_have_value("kept")


def test_a_second_download_waits_for_the_first_and_both_show_progress(page, server):
    page.goto(f"{server.url}/results/pilot/")
    names = []
    page.on("download", lambda download: names.append(download.suggested_filename))
    for name in ("table.md", "answers.csv"):
        press(page, name)
    expect(page.get_by_role("status")).to_have_text(["Waiting…", "Preparing…"])
    expect(page.get_by_role("status")).to_have_text(["Done", "Done"], timeout=30_000)
    page.wait_for_timeout(300)
    assert names == ["pilot-table.md", "pilot-answers.csv"]
    server.kill()
    press(page, "codebook.csv")
    expect(page.get_by_role("status").last).to_contain_text("Failed")


def test_a_long_class_name_leaves_the_librarys_table_in_view(page, data, tmp_path):
    conceptmatch(data, "import_concepts", write_bundles(tmp_path / "b", classes=["x" * 138]))
    page.set_viewport_size(DESKTOP)
    press(page, "Concepts")
    expect(page.get_by_role("columnheader", name="Imported")).to_be_in_viewport(ratio=1)
    check_page(page)
