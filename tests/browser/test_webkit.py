"""The lectures and every page in WebKit, the engine of Safari and of browsers on an iPhone."""

import os
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlencode

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

from attention_lab.viz.lessons.common.page import find
from tests.conftest import lacking

from .conftest import LECTURES, PATHS, SETTLED, SIDEWAYS, VISIT, starts_training

_LAPTOP = (1366, 768)
_NOTE_ERRORS = """() => {
  window.errors = [];
  addEventListener("error", ({ message }) => errors.push(message));
  addEventListener("unhandledrejection", ({ reason }) => errors.push(`${reason}`));
  console.error = (...parts) => errors.push(parts.join(" "));
}"""
# A window cannot be as narrow as a phone, so the app is in a frame of that size.
_IN_A_FRAME = """(address, width, height) => {
  const frame = Object.assign(document.createElement("iframe"), { src: address, width, height });
  document.body.replaceChildren(frame);
}"""
_PRESS_STOP = """() => {
  const buttons = [...document.querySelectorAll("[data-testid=stMain] .stButton button")];
  const stop = buttons.find((button) => button.innerText.trim() === "Stop");
  stop?.click();
  return stop;
}"""
# Moves a slider far more often than WebKit lets the address change.
_SCRUB = """(slider) => {
  for (let move = 0; move < 120; move++) {
    slider.value = move % 2 ? slider.min : slider.max;
    for (const type of ["input", "change"])
      slider.dispatchEvent(new Event(type, { bubbles: true }));
  }
  slider.value = 2;
  slider.dispatchEvent(new Event("input", { bubbles: true }));
}"""


@pytest.fixture(scope="module")
def driver():
    program = next(Path("/usr/lib").glob("*/webkit2gtk-*/MiniBrowser"), None)
    if not (program and shutil.which("WebKitWebDriver") and shutil.which("Xvfb")):
        lacking("Debian's webkit2gtk-driver and xvfb")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1500x1000x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as screen:
        try:
            settings = {
                "DISPLAY": f":{screen.stdout.readline().strip()}",
                "WEBKIT_DISABLE_SANDBOX_THIS_IS_DANGEROUS": "1",  # it cannot start in a container
                "WEBKIT_DISABLE_COMPOSITING_MODE": "1",
            }
            options = webdriver.WebKitGTKOptions()
            options.binary_location = str(program)
            options.add_argument("--automation")
            service = webdriver.WebKitGTKService(env=os.environ | settings)
            with webdriver.WebKitGTK(options=options, service=service) as started:
                started.set_window_size(1450, 950)
                started.set_script_timeout(120)
                yield started
        finally:
            screen.terminate()


class WebKitTab:
    def __init__(self, driver, url, size, **query):
        self.driver, self.url = driver, url
        driver.get(f"{url}/_stcore/health")
        self.run(_IN_A_FRAME, f"{url}/?{urlencode(query)}", *size)
        driver.switch_to.frame(0)
        self.wait("() => document.querySelector('[data-testid=stApp]')")
        self.run(_NOTE_ERRORS)
        self.wait(SETTLED)

    def run(self, function, *arguments):
        return self.driver.execute_script(f"return ({function})(...arguments)", *arguments)

    def wait(self, condition, *arguments):
        holds = f"(...all) => Boolean(({condition})(...all))"
        WebDriverWait(self.driver, 120, 0.1).until(lambda _: self.run(holds, *arguments), condition)

    def visit(self, name):
        self.run(VISIT, f"{self.url}/{PATHS[name]}")
        view = f".st-key-lesson-{name}-{next(iter(find(name).views))}"
        self.wait("(view) => document.querySelector(view)", view)
        self.wait(SETTLED)

    def faults(self):
        wide = [self.run("() => location.href")] if self.run(SIDEWAYS) else []
        return wide + self.run("() => errors.splice(0)")


@pytest.mark.parametrize("size", [_LAPTOP, (390, 800)], ids=["laptop", "phone"])
def test_every_page_draws_and_takes_a_sentence(driver, server, size):
    tab, faults = WebKitTab(driver, server.url, size), []
    for name in PATHS:
        tab.visit(name)
        assert driver.find_elements(By.CSS_SELECTOR, ".lab > *, .lab-chips, .lab-table"), name
        faults += tab.faults()
    tab.visit("attention")
    box = driver.find_element(By.CSS_SELECTOR, ".st-key-top textarea")
    tab.run("(box) => box.select()", box)
    box.send_keys(" Hello", Keys.ENTER)
    tab.wait("() => document.querySelector('.lab-map .columns')?.textContent.includes('Hello')")
    assert faults + tab.faults() == []


@pytest.mark.parametrize("lecture", LECTURES, ids=str)
def test_a_lecture_runs_to_its_end(driver, server, lecture):
    tab, faults = WebKitTab(driver, server.url, _LAPTOP, **lecture), []
    progress = "document.querySelector('.lab-lecture progress')"
    number = "new URLSearchParams(location.search).get('lecture')"
    for _ in range(2 * tab.run(f"() => {progress}.max")):  # a question takes two presses
        driver.find_element(By.CSS_SELECTOR, "[data-lecture=on]").click()
        tab.wait(f"() => {progress}?.value === Number({number})")
        if starts_training(tab.run("() => location.href")):
            tab.wait(_PRESS_STOP)
        tab.wait(SETTLED)
        faults += tab.faults()
        if tab.run(f"() => {progress}.value === {progress}.max"):
            break
    assert tab.run(f"() => {progress}.value === {progress}.max") and faults == []


def test_scrubbing_does_not_pass_the_limit_on_changes_of_address(driver, server):
    tab = WebKitTab(driver, server.url, _LAPTOP)
    for name in "overview", "decode":
        tab.visit(name)
        tab.run(_SCRUB, driver.find_element(By.CSS_SELECTOR, ".lab input[type=range]"))
    tab.wait("() => location.search.includes('step=2')")
    assert tab.faults() == []
