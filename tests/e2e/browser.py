"""Headless Chromium, driven through ChromeDriver's WebDriver protocol on loopback."""

import json
import os
import re
import shutil
import signal
import subprocess
import urllib.error
import urllib.request

from harness import PATIENCE, wait_for
from web import OPENER

ELEMENT = "element-6066-11e4-a52e-4f735466cecf"
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    # Animation in software would take most of the tests' time.
    "--force-prefers-reduced-motion",
]


def program(*names):
    path = next(filter(None, map(shutil.which, names)), None)
    assert path, f"{names[0]} is not on the PATH; scripts/test installs it"
    return path


class Browser:
    def __init__(self, folder):
        chromium = program("chromium", "chromium-browser")
        log = folder / "chromedriver.txt"
        with open(log, "w") as output:
            self.driver = subprocess.Popen(
                [program("chromedriver"), "--port=0"],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env={**os.environ, "XDG_CONFIG_HOME": str(folder), "XDG_CACHE_HOME": str(folder)},
                start_new_session=True,
            )
        flags = [*FLAGS, f"--user-data-dir={folder}/profile"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        wishes = {
            "goog:chromeOptions": {"binary": chromium, "args": flags},
            "goog:loggingPrefs": {"browser": "ALL"},
        }
        try:
            started = wait_for(lambda: re.search(r"successfully on port (\d+)", log.read_text()))
            self.url = f"http://127.0.0.1:{started[1]}/session"
            self.url += "/" + self.call("", capabilities={"alwaysMatch": wishes})["sessionId"]
        except BaseException:
            self.end_processes()
            raise

    def call(self, path, **body):
        try:
            with OPENER.open(self.url + path, json.dumps(body).encode(), PATIENCE) as answer:
                return json.load(answer)["value"]
        except urllib.error.HTTPError as error:
            raise AssertionError(json.load(error)["value"]["message"]) from None

    def devtools(self, command, **parameters):
        return self.call("/goog/cdp/execute", cmd=command, params=parameters)

    def open(self, url, width=1400, height=900, scheme="light"):
        self.resize(width, height)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.devtools("Emulation.setEmulatedMedia", features=features)
        self.call("/url", url=url)

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.devtools("Emulation.setDeviceMetricsOverride", **size)

    def run(self, script, *args):
        return self.call("/execute/sync", script=script, args=args)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.run(script, selector)

    def wait(self, selector, text=""):
        """Gives the text of the first such element that has `text` in it."""
        found = wait_for(
            lambda: [each for each in self.texts(selector) if text in each],
            f"{text!r} in {selector}",
        )
        return found[0]

    def element(self, selector):
        self.wait(selector)
        return "/element/" + self.call("/element", using="css selector", value=selector)[ELEMENT]

    def click(self, selector):
        self.call(f"{self.element(selector)}/click")

    def press(self, selector, keys):
        self.call(f"{self.element(selector)}/value", text=keys)

    def complaints(self):
        """What the console has got since the last call, failed requests included."""
        return [entry["message"] for entry in self.call("/se/log", type="browser")]

    def close(self):
        try:
            OPENER.open(urllib.request.Request(self.url, method="DELETE"), timeout=PATIENCE).close()
        finally:
            self.end_processes()

    def end_processes(self):
        os.killpg(self.driver.pid, signal.SIGKILL)
        self.driver.wait()
