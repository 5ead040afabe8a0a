"""Debian's Chromium, headless, driven through its DevTools protocol on a pair of pipes."""

import base64
import contextlib
import json
import os
import select
import subprocess
import time

from support import machine

PATIENCE_S = 60
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
    " --disable-sync --disable-extensions --disable-dev-shm-usage --no-proxy-server --hide-scrollbars"
    " --remote-debugging-pipe"
    " --disable-features=IsolateSandboxedIframes"  # so that a frame's errors and requests come with those of its tab
)
KEY_CODES = {
    "Backspace": 8,
    "Tab": 9,
    "Enter": 13,
    "Escape": 27,
    "ArrowLeft": 37,
    "ArrowUp": 38,
    "ArrowRight": 39,
    "ArrowDown": 40,
}


class Browser:
    """One tab. `errors` and `requests` are those since `open`.

    It has no network at all, unless it is to reach a server on `loopback`; even then it resolves no name.
    """

    def __init__(self, folder, loopback=False, size=(1440, 900)):
        command = [
            *([] if loopback else machine.offline()),
            machine.installed("chromium"),
            *FLAGS.split(),
            *(["--no-sandbox"] if os.geteuid() == 0 or not loopback else []),  # it is root in the namespace too
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
            f"--user-data-dir={folder}",
            "about:blank",
        ]
        # Chromium reads descriptor 3 and writes 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", *map(str, command)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
        )
        self.errors, self.requests = [], []
        self._unread, self._calls, self._session, self._is_loaded = b"", 0, None, False
        self._context = {}
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)["sessionId"]
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.resize(*size)

    def close(self):
        self.process.stdin.close()  # which ends it
        try:
            self.process.wait(20)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self.process.stdout.close()

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self.process.stdout], [], [], PATIENCE_S)[0], "Chromium does not answer"
            more = self.process.stdout.read(1 << 20)
            assert more, "Chromium has ended"
            self._unread += more
        text, self._unread = self._unread.split(b"\0", 1)
        message = json.loads(text)
        method, params = message.get("method"), message.get("params", {})
        if method == "Page.loadEventFired":
            self._is_loaded = True
        elif method == "Network.requestWillBeSent":
            self.requests.append(params["request"]["url"])
        elif method in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"):
            self.errors.append(params)
        return message

    def call(self, method, **params):
        self._calls += 1
        session = {"sessionId": self._session} if self._session else {}
        self.process.stdin.write(
            json.dumps({"id": self._calls, "method": method, "params": params, **session}).encode() + b"\0"
        )
        while (message := self._receive()).get("id") != self._calls:
            pass
        assert "error" not in message, message
        return message["result"]

    def resize(self, width, height, scale=1):
        self.call(
            "Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=scale, mobile=False
        )

    def open(self, url, ready="main h1"):
        for address in ("about:blank", url):
            self.errors, self.requests, self._is_loaded = [], [], False
            self.call("Page.navigate", url=address)
            while not self._is_loaded:
                self._receive()
        self.wait_for(ready)

    def evaluate(self, expression):
        answer = self.call(
            "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True, **self._context
        )
        assert "exceptionDetails" not in answer, answer["exceptionDetails"]
        return answer["result"].get("value")

    @contextlib.contextmanager
    def in_frame(self):
        """Has `evaluate`, `each` and `wait_for` look into the page's one frame, which must have loaded."""
        (child,) = self.call("Page.getFrameTree")["frameTree"]["childFrames"]
        world = self.call("Page.createIsolatedWorld", frameId=child["frame"]["id"])
        self._context = {"contextId": world["executionContextId"]}
        try:
            yield
        finally:
            self._context = {}

    def each(self, selector, expression="e.textContent"):
        """The expression for each element `e` that the selector finds."""
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(e => {expression})")

    def wait_for(self, selector):
        deadline = time.monotonic() + PATIENCE_S
        while not self.each(selector, "true"):
            assert time.monotonic() < deadline and not self.errors, f"there is no {selector}: {self.errors}"
            time.sleep(0.02)

    def _place(self, selector, text, across):
        self.wait_for(selector)
        return self.evaluate(f"""{{
            const all = [...document.querySelectorAll({json.dumps(selector)})];
            const e = all.find(e => e.textContent.includes({json.dumps(text)}));
            e.scrollIntoView({{block: "center"}});
            const box = e.getBoundingClientRect();
            ({{x: box.left + {across} * box.width, y: box.top + box.height / 2}})
        }}""")

    def _mouse(self, kind, place):
        self.call("Input.dispatchMouseEvent", type=kind, **place, button="left", clickCount=1)

    def hover(self, selector, text="", across=0.5):
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **self._place(selector, text, across))

    def click(self, selector, text=""):
        """With the mouse, on the first such element that has the text."""
        self.drag(selector, 0.5, 0.5, text)

    def drag(self, selector, start, end, text=""):
        """Between two fractions of an element's width."""
        first, last = (self._place(selector, text, across) for across in (start, end))
        self._mouse("mousePressed", first)
        self._mouse("mouseMoved", last)
        self._mouse("mouseReleased", last)
        self.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    def press(self, *keys, shift=False):
        """Each key is a character, or a name in KEY_CODES."""
        for key in keys:
            event = {"key": key, "windowsVirtualKeyCode": KEY_CODES.get(key, 0), "modifiers": 8 * shift}
            self.call(
                "Input.dispatchKeyEvent",
                type="keyDown",
                text={"Enter": "\r"}.get(key, key if len(key) == 1 else ""),
                **event,
            )
            self.call("Input.dispatchKeyEvent", type="keyUp", **event)

    def type(self, text):
        self.call("Input.insertText", text=text)

    def choose(self, selector, value):
        self.each(selector, f"(e.value = {json.dumps(value)}, e.dispatchEvent(new Event('change')))")

    def drop(self, selector, *files):
        data = {"items": [], "files": list(map(str, files)), "dragOperationsMask": 1}
        place = self._place(selector, "", 0.5)
        for kind in ("dragEnter", "dragOver", "drop"):
            self.call("Input.dispatchDragEvent", type=kind, **place, data=data)

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
