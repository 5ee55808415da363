"""A player's path, on the real server in real Chromium."""

import socket

import pytest
from playwright.sync_api import expect
from support.browsing import DESKTOP, PHONE, check_page, group, press, reach, sign_in, start_game
from support.bundles import colour_of
from support.programs import conceptmatch, exported, serving


def groups_by_rightness(page, url):
    sources = page.locator(".board img").evaluate_all(
        "all => all.map(image => image.getAttribute('src'))"
    )
    example, *groups = (colour_of(page.request.get(url + sources[i]).body()) for i in (0, 1, 6, 11))
    return sorted((1, 2, 3), key=lambda number: groups[number - 1] != example)


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_whole_game_from_consent_to_the_results_table(page, server, data, password, viewport):
    page.set_viewport_size(viewport)
    start_game(page, server.url, check_page)
    check_page(page)
    for element in [*page.locator(".board img").all(), page.get_by_role("button", name="Next")]:
        expect(element).to_be_in_viewport(ratio=1)
    for number in range(1, 41):
        reach(page, f"Question {number} of 40")
        right, wrong, _ = groups_by_rightness(page, server.url)
        for ticked in [right] if number <= 30 else [right, wrong] if number <= 35 else [wrong]:
            group(page, ticked).check()
        press(page, "Next" if number < 40 else "Finish")
    expect(page.get_by_text("32.5 of 40 points")).to_be_visible()
    check_page(page)
    answers = exported(data)
    assert [row["score"] for row in answers] == ["1.0"] * 30 + ["0.5"] * 5 + ["0.0"] * 5
    assert {row["device"] for row in answers} == {"desktop"}
    assert all(0 < int(row["response_ms"]) < 60_000 for row in answers)

    page.goto(server.url)
    check_page(page)
    sign_in(page, password)
    expect(page.get_by_text("1 finished of 1 started")).to_be_visible()
    check_page(page)
    press(page, "pilot")
    press(page, "Results")
    rows = page.get_by_role("group", name="Results by condition").locator("tbody tr")
    expect(rows).to_have_count(2)
    abc, craft = (float(row.get_by_role("cell").first.inner_text()) for row in rows.all())
    assert (abc + craft) / 2 == 81.25
    check_page(page)


def test_keys_tick_and_three_ticks_cannot_be_sent(page, server, data):
    start_game(page, server.url)
    for key in ("Enter", "1", "2", "3", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("status")).to_have_text("Tick at most two groups.")
    for key in ("2", "Enter", "Enter"):
        page.keyboard.press(key)
    reach(page, "Question 2 of 40")
    assert [row["ticked"] for row in exported(data)] == ["1+3"]


def test_pictures_enlarge_beside_the_example_without_ticking(page, server, data):
    start_game(page, server.url)
    small = page.locator(".tiles img").first.bounding_box()["width"]
    page.get_by_role("button", name="Enlarge: Group 2").press("Enter")
    pictures = page.get_by_role("dialog").locator("img")
    expect(pictures).to_have_count(6)
    assert small > 55
    assert min(picture.bounding_box()["width"] for picture in pictures.all()) > 2 * small
    check_page(page)
    for key in ("1", "Escape"):
        page.keyboard.press(key)
    expect(page.locator(":checked")).to_have_count(0)
    box = page.locator(".tiles img").last.bounding_box()
    page.mouse.click(box["x"] + 5, box["y"] + 5)
    expect(group(page, 3)).to_be_checked()


def test_the_next_questions_pictures_are_there_before_it_is(page, server, data):
    start_game(page, server.url)
    page.wait_for_load_state("networkidle")
    loaded = page.evaluate("performance.getEntriesByType('resource').map(entry => entry.name)")
    group(page, 1).check()
    press(page, "Next")
    reach(page, "Question 2 of 40")
    assert set(page.locator(".board img").evaluate_all("all => all.map(image => image.src)")) < set(
        loaded
    )


def test_a_reply_lost_after_the_commit_is_retried_and_stored_once(page, server, data):
    start_game(page, server.url)
    page.route("**/answer/", lambda route: (route.fetch(), route.abort()), times=1)
    group(page, 2).check()
    press(page, "Next")
    reach(page, "Question 2 of 40")
    assert [row["ticked"] for row in exported(data)] == ["2"]


def test_reload_back_and_a_second_tab_neither_lose_nor_change_an_answer(page, server, data):
    start_game(page, server.url)
    stale = page.context.new_page()
    stale.goto(page.url)
    group(page, 1).check()
    page.get_by_role("button", name="Next").dblclick()
    reach(page, "Question 2 of 40")
    group(stale, 2).check()
    press(stale, "Next")
    reach(stale, "Question 2 of 40")
    page.context.clear_cookies()
    page.reload()
    page.go_back()
    page.go_forward()
    reach(page, "Question 2 of 40")
    assert [row["ticked"] for row in exported(data)] == ["1"]


def test_answering_and_the_timer_wait_for_every_picture(page, server, data):
    start_game(page, server.url)
    last = page.locator(".board img").last.get_attribute("src")
    page.route(f"**{last}*", lambda route: route.abort())
    page.reload()
    expect(page.get_by_role("status")).to_contain_text("did not load")
    page.wait_for_timeout(2500)
    expect(group(page, 1)).to_be_disabled()
    page.unroute_all()
    group(page, 1).check()
    press(page, "Next")
    reach(page, "Question 2 of 40")
    assert int(exported(data)[0]["response_ms"]) < 2500


def test_a_killed_server_loses_nothing_and_the_page_retries(page, server, data):
    start_game(page, server.url)
    group(page, 3).check()
    press(page, "Next")
    reach(page, "Question 2 of 40")
    group(page, 2).check()
    server.kill()
    press(page, "Next")
    expect(page.get_by_role("status")).to_contain_text("not saved yet")
    with serving(data, server.url.rpartition(":")[2]):
        reach(page, "Question 3 of 40")
    assert [row["ticked"] for row in exported(data)] == ["3", "2"]


def test_a_port_in_use_and_a_missing_data_folder_are_named(data, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        output = conceptmatch(data, "serve", "--port", taken.getsockname()[1], status=1)
    assert "Choose another --port" in output
    assert "Run `conceptmatch init`" in conceptmatch(tmp_path / "absent", "serve", status=1)
