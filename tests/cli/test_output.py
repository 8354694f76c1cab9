"""What `consume` prints, and that it acks nothing else."""

import json
import os
import pty
import select
import signal
import tty

from harness import BrokerTest

MANY = [b"%0100d" % number for number in range(5000)]


class Formats(BrokerTest):
    def test_each_message_ends_in_one_newline(self):
        self.fill("q", b"a", b"b\n", b"", b"\x1b\xff")
        self.assertEqual(self.take("q", 4), b"a\nb\n\n\x1b\xff\n")

    def test_json_keeps_any_body(self):
        self.fill("q", 'é "\\\n\x1b'.encode(), b"\xff\x01")
        text, binary = map(json.loads, self.take("q", 2, "--json").splitlines())
        self.assertEqual(text["body"], 'é "\\\n\x1b')
        self.assertEqual((binary["body_hex"], "body" in binary), ("ff01", False))

    def test_a_terminal_gets_no_control_characters(self):
        self.fill("q", 'é\t"\\\x1b[2J\x9b'.encode() + b"\xff")
        screen, terminal = (open(fd, "r+b", buffering=0) for fd in pty.openpty())
        with screen, terminal:
            tty.setraw(terminal)
            self.finish(self.start("consume", "q", "--count", "1", stdout=terminal))
            self.assertEqual(self.read_line(screen).decode(), 'é\t"\\\\x1b[2J\\x9b\\xff\n')


class Endings(BrokerTest):
    def test_count_claims_no_more_than_it_prints(self):
        self.fill("q", *MANY)
        self.assertEqual(self.take("q", 700).split(), MANY[:700])
        self.assert_counts("q", ready=4300, held=0, requeued=0)

    def test_a_timeout_is_an_error_only_short_of_the_count(self):
        self.fill("q", b"a")
        self.assertEqual(self.warren("consume", "q", "--timeout", "20ms").stdout, b"a\n")
        self.fill("q", b"b")
        result = self.warren("consume", "q", "--timeout", "20ms", "--count", "2", code=4)
        self.assertEqual(result.stdout, b"b\n")
        self.assertIn(b"1 of 2", result.stderr)

    def test_a_signal_is_the_ordinary_end_unless_a_count_is_unmet(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            for flags, code in (([], 0), (["--count", "2"], -number)):
                self.fill("q", b"a")
                consumer = self.start("consume", "q", *flags)
                self.assertEqual(self.read_line(consumer.stdout), b"a\n")
                consumer.send_signal(number)
                self.assertEqual(self.finish(consumer, code).stderr, b"")
                self.assert_counts("q", ready=0, held=0)

    def test_deleting_the_queue_ends_its_consumer(self):
        for words in ("consume q", "consume q -- cat", "serve q -- cat"):
            consumer = self.start(*words.split())
            self.await_field("queue", "q", "consumers", 1)
            self.warren("queue", "delete", "q")
            self.assertIn(b"deleted", self.finish(consumer, 1).stderr)

    def test_an_idle_reader_leaves_when_its_pipe_closes(self):
        self.fill("q", b"a")
        result = self.shell("warren consume q | head -1")
        self.assertEqual((result.stdout, result.stderr), (b"a\n", b""))

    def test_a_closed_pipe_is_a_signal_if_a_count_is_unmet(self):
        self.fill("q", b"a")
        result = self.shell("warren consume q --count 2 | head -1", code=128 + signal.SIGPIPE)
        self.assertEqual(result.stderr, b"")


class NothingIsLost(BrokerTest):
    def stalled_consumer(self, *flags):
        """A consumer that holds messages, and whose pipe is full."""
        self.fill("q", *MANY)
        reader, writer = os.pipe()
        self.pipe = open(reader, "rb")
        self.addCleanup(self.pipe.close)
        consumer = self.start("consume", "q", *flags, stdout=writer)
        self.until(lambda: not select.select([], [writer], [], 0)[1])
        os.close(writer)
        self.until(lambda: self.json("queue", "show", "q")["held"] > 0)
        return consumer

    def test_output_that_cannot_be_written_acks_nothing(self):
        self.fill("q", b"a", b"b")
        for redirection in ("> /dev/full", ">&-"):
            result = self.shell(f"warren consume q --count 2 {redirection}", code=1)
            self.assertIn(b"cannot write to standard output", result.stderr)
        messages = map(json.loads, self.take("q", 2, "--json").splitlines())
        self.assertEqual([(m["body"], m["attempt"]) for m in messages], [("a", 1), ("b", 1)])

    def test_a_pipe_that_is_already_closed_acks_nothing(self):
        self.fill("q", b"a", b"b")
        reader, writer = os.pipe()
        os.close(reader)
        self.assertEqual(self.finish(self.start("consume", "q", stdout=writer)).stderr, b"")
        os.close(writer)
        self.assertEqual(self.drain("q"), [b"a", b"b"])

    def test_a_pipe_that_closes_leaves_what_it_did_not_take(self):
        consumer = self.stalled_consumer()
        self.pipe.close()
        self.assertEqual(self.finish(consumer).stderr, b"")
        acked = self.json("queue", "show", "q")["acked"]
        self.assertLess(acked, len(MANY))
        self.assertEqual(self.drain("q"), MANY[acked:])

    def test_a_signal_during_a_write_neither_loses_nor_repeats(self):
        consumer = self.stalled_consumer()
        # Repeated, since one can land just before the write begins.
        self.until(lambda: consumer.send_signal(signal.SIGINT) or consumer.poll() is not None)
        self.finish(consumer)
        self.assertEqual(self.pipe.read().split() + self.drain("q"), MANY)

    def test_a_kill_during_a_write_loses_nothing(self):
        consumer = self.stalled_consumer()
        consumer.kill()
        self.await_field("queue", "q", "held", 0)
        self.assertEqual(sorted(set(self.pipe.read().split() + self.drain("q"))), MANY)

    def test_prefetch_caps_what_a_stalled_consumer_holds(self):
        self.stalled_consumer("--prefetch", "1")
        self.assertLessEqual(self.json("queue", "show", "q")["held"], 1)

    def test_a_non_blocking_pipe_is_waited_for(self):
        self.fill("q", *MANY)
        reader, writer = os.pipe()
        os.set_blocking(writer, False)
        consumer = self.start("consume", "q", "--count", str(len(MANY)), stdout=writer)
        self.until(lambda: not select.select([], [writer], [], 0)[1])
        os.close(writer)
        with open(reader, "rb") as pipe:
            self.assertEqual(pipe.read().split(), MANY)
        self.finish(consumer)
