"""Headless Chromium, driven through the WebDriver protocol of its own driver."""

import json
import os
import re
import shutil
import subprocess
import urllib.request
from contextlib import contextmanager

CHROMIUM, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")
FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-dev-shm-usage"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]
TAB, ENTER = "\ue004", "\ue007"


class Browser:
    def __init__(self, url):
        self.url = url

    def send(self, path, body=None, method="POST"):
        request = urllib.request.Request(self.url + path, json.dumps(body or {}).encode(), method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return json.load(response)["value"]

    def devtools(self, command, **params):
        return self.send("/goog/cdp/execute", {"cmd": command, "params": params})

    def open(self, path, *, width=1280, height=900, scheme="light", media="screen"):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.devtools("Emulation.setDeviceMetricsOverride", **size)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.devtools("Emulation.setEmulatedMedia", media=media, features=features)
        self.send("/url", {"url": path.as_uri()})

    def value(self, expression):
        return self.send("/execute/sync", {"script": f"return {expression}", "args": []})

    def seen(self, selector):
        """The text of each such element that is on show."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.value(f"{found}.filter(one => one.checkVisibility()).map(one => one.innerText)")

    def press(self, keys):
        strokes = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.send("/actions", {"actions": [{"type": "key", "id": "keyboard", "actions": strokes}]})

    def click(self, xpath):
        [element] = self.send("/element", {"using": "xpath", "value": xpath}).values()
        self.send(f"/element/{element}/click")

    def complaints(self):
        """The script's errors, and whatever the page's policy refused."""
        return self.send("/se/log", {"type": "browser"})


@contextmanager
def chromium():
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium's sandbox does not start for root.
    options = {"binary": CHROMIUM, "args": FLAGS + ["--no-sandbox"] * is_root}
    wanted = {"goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "WARNING"}}
    with subprocess.Popen([DRIVER, "--port=0"], stdout=subprocess.PIPE, text=True) as driver:
        try:
            port = next(found[1] for line in driver.stdout if (found := re.search(r"successfully on port (\d+)", line)))
            browser = Browser(f"http://127.0.0.1:{port}/session")
            browser.url += "/" + browser.send("", {"capabilities": {"alwaysMatch": wanted}})["sessionId"]
            try:
                yield browser
            finally:
                browser.send("", method="DELETE")
        finally:
            driver.terminate()
