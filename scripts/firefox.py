"""A stock Firefox, which Playwright cannot drive, behind the few page methods that checks use."""

import shutil
import socket
import time
from contextlib import contextmanager
from typing import NamedTuple

from marionette_driver.marionette import Marionette

from tests.support.browser import wait_until


@contextmanager
def firefox_page(folder):
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    if path is None:
        raise SystemExit("There is no Firefox on PATH. On Debian, install firefox-esr.")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    offline, log = {"network.dns.disabled": True}, str(folder / "firefox.log")
    driver = Marionette(bin=path, port=port, headless=True, prefs=offline, gecko_log=log)
    try:
        driver.start_session()
        driver.set_window_rect(width=1180, height=1000)
        yield Page(driver)
    finally:
        driver.cleanup()


class Page(NamedTuple):
    driver: Marionette

    def evaluate(self, code, argument=None):
        """Return the value of an expression, or what it gives if it is a function."""
        script = f"const f = ({code}); return typeof f == 'function' ? f(arguments[0]) : f;"
        return self.driver.execute_script(script, [argument], sandbox=None)

    def wait_for_timeout(self, milliseconds):
        time.sleep(milliseconds / 1000)

    def locator(self, selector):
        return Last(self, "css selector", selector)

    def get_by_role(self, role, name, exact):
        return Last(self, "xpath", f"//{role}[text()='{name}']")


class Last(NamedTuple):
    """The last element that matches, once there is one."""

    page: Page
    method: str
    target: str

    @property
    def last(self):
        return self

    def evaluate(self, code):
        return self.page.evaluate(code, self._find())

    def inner_text(self):
        return self.evaluate("(element) => element.innerText")

    def click(self):
        wait_until(lambda: self._find().is_displayed())
        self._find().click()

    def _find(self):
        return wait_until(lambda: self.page.driver.find_elements(self.method, self.target))[-1]
