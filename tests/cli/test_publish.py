"""How `publish` reads its input, and what it says when a message goes nowhere."""

import json
import random
import signal

from harness import PIPE, BrokerTest


class Lines(BrokerTest):
    def test_line_endings_and_marks_belong_to_no_message(self):
        for data, bodies in {
            b"a\nb\n": [b"a", b"b"],
            b"a\nb": [b"a", b"b"],
            b"a\r\nb\r\n": [b"a", b"b"],
            b"\xef\xbb\xbfa\r\nb": [b"a", b"b"],
            b"\xef\xbb\xbfa": [b"a"],
            b"\xef\xbb\xbf": [],
            b"": [],
            b"\xef\xbb\xbf\r\n\na\n \t\r\nb\n\n ": [b"a", b"b"],
            b" a\rb\t\n\xef\xbb\xbf\xff\n": [b" a\rb\t", b"\xff"],
        }.items():
            with self.subTest(data):
                self.warren("publish", "q", "--lines", data=data)
                self.assertEqual(self.drain("q"), bodies)

    def test_blank_lines_get_one_note_and_are_kept_on_request(self):
        self.warren("queue", "declare", "q")
        data = b"\n\r\na\n \n\n"
        self.assertEqual(self.warren("publish", "q", "--lines", data=data).stderr,
                         b"warren: blank lines are left out; --keep-blank publishes them\n")
        self.assertEqual(self.drain("q"), [b"a"])
        self.warren("publish", "q", "--lines", "--keep-blank", data=data)
        self.assertEqual(self.drain("q"), [b"", b"", b"a", b" ", b""])

    def test_lines_of_any_length_survive_the_read_blocks(self):
        generator = random.Random(1)
        lines = [generator.randbytes(generator.randrange(2**power)).hex().encode()
                 for power in list(range(20)) * 3]
        self.warren("publish", "q", "--lines", "--keep-blank", data=b"\r\n".join(lines) + b"\r\n")
        self.assertEqual(self.drain("q"), lines)

    def test_a_body_argument_is_split_too(self):
        self.warren("publish", "q", "--lines", "a\nb", data=b"unread")
        self.assertEqual(self.drain("q"), [b"a", b"b"])

    def test_null_keeps_every_other_byte(self):
        self.warren("publish", "q", "-0", data=b"\xef\xbb\xbfa\r\n\0b\r\0\0c")
        self.assertEqual(self.drain("q"), [b"\xef\xbb\xbfa\r\n", b"b\r", b"", b"c"])

    def test_utf16_is_refused(self):
        self.refused(1, ["UTF-16", "iconv"], "publish", "q", "--lines",
                     data="a\nb\n".encode("utf-16"))
        self.assert_counts("q", published=0)

    def test_lines_that_all_end_in_cr_are_refused(self):
        self.refused(1, ["CR alone", "tr '"], "publish", "q", "--lines", data=b"a\rb\r")
        self.assert_counts("q", published=0)

    def test_a_failure_names_the_first_line_not_published(self):
        self.warren("queue", "declare", "q", "--max-messages", "2")
        self.refused(1, ["line 4 ", "full"], "publish", "q", "--lines", "--timeout", "10ms",
                     data=b"a\n\nb\nc\nd\n")
        self.assertEqual(self.drain("q"), [b"a", b"b"])

    def test_a_signal_lets_the_lines_that_were_read_go_first(self):
        self.warren("queue", "declare", "q", "--max-messages", "1")
        publisher = self.start("publish", "q", "--lines", "--timeout", "forever", stdin=PIPE)
        publisher.stdin.write(b"a\nb\nc\nhalf a li")
        self.await_field("queue", "q", "ready", 1)
        publisher.send_signal(signal.SIGINT)
        self.assertEqual(self.take("q", 3), b"a\nb\nc\n")
        self.assertEqual(self.finish(publisher, -signal.SIGINT).stderr, b"")
        self.assert_counts("q", published=3)

    def test_a_long_file_shows_progress_on_a_terminal(self):
        self.warren("queue", "declare", "q", "--max-messages", "1")
        (self.scratch / "lines").write_bytes((b"x" * 65535 + b"\n") * 400)
        with open(self.scratch / "lines") as lines:
            terminal = self.on_terminal("publish", "q", "--lines", "--timeout", "forever",
                                        stdin=lines)
        while not terminal.read(timeout=0.3):
            self.take("q", 1)
        terminal.expect("%)\r")
        self.assertRegex(terminal.output, rb"^published \d+ messages? \(\d+%\)\r")


