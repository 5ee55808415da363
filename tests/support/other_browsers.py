"""WebKit and Firefox as Debian has them, by WebDriver: Playwright drives only its own builds."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

from selenium import webdriver

from support.programs import installed

WIDTH, HEIGHT = 360, 560
TOOLBAR_HEIGHT = "return outerHeight - innerHeight"


@contextmanager
def firefox(folder):
    options = webdriver.FirefoxOptions()
    options.binary_location = installed("firefox-esr")
    options.add_argument("-headless")
    options.set_preference("network.dns.disabled", True)  # it would call home
    options.enable_bidi = True  # its window is never as narrow as a phone, but a viewport can be
    service = webdriver.FirefoxService(installed("geckodriver"), env=_environment(folder))
    with webdriver.Firefox(options, service) as driver:
        size = {"width": WIDTH, "height": HEIGHT}
        driver.browsing_context.set_viewport(driver.current_window_handle, size)
        yield driver


@contextmanager
def webkit(folder):
    # Its usual toolbar is wider than a phone.
    (style := folder / ".config/gtk-3.0/gtk.css").parent.mkdir(parents=True)
    style.write_text("* { min-width: 0; padding: 0; margin: 0; font-size: 4px; }")
    options = webdriver.WebKitGTKOptions()
    options.binary_location = str(next(Path("/usr/lib").glob("*/webkit2gtk-4.1/MiniBrowser")))
    options.add_argument("--automation")
    with _display() as display:
        env = _environment(folder) | {"DISPLAY": display}
        service = webdriver.WebKitGTKService(installed("WebKitWebDriver"), env=env)
        with webdriver.WebKitGTK(options=options, service=service) as driver:
            driver.set_window_size(WIDTH, HEIGHT + driver.execute_script(TOOLBAR_HEIGHT))
            yield driver


def _environment(home):
    return {**os.environ, "HOME": str(home), "XDG_CONFIG_HOME": str(home / ".config")}


@contextmanager
def _display():
    command = [installed("Xvfb"), "-displayfd", "1", "-screen", "0", "1400x1400x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as xvfb:
        try:
            yield f":{xvfb.stdout.readline().strip()}"
        finally:
            xvfb.terminate()
