"""Drives headless Chromium through its debugging pipe."""

import itertools
import json
import os
import select

from harness import DEADLINE, DEVNULL, PIPE

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--remote-debugging-pipe",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--window-size=1280,1000"]


class Browser:
    def __init__(self, test, url):
        sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
        self.process = test.spawn("sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh",
                                  "chromium", *FLAGS, *sandbox, "--user-data-dir=profile",
                                  stdin=PIPE, stderr=DEVNULL)
        test.addCleanup(self._close)
        self.events = []
        self._ids = itertools.count(1)
        self._unread = b""
        self._session = {}
        tab = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in "Runtime", "Log", "Network":
            self.call(domain + ".enable")
        self.call("Page.navigate", url=url)

    def _close(self):
        self.process.communicate(timeout=DEADLINE)

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self.process.stdout], [], [], DEADLINE)[0], "Chromium is stuck"
            data = self.process.stdout.read(1 << 20)
            assert data, "Chromium has ended"
            self._unread += data
        message, self._unread = self._unread.split(b"\0", 1)
        return json.loads(message)

    def call(self, method, **params):
        request = {"id": next(self._ids), "method": method, "params": params, **self._session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self._receive()).get("id") != request["id"]:
            self.events.append(message)
        assert "result" in message, message
        return message["result"]

    def evaluate(self, expression):
        result = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                           awaitPromise=True)
        assert "exceptionDetails" not in result, result
        return result["result"].get("value")

    def each(self, selector, expression="e.textContent"):
        """The value of `expression` for each element `e` that matches."""
        return self.evaluate(f"[...document.querySelectorAll({selector!r})].map(e => {expression})")

    def click(self, selector):
        [box] = self.each(selector, "(e.scrollIntoView(), e.getBoundingClientRect().toJSON())")
        for kind in "mousePressed", "mouseReleased":
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1,
                      x=box["x"] + box["width"] / 2, y=box["y"] + box["height"] / 2)

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]
