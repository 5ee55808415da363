"""A researcher's whole path, from an empty site to a paid player's results, without the shell."""

import re
import shutil
import zipfile

import pytest
from playwright.sync_api import expect
from support.browsing import DESKTOP, PHONE, check_page, group, press, reach
from support.bundles import write_bundles
from support.programs import conceptmatch, serving


def visit(page, link, heading):
    press(page, link)
    reach(page, heading)
    check_page(page)


def create_account(page, link, name):
    page.goto(link)
    page.get_by_label("Username").fill(name)
    for label in ("Password", "Repeat the password"):
        page.get_by_label(label, exact=True).fill("a long enough phrase")
    check_page(page)
    visit(page, "Save and sign in", "Studies")


def upload(page, label, path, button):
    page.get_by_label(label).set_input_files(path)
    press(page, button)


def play(page):
    press(page, "I agree")
    page.get_by_label("No", exact=True).check()
    press(page, "Continue")
    press(page, "Start the game")
    for step in range(5):
        expect(page.locator(f'[name=step][value="{step}"]')).to_be_attached()
        expect(group(page, 1)).to_be_enabled()
        if asked := re.search(r"tick group (\d)", page.locator("#prompt").inner_text()):
            check_page(page)
        page.keyboard.press(asked[1] if asked else "1")
        page.keyboard.press("Enter")
    reach(page, "Thank you for playing")
    check_page(page)


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_from_concepts_to_a_prolific_study_and_its_results(page, browser, tmp_path, viewport):
    page.set_viewport_size(viewport)
    page.on("dialog", lambda dialog: dialog.accept())
    archive = shutil.make_archive(tmp_path / "concepts", "zip", write_bundles(tmp_path / "b"))
    (tmp_path / "broken.zip").write_text("no zip")
    conceptmatch(tmp_path / "data", "init")
    with serving(tmp_path / "data") as server, browser.new_context(viewport=viewport) as elsewhere:
        create_account(page, re.search(r"\S+/join/\S+", server.output)[0], "lead")
        visit(page, "Import concepts", "Library")
        upload(page, "Zip files", tmp_path / "broken.zip", "Import")
        expect(page.get_by_role("alert")).to_contain_text("not a readable zip", timeout=20_000)
        upload(page, "Zip files", archive, "Import")
        expect(page.get_by_role("status")).to_contain_text(
            "New sets of concepts: 4", timeout=20_000
        )
        check_page(page)
        press(page, "church, ABC")
        page.get_by_text("Leave out church_1").click()
        page.get_by_role("textbox", name="Reason").fill("Shows a watermark")
        visit(page, "Leave it out", "church_1")

        press(page, "Concepts")
        press(page, "New study")
        for label, value in {
            "Short name": "paid",
            "Questions in a game": "5",
            "Practice questions": "0",
            "Attention checks": "1",
            "Target number": "1",
        }.items():
            page.get_by_label(label).fill(value)
        press(page, "Save and draw the questions")
        expect(page.get_by_role("alert")).to_contain_text("multiple of 2")
        check_page(page)
        page.get_by_label("Questions in a game").fill("4")
        page.get_by_label("Exclude players").uncheck()
        visit(page, "Save and draw the questions", "Before it opens")
        visit(page, "Preview it as a player", "Your consent")
        play(page)
        press(page, "Leave")
        press(page, "Set up recruiting")
        page.get_by_role("radio", name="Prolific").check()
        page.get_by_label("Exit for a completed game").fill("C0DE42")
        check_page(page)
        press(page, "Save")
        visit(page, "Results", "No results yet")
        visit(page, "Audit", "Rules")
        expect(page.get_by_text("Shows a watermark")).to_be_visible()
        visit(page, "Publish the study", "Players")

        link = page.get_by_label("Link for players").input_value()
        player = elsewhere.new_page()
        player.goto(link.replace("{{%PROLIFIC_PID%}}", "5f3a9c"))
        play(player)
        expect(player.get_by_role("link", name="Return to Prolific")).to_have_attribute(
            "href", re.compile("cc=C0DE42$")
        )
        player.set_viewport_size({"width": 360, "height": 560})
        expect(player.get_by_role("link", name="Return to Prolific")).to_be_in_viewport(ratio=1)
        player.set_viewport_size(viewport)
        code = player.locator("code.whole").inner_text()
        expect(page.locator(".numbers")).to_contain_text("Finished 1 of 1", timeout=10_000)
        expect(page.get_by_text("The target is reached")).to_be_visible()

        visit(page, "Players", "Payment")
        visit(page, "Design", "Consent text, version 1")
        visit(page, "Results", "Verdict")
        press(page, "Members")
        visit(page, "Make a link", "Invitation link")
        create_account(player, page.get_by_label("The link").input_value(), "colleague")
        player.goto(f"{server.url}/studies/paid/players/")
        reach(player, "Your role does not allow this")
        check_page(player)
        player.goto(f"{server.url}/s/paid/withdraw/")
        player.get_by_label("Your withdrawal code").fill(code)
        check_page(player)
        visit(player, "Delete my data", "Your data is deleted")
        visit(page, "Players", "Withdrew")
        press(page, "Delete the id too")
        expect(page.get_by_role("status")).to_contain_text("That id is deleted")
        assert b"5f3a9c" not in b"".join(path.read_bytes() for path in tmp_path.glob("data/db.*"))

        press(page, "Overview")
        press(page, "Close")
        player.goto(link.replace("{{%PROLIFIC_PID%}}", "late"))
        reach(player, "This study is closed")
        check_page(player)
        visit(page, "Rehearse a copy with simulated players", "Verdict")
        with page.expect_download() as download:
            press(page, "Everything, as a zip")
        answers = zipfile.ZipFile(download.value.path()).extract(
            "paid-rehearsal/answers.csv", tmp_path
        )
        visit(page, "Plan a study from these answers", "How many players?")
        visit(page, "Analyse a file", "A table of answers")
        upload(page, "CSV or XLSX file", answers, "Analyse")
        reach(page, "Verdict")
        visit(page, "People", "Accounts")
    assert not re.search(r"Traceback|5f3a9c|/p/\w{20}", server.output)
