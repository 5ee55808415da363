"""Small screens, hanging connections and double taps, in real Chromium."""

import pytest
from playwright.sync_api import expect
from support.browsing import check_page, group, press, reach, start_game
from support.players import Player
from support.programs import conceptmatch, exported

SCREENS = [(1366, 657), (1280, 600), (844, 340), (360, 560)]


def expect_in_view(*elements):
    for element in elements:
        expect(element).to_be_in_viewport(ratio=1)


def double_tap(page, button):
    """Slowly enough for the reply to the first tap to arrive."""
    box = button.bounding_box()
    for _ in range(2):
        page.mouse.click(box["x"] + box["width"] - 20, box["y"] + box["height"] / 2)
        page.wait_for_timeout(200)


@pytest.mark.parametrize("language", ["en", "de"])
def test_the_pictures_the_button_and_the_warning_are_all_in_view(page, server, data, language):
    conceptmatch(data, "create_study", "other", "--language", language, "--practice", 0)
    conceptmatch(data, "publish_study", "other")
    page.goto(server.url + Player(1, "other").start(server.url).link)
    page.locator(".tiles").first.wait_for()
    page.set_viewport_size({"width": 360, "height": 560})
    page.get_by_role("checkbox").first.check()
    for enlarge in page.locator(".group [data-enlarge]").all():
        assert enlarge.bounding_box()["height"] >= 44
    enlarge.click()
    close = page.get_by_role("dialog").get_by_role("button")
    expect_in_view(close)
    assert close.evaluate("button => button.scrollWidth <= button.clientWidth")
    close.click()

    page.route("**/answer/", lambda route: route.abort())
    page.locator("#send").click()
    expect(page.get_by_role("status")).not_to_be_empty()
    for width, height in SCREENS:
        page.set_viewport_size({"width": width, "height": height})
        pictures, actions = page.locator(".board img").all(), page.locator(".board-actions")
        expect_in_view(page.locator("#send"), page.get_by_role("status"), *pictures)
        last = pictures[-1].bounding_box()
        assert last["y"] + last["height"] <= actions.bounding_box()["y"]
        assert last["width"] >= 52
        check_page(page)


def test_a_hanging_picture_is_told_of_and_fetched_again(page, server):
    start_game(page, server.url)
    page.clock.install()
    last = page.locator(".board img").last.get_attribute("src")
    page.route(f"**{last}", lambda route: None)
    page.reload(wait_until="domcontentloaded")
    expect(page.get_by_role("status")).to_contain_text("Loading the pictures")
    page.clock.run_for(10_000)
    expect(group(page, 1)).to_be_enabled()


def test_a_hanging_answer_is_told_of_and_survives_a_reload(page, server, data):
    start_game(page, server.url)
    warnings = []
    page.on("dialog", lambda dialog: (warnings.append(dialog.type), dialog.accept()))
    page.route("**/answer/", lambda route: None, times=1)
    group(page, 2).check()
    press(page, "Next")
    expect(page.get_by_role("status")).to_contain_text("Saving your answer", timeout=2000)
    page.reload()
    reach(page, "Question 2 of 40")
    assert (warnings, [row["ticked"] for row in exported(data)]) == (["beforeunload"], ["2"])


def test_a_reload_does_not_restart_the_timer(page, server, data):
    start_game(page, server.url)
    page.wait_for_timeout(1000)
    page.reload()
    group(page, 1).check()
    press(page, "Next")
    reach(page, "Question 2 of 40")
    assert int(exported(data)[0]["response_ms"]) > 1000


def test_a_double_tap_skips_no_feedback_and_a_second_device_is_told(page, server):
    link = server.url + Player(1).start(server.url).link
    other = page.context.new_page()
    for device, ticked in ((other, 2), (page, 1)):
        device.goto(link)
        group(device, ticked).check()
    double_tap(page, page.get_by_role("button", name="Check"))
    expect(page.get_by_text("Right answer")).to_be_visible()
    press(other, "Check")
    reach(other, "Practice 2 of 2")
    expect(other.get_by_role("status")).to_contain_text("The first answer stands")


def test_going_back_offers_the_game_and_withdrawing_midway_works(page, server, data):
    page.set_viewport_size({"width": 360, "height": 560})
    start_game(page, server.url)
    page.goto(f"{server.url}/s/pilot/")
    expect_in_view(page.get_by_role("link", name="Continue your game"))
    expect(page.get_by_role("button")).to_have_count(0)
    check_page(page)
    press(page, "Continue your game")
    press(page, "Stop or withdraw")
    reach(page, "Withdraw your data")
    check_page(page)
    page.get_by_role("button", name="Delete my data").dblclick()
    reach(page, "Your data is deleted")
    check_page(page)