class Replay(BrokerTest):
    def recorded(self, queue, count):
        return [json.loads(line) for line in self.take(queue, count, "--json").splitlines()]

    def test_a_recording_comes_back_byte_for_byte_by_the_same_way(self):
        self.warren("bind", "x", "q", "#", "--type", "topic")
        self.warren("publish", "--exchange", "x", "--key", "é.k", "--header", "b=1", "--header",
                    "a=\n", "--content-type", "t", "--correlation-id", "7", "--reply-to", "r", "")
        self.warren("publish", "--exchange", "x", "--key", b"\xff", "--header", b"h=\xfe",
                    data=bytes(range(256)))
        self.warren("publish", "q", "--header", "a=1", "--header", "a=2", "direct")
        recording = self.take("q", 3, "--json")
        _, binary, twice = map(json.loads, recording.splitlines())
        self.assertEqual((binary["key_hex"], binary["headers"], binary["body_hex"]),
                         ("ff", {"h": {"$text_hex": "fe"}}, bytes(range(256)).hex()))
        self.assertEqual(twice["headers_hex"], [["61", "31"], ["61", "32"]])
        self.warren("publish", "--json", data=recording)
        self.assertEqual(self.take("q", 3, "--json"), recording)

    def test_the_command_line_overrides_the_recording(self):
        line = b'{"exchange": "gone", "key": "k", "headers": {"a": "1", "b": "2"}, "body": "hi"}'
        self.warren("bind", "x", "q", "#", "--type", "topic")
        for words in ("q --header a=9", "--exchange x", "--exchange x --key other"):
            self.warren("publish", "--json", *words.split(), data=line)
        self.assertEqual([(m["exchange"], m["key"], m["headers"]["a"], len(m["headers"]))
                          for m in self.recorded("q", 3)],
                         [("", "q", "9", 2), ("x", "k", "1", 2), ("x", "other", "1", 2)])

    def test_a_file_as_people_save_it_reads_like_a_clean_one(self):
        self.warren("publish", "q", "--json",
                    data=b'\xef\xbb\xbf{"body": "a", "key": null}\r\n \r\n\n {"body_hex": "4A"} ')
        self.assertEqual(self.drain("q"), [b"a", b"J"])

    def test_a_wrong_line_is_named_and_ends_the_replay(self):
        for line, fault in {
            b'{"body": ': "not JSON",
            b'{"body": "\xe9"}': "UTF-8",
            b'[{"body": "a"}]': "jq -c",
            b"[" * 100_000 + b"]" * 100_000: "jq -c",
            b'{"id": 7}': "--lines",
            b'{"body": {"id": 7}}': "must be a string",
            b'{"body": "a", "kye": "k"}': '"kye"',
            b'{"body": "a", "body_hex": "62"}': "keep one",
            b'{"body_hex": "abc"}': "hexadecimal",
            b'{"body": "a", "headers": {"n": {"$int8": "x"}}}': '"headers.n"',
            b'{"body": "a", "headers": {"n": 9223372036854775808}}': '"headers.n"',
            b'{"body": "a", "priority": 256}': "0 to 255",
            b'{"body": "a", "more_keys": "k"}': "an array",
            b'{"body": "a", "headers_hex": [["61"]]}': "pairs",
        }.items():
            with self.subTest(line[:40]):
                self.refused(1, ["line 3 ", fault], "publish", "q", "--json",
                             data=b'{"body": "first"}\n\n' + line + b'\n{"body": "last"}')
                self.assertEqual(self.drain("q"), [b"first"])
        self.refused(1, ["name a QUEUE"], "publish", "--json", data=b'{"body": "a"}')


