"""Whole games in WebKit and Firefox at a phone's size, with Back, reload and a broken network."""

import os
import time
from contextlib import suppress
from pathlib import Path

import pytest
from selenium.common import WebDriverException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait
from support.designs import ETHICS
from support.other_browsers import WIDTH, firefox, webkit
from support.programs import conceptmatch, exported
from support.relay import relayed

pytestmark = [
    pytest.mark.hosting,
    pytest.mark.filterwarnings("ignore:setting remote_server_addr"),  # Selenium's own call
]
QUESTIONS = 8
FIRST_STEP = 2  # after the practice
IS_IN_VIEW = """
    const box = arguments[0].getBoundingClientRect();
    return box.width > 0 && box.top >= 0 && box.bottom <= innerHeight + 1;
"""


@pytest.fixture(scope="module", params=[webkit, firefox])
def driver(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("browser")) as started:
        yield started


class Phone:
    def __init__(self, driver, task):
        self.driver, self.task = driver, task

    def until(self, condition, what):
        wait = WebDriverWait(self.driver, 20, 0.05, ignored_exceptions=[WebDriverException])
        return wait.until(lambda _: condition(), f"Waited in vain for {what}")

    def find(self, selector):
        return self.until(lambda: self.driver.find_element("css selector", selector), selector)

    def reach(self, text):
        script = "return document.readyState === 'complete' ? document.body.innerText : ''"
        self.until(lambda: text in self.driver.execute_script(script), text)

    def press(self, name):
        path = f"//*[self::a or self::button][normalize-space()='{name}']"
        self.until(lambda: self.driver.find_element("xpath", path).click() is None, name)

    def reach_step(self, step):
        self.find(f'form:not(.loading) > [name=step][value="{step}"]')

    def choose(self, number):
        if self.task == "describe":
            self.find("[name=description]").send_keys(str(number))
        else:
            self.find(f'label:has([name=group][value="{number}"])').click()

    def answer(self, step):
        self.reach_step(step)
        self.choose(step % 3 + 1)
        self.find("#send").click()
        self.find(".confidence:not([hidden], .settling) [value='4']").click()

    def check(self, name, in_view=None):
        """No wider than the screen, and with these elements in sight."""
        if folder := os.environ.get("CONCEPTMATCH_TEST_SCREENSHOTS"):
            self.driver.save_screenshot(Path(folder, f"{self.driver.name}-{self.task}-{name}.png"))
        widths = "return [innerWidth, document.documentElement.scrollWidth]"
        screen, page = self.driver.execute_script(widths)
        assert page <= screen == WIDTH
        for element in self.driver.find_elements("css selector", in_view) if in_view else []:
            assert self.driver.execute_script(IS_IN_VIEW, element)


def enter(phone, relay):
    phone.driver.get(f"{relay.url}/s/{phone.task}/")
    phone.check("consent")
    for box in phone.driver.find_elements("css selector", ".consent-items label"):
        box.click()
    agree = phone.find(".actions button")
    ActionChains(phone.driver).scroll_to_element(agree).double_click(agree).perform()
    phone.reach("About you")
    phone.driver.back()
    phone.reach("This browser has a game in progress")
    phone.press("Continue your game")
    for name in ("is_expert", "before_colour_vision"):
        phone.find(f"label:has([name={name}])").click()
    phone.find("[name=age]").send_keys("24")
    phone.check("about")
    phone.press("Continue")
    phone.reach("How to play")
    phone.check("instructions")
    with relay.losing("pictures"):
        phone.press("Start the practice")
        phone.reach("A picture did not load")
    for step, onward in enumerate(("Continue", "Start the game")):
        phone.answer(step)
        phone.find("#screen:not(.settling) #verdict")
        phone.check("feedback", in_view=".board img, .board-actions")
        phone.press(onward)


def look_closely_and_reload(phone, step):
    phone.reach_step(step)
    phone.choose((step + 1) % 3 + 1)
    phone.check("question", in_view=".board img, #send")
    phone.find("[data-enlarge]").click()
    phone.check("enlarged", in_view="dialog[open] button")
    phone.press("Close")
    time.sleep(1)
    phone.driver.refresh()  # which must neither restore that choice nor restart the timer
    phone.answer(step)


def go_back_to_the_start(phone, current_screen):
    """Browsers differ in how many pages of a game they keep. None may show an earlier screen."""
    for _ in range(10):
        phone.driver.back()
        if "/s/" in phone.driver.current_url:
            return
        phone.reach(current_screen)


def go_back_and_forward(phone, step):
    phone.reach_step(step)
    phone.press("Stop or withdraw")
    phone.reach("Delete my data")
    phone.driver.back()
    phone.answer(step)
    phone.reach_step(step + 1)
    go_back_to_the_start(phone, "Question 3 of 8")
    phone.reach("This browser has a game in progress")
    phone.driver.forward()


def lose_the_connection(phone, relay, step):
    for offset, lost in enumerate(("requests", "replies")):
        phone.reach_step(step + offset)
        with relay.losing(lost):
            phone.answer(step + offset)
            phone.reach("Your answer is not saved yet")
            phone.check("unsaved", in_view=".message")
    phone.reach_step(step + 2)
    with relay.losing("requests"):
        phone.answer(step + 2)
        phone.reach("Your answer is not saved yet")
        with suppress(WebDriverException):  # it ends on the browser's own error page
            phone.driver.refresh()
    phone.driver.refresh()


@pytest.mark.parametrize("task", ["matching", "intruder", "describe"])
def test_a_whole_game_with_every_mishap_stores_each_answer_once(driver, task, server, data):
    (design := data.parent / "design.toml").write_text(ETHICS.replace('instructions = "', "# "))
    options = ["--questions", QUESTIONS, "--pool", 16, "--practice", 1, "--attention-checks", 0]
    conceptmatch(data, "create_study", task, "--design", design, "--task", task, *options)
    conceptmatch(data, "publish_study", task)
    phone = Phone(driver, task)
    with relayed(server.url) as relay:
        enter(phone, relay)
        look_closely_and_reload(phone, 2)
        go_back_and_forward(phone, 3)
        lose_the_connection(phone, relay, 4)
        phone.answer(7)
        phone.answer(8)
        phone.reach_step(9)
        phone.choose(1)
        phone.driver.switch_to.active_element.send_keys(Keys.ENTER)
        phone.find(".confidence:not([hidden])")
        phone.driver.switch_to.active_element.send_keys("4")
        phone.find("#screen:not(.settling) label:has([name=after_effort])").click()
        phone.check("after")
        phone.press("Continue")
        phone.reach("Thank you for playing")
        phone.check("finished", in_view=".code")
        (code := phone.find(".code code")).click()
        assert driver.execute_script("return getSelection().toString()").strip() == code.text
        go_back_to_the_start(phone, "Thank you for playing")
        phone.reach("This browser has already finished the game")
    rows = exported(data, task)
    column = "description" if task == "describe" else "ticked"
    steps = range(FIRST_STEP, FIRST_STEP + QUESTIONS)
    assert [(row[column], row["confidence"]) for row in rows] == [
        (str(step % 3 + 1), "4") for step in steps
    ]
    assert int(rows[0]["response_ms"]) > 1000
    assert "Traceback" not in server.output
