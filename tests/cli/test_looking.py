"""The verbs that look at messages and routes, and change neither."""

import json
import signal

from harness import BrokerTest


class Peek(BrokerTest):
    def test_it_shows_held_messages_too_and_claims_none(self):
        self.fill("q", *[b"%d" % number for number in range(12)])
        self.holder("q", "worker")
        self.assertEqual(self.warren("queue", "peek", "q").stdout.split(),
                         [b"%d" % number for number in range(10)])
        lines = self.warren("queue", "peek", "q", "--count", "2", "--json").stdout
        self.assertEqual([(m["standing"], m["body"]) for m in map(json.loads, lines.splitlines())],
                         [("held", "0"), ("ready", "1")])
        self.assert_counts("q", ready=11, held=1, requeued=0, consumers=1)
        self.warren("publish", "copy", "--json", data=lines)
        self.assertEqual(self.drain("copy"), [b"0", b"1"])

    def test_a_terminal_gets_a_line_for_each_message(self):
        self.fill("q", b'"a"\nb\x1b[2J', ("x" + "é" * 1000).encode())
        self.env["NO_COLOR"] = "1"
        self.assertEqual(self.on_terminal("queue", "peek", "q").finish().splitlines(), [
            "STANDING  ATTEMPT  KEY  BYTES  BODY",
            r'ready           1  q       9B  "a"\nb\x1b[2J',
            "ready           1  q    1.95K  x" + "é" * 100 + "…"])


class Tap(BrokerTest):
    def send(self, key, body):
        self.warren("publish", "--exchange", "x", "--key", key, "--timeout", "0", data=body)

    def test_it_copies_what_matches_with_its_key(self):
        self.warren("bind", "x", "q", "#", "--type", "topic")
        tap = self.start("tap", "x", "eu.*", "--count", "1")
        self.await_field("exchange", "x", "bindings", 2)
        self.send("us.1", b"a")
        self.send("eu.1", b"b")
        self.assertEqual(self.finish(tap).stdout, b"eu.1\tb\n")
        self.assertEqual(self.drain("q"), [b"a", b"b"])
        self.await_field("exchange", "x", "bindings", 1)

    def test_all_of_a_direct_exchange_is_the_keys_that_are_bound(self):
        for queue, key in (("q", "a"), ("q", "b"), ("r", "b")):
            self.warren("bind", "x", queue, key, "--type", "direct")
        tap = self.start("tap", "x", "--count", "2")
        self.await_field("exchange", "x", "bindings", 5)
        self.send("a", b"1")
        self.send("b", b"2")
        self.assertEqual(self.finish(tap).stdout, b"a\t1\nb\t2\n")

    def test_publishers_count_it_as_a_queue(self):
        self.warren("exchange", "declare", "x", "--type", "topic")
        tap = self.start("tap", "x", "--count", "1")
        self.await_field("exchange", "x", "bindings", 1)
        self.warren("publish", "--exchange", "x", "--key", "k", "a", "--mandatory")
        self.assertEqual(self.finish(tap).stdout, b"k\ta\n")
        self.assertEqual(self.json("exchange", "show", "x")["unroutable"], 0)

    def test_a_stopped_tap_holds_up_no_publisher(self):
        self.warren("bind", "x", "q", "--type", "fanout")
        tap = self.start("tap", "x", "--max-bytes", "4K", "--raw")
        self.await_field("exchange", "x", "bindings", 2)
        tap.send_signal(signal.SIGSTOP)
        self.await_field("client", "warren tap", "state", "stopped")
        self.send("", b"x" * 100_000)
        self.warren("publish", "--exchange", "x", "--lines", "--timeout", "0", data=b"y\n" * 5000)
        self.assert_counts("q", ready=5001)
        kept = self.json("queue", "list")[1]["ready"]
        tap.send_signal(signal.SIGCONT)
        self.until(lambda: self.json("queue", "list")[1]["acked"] == kept)
        tap.terminate()
        result = self.finish(tap)
        self.assertEqual(result.stdout, b"y" * kept)
        self.assertIn(b"missed %d messages" % (5001 - kept), result.stderr)


class Graph(BrokerTest):
    def setUp(self):
        super().setUp()
        self.warren("bind", "sites", "shops", "*.com", "--type", "topic")
        self.warren("bind", "sites", "shops", "www.#")
        self.warren("bind", "news", '<b>"\\N&\n', "--type", "fanout")
        self.warren("queue", "declare", "alone")

    def test_dot(self):
        self.assertEqual(self.warren("graph").stdout.decode().splitlines(), [
            'digraph warren {',
            '  rankdir=LR;',
            r'  x0 [shape=hexagon, label="news\nfanout"];',
            r'  x1 [shape=hexagon, label="sites\ntopic"];',
            r'  q0 [shape=box, style=rounded, label="&#34;<b>\\&#34;\\\\N&#38;\\n&#34;"];',
            '  x0 -> q0;',
            '  q1 [shape=box, style=rounded, label="shops"];',
            r'  x1 -> q1 [label="*.com\nwww.#"];',
            '  q2 [shape=box, style=rounded, label="alone"];',
            '}'])

    def test_mermaid_of_one_exchange(self):
        self.assertEqual(self.warren("graph", "sites", "--format", "mermaid").stdout.decode(),
                         'flowchart LR\n  x0{{"sites<br>topic"}}\n  q0("shops")\n'
                         '  x0 -->|"#42;.com<br>www.#35;"| q0\n')
        self.assertIn(b'q0("#34;#60;b#62;#92;#34;#92;#92;N#38;#92;n#34;")',
                      self.warren("graph", "news", "--format", "mermaid").stdout)
        self.refused(1, ["nope"], "graph", "nope")

    def test_dead_letters_are_dashed(self):
        self.warren("queue", "declare", "alone", "--dead-letter-exchange", "news")
        self.warren("queue", "declare", "shops.dead")
        self.assertTrue(self.warren("graph", "--format", "mermaid").stdout.endswith(
            b"  q2 -.->|dead letters| x0\n  q1 -.->|dead letters| q3\n"))

    def test_an_edge_names_only_its_first_keys(self):
        for key in "abcdefghi":
            self.warren("bind", "sites", "shops", key)
        self.assertIn(rb'\nf\ng\nand 3 more"', self.warren("graph").stdout)