class Bodies(BrokerTest):
    def test_standard_input_is_one_exact_body(self):
        for body in (b"", b"\xef\xbb\xbfa\r\n\0", random.Random(2).randbytes(3_000_000)):
            self.warren("publish", "q", data=body)
            self.assertEqual(self.take("q", 1, "--raw"), body)

    def test_any_word_can_be_a_body(self):
        words = ["", "++", "[a,b]", "{}", "status", "queue", "-5", "a b", "%%", "$(id)"]
        for word in words:
            self.warren("publish", "q", word, data=b"unread")
        for word in ("--lines", "--"):
            self.warren("publish", "q", "--", word)
        self.assertEqual(self.drain("q"), [word.encode() for word in words + ["--lines", "--"]])

    def test_properties_and_headers_travel(self):
        self.warren("publish", "q", "--header", "a=1=2", "--header", "[b=c,d]", "hi",
                    "--content-type", "text/plain", "--correlation-id", "7", "--reply-to", "r")
        self.assertEqual(json.loads(self.take("q", 1, "--json")), {
            "queue": "q", "exchange": "", "key": "q", "correlation_id": "7", "reply_to": "r",
            "content_type": "text/plain", "headers": {"a": "1=2", "[b": "c,d]"},
            "redelivered": False, "attempt": 1, "body": "hi"})

    def test_a_body_that_can_never_fit_is_refused(self):
        self.warren("queue", "declare", "q", "--max-bytes", "4K")
        self.refused(1, ["max_bytes"], "publish", "q", data=b"x" * 4097)
        self.assert_counts("q", published=0)

    def test_unreadable_input_is_an_error(self):
        for redirection in ("<&-", "< /"):
            result = self.shell(f"warren publish q {redirection}", code=1)
            self.assertIn(b"cannot read standard input", result.stderr)
        self.assert_counts("q", published=0)


class Notes(BrokerTest):
    def test_only_the_name_that_creates_a_queue_gets_a_note(self):
        self.assertEqual(self.warren("publish", "q", "a").stderr, b'warren: created queue "q"\n')
        self.assertEqual(self.warren("publish", "q", "b").stderr, b"")

    def test_mistaking_an_exchange_gets_the_remedy(self):
        self.refused(1, ['"x" does not exist', "--type"], "publish", "--exchange", "x", "a")
        self.warren("exchange", "declare", "x", "--type", "fanout")
        self.assertIn(b"publish --exchange", self.warren("publish", "x", "a").stderr)
        self.assertEqual(self.warren("bind", "y", "y", "--type", "fanout").stderr,
                         b'warren: created queue "y"\n')

    def test_reaching_no_queue_gets_one_note(self):
        result = self.warren("publish", "--exchange", "x", "--type", "topic", "--key", "k",
                             "--lines", data=b"a\nb\n")
        self.assertEqual(result.stderr.count(b"reached no queue"), 1)
        self.assertEqual(self.json("exchange", "show", "x")["unroutable"], 2)

    def test_mandatory_makes_it_an_error(self):
        self.refused(1, ["nowhere"], "publish", "--exchange", "", "--key", "nowhere", "a",
                     "--mandatory")

    def test_skip_full_drops_with_a_note(self):
        self.warren("queue", "declare", "q", "--max-messages", "1")
        result = self.warren("publish", "q", "--lines", "--skip-full", data=b"a\nb\n")
        self.assertIn(b"is full", result.stderr)
        self.assert_counts("q", ready=1, dropped=1)

    def test_a_missing_exchange_leaves_the_input_unread(self):
        result = self.shell("echo kept | { warren publish --exchange nope || cat; }")
        self.assertEqual(result.stdout, b"kept\n")
        self.assertIn(b"nope", result.stderr)
