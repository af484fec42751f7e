# SPDX-License-Identifier: GPL-2.0
"""Headless Chromium, driven through its DevTools pipe with real mouse and key events."""

import base64
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import SCRATCH

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
         "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe"]
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, "End": 35, "Home": 36, "ArrowRight": 39,
             "ArrowDown": 40, ".": 190}
LIFETIME = "600"


class Browser:
    def __init__(self, width=1400, height=900):
        chromium = shutil.which("chromium")
        assert chromium, "this test needs chromium"
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        # Chromium reads commands from descriptor 3 and answers on 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh",
             "timeout", LIFETIME, chromium, *FLAGS, *as_root,
             f"--user-data-dir={tempfile.mkdtemp(dir=SCRATCH)}"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.unread = b""
        self.events = []
        self.session = {}

        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")
        self.call("Page.setLifecycleEventsEnabled", enabled=True)
        self.resize(width, height)

    def close(self):
        self.session = {}
        # Chromium may end before it answers.
        self.send("Browser.close")
        self.process.communicate()

    def receive(self):
        while b"\0" not in self.unread:
            chunk = self.process.stdout.read1(1 << 20)
            assert chunk, "Chromium has ended"
            self.unread += chunk
        text, _, self.unread = self.unread.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def send(self, method, **params):
        command = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(command).encode() + b"\0")
        self.process.stdin.flush()

    def call(self, method, **params):
        self.send(method, **params)
        while "id" not in (answer := self.receive()):
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def seen(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def open(self, path, fragment=""):
        # Within one page, a change of the fragment alone would load nothing.
        self.load("about:blank")
        self.events.clear()
        self.load(Path(path).resolve().as_uri() + fragment)

    def load(self, url):
        loader = self.call("Page.navigate", url=url)["loaderId"]
        # The page before this one may still report its own load.
        while not any((event["name"], event["loaderId"]) == ("load", loader)
                      for event in self.seen("Page.lifecycleEvent")):
            self.receive()

    def console(self):
        """Errors, warnings and any other message since the page was opened."""
        self.value("0")
        return self.seen("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")

    def requests(self):
        return [params["request"]["url"] for params in self.seen("Network.requestWillBeSent")]

    def value(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, (expression, answer)
        return answer["result"].get("value")

    def each(self, selector, expression):
        """Evaluates the expression with each match of the selector as node."""
        return self.value(f"[...document.querySelectorAll({json.dumps(selector)})]"
                          f".map(node => {expression})")

    def texts(self, selector):
        return self.each(selector, "node.textContent")

    def point(self, selector, text="", across=0.5, down=0.5):
        """Moves the mouse to the first match that contains the text."""
        place = self.value(f"""{{
            const node = [...document.querySelectorAll({json.dumps(selector)})]
                .find(node => node.textContent.includes({json.dumps(text)}));
            node.scrollIntoView({{ block: "nearest" }});
            const box = node.getBoundingClientRect();
            ({{ x: box.x + box.width * {across}, y: box.y + box.height * {down} }})}}""")
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **place)
        return place

    def click(self, selector, text=""):
        place = self.point(selector, text)
        for kind in "mousePressed", "mouseReleased":
            self.mouse(kind, place)

    def mouse(self, kind, place):
        self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)

    def drag(self, selector, start, end):
        """Drags from one part of a node's width to another."""
        last, first = self.point(selector, across=end), self.point(selector, across=start)
        for kind, place in ("mousePressed", first), ("mouseMoved", last), ("mouseReleased", last):
            self.mouse(kind, place)

    def wheel(self, pixels):
        self.call("Input.dispatchMouseEvent", type="mouseWheel", x=700, y=400, deltaX=0,
                  deltaY=pixels)

    def until(self, condition):
        """Waits for what the page does by itself."""
        self.call("Runtime.evaluate", awaitPromise=True, expression=f"""new Promise(
            function look(done) {{ ({condition}) ? done() : setTimeout(look, 20, done) }})""")

    def type(self, selector, text):
        """Replaces the text of a box, key by key."""
        self.click(selector)
        self.press("a", control=True)
        for character in text:
            self.press(character)

    def press(self, key, control=False, shift=False):
        text = "" if control else key if len(key) == 1 else "\r" * (key == "Enter")
        code = KEY_CODES.get(key) or ord(key.upper())
        for kind in "keyDown", "keyUp":
            self.call("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=code,
                      text=text * (kind == "keyDown"), modifiers=2 * control + 8 * shift)

    def go(self, steps):
        """Goes back or forward in the history, within the page."""
        history = self.call("Page.getNavigationHistory")
        self.value("window.moved = new Promise(done => addEventListener('popstate', done)); 0")
        self.call("Page.navigateToHistoryEntry",
                  entryId=history["entries"][history["currentIndex"] + steps]["id"])
        self.call("Runtime.evaluate", expression="moved", awaitPromise=True)

    def resize(self, width, height):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)

    def theme(self, scheme):
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": scheme}])

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
