"""The programs in examples/, each role in its own process, and the demo."""

import re
from pathlib import Path

from harness import BrokerTest, ProgramTest


class Examples(BrokerTest):
    def assert_prints(self, process, *lines):
        self.assertEqual([self.read_line(process.stdout).decode().rstrip() for _ in lines],
                         list(lines))

    def test_simple(self):
        self.execute("example-simple", "send", "hi")
        self.assert_prints(self.spawn("example-simple", "receive"), "hi")

    def test_work_queue(self):
        slow = "slow" + "." * 1000
        self.execute("example-work_queue", "add", slow, "quick")
        first = self.spawn("example-work_queue", "work")
        self.assert_prints(first, "starting " + slow)
        second = self.spawn("example-work_queue", "work")
        self.assert_prints(second, "starting quick")
        first.kill()
        self.assert_prints(second, "taking over " + slow)

    def test_publish_subscribe(self):
        subscribers = [self.spawn("example-publish_subscribe", "subscribe") for _ in range(2)]
        self.await_field("exchange", "news", "bindings", 2)
        self.assertEqual(self.execute("example-publish_subscribe", "publish", "deployed").stdout,
                         b"subscribers reached: 2\n")
        for subscriber in subscribers:
            self.assert_prints(subscriber, "deployed")

    def test_routing(self):
        watcher = self.spawn("example-routing", "watch", "warning", "error")
        self.await_field("exchange", "logs", "bindings", 2)
        for level, text in (("info", "started"), ("error", "disk full"), ("warning", "hot")):
            self.execute("example-routing", "log", level, text)
        self.assert_prints(watcher, "[error] disk full", "[warning] hot")

    def test_topics(self):
        follower = self.spawn("example-topics", "follow", "*.com", "www.#")
        self.await_field("exchange", "sites", "bindings", 2)
        for site in ("example.org", "www.example.org", "example.com"):
            self.execute("example-topics", "report", site, "up")
        self.assert_prints(follower, "www.example.org is up", "example.com is up")

    def test_rpc(self):
        self.spawn("example-rpc", "serve")
        self.await_field("queue", "greet", "consumers", 1)
        self.assertIn(b"a name is needed", self.execute("example-rpc", "call", "", code=1).stderr)
        self.assertEqual(self.execute("example-rpc", "call", "Ada").stdout, b"hello Ada\n")


class Demo(ProgramTest):
    def test_the_tour_shows_six_patterns_and_a_round_trip(self):
        output = self.execute(Path(__file__).resolve().parents[2] / "scripts/tour").stdout.decode()
        self.assertEqual(re.findall(r"^\d(?=\. )", output, re.MULTILINE), list("123456"))
        for line in ("Hello, world", "worker A got: 1, 3, 5, 7, 9", "subscriber B got: deployed",
                     "archive got: started, disk full", "com got: example.com is up, www.com is up",
                     "hello Ada"):
            self.assertIn(f"\n    {line}\n", output)
        self.assertRegex(output.split("$ warren-roundtrip")[1], "floor")
