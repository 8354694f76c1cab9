"""Durable queues, expiry and dead letters."""

import os
import shutil
import signal

from harness import PIPE, BrokerTest


class Confirm(BrokerTest):
    def test_what_is_confirmed_outlasts_the_directory(self):
        self.warren("queue", "declare", "q", "--durable")
        result = self.warren("publish", "q", "--lines", "--confirm", data=b"a\nb\n")
        self.daemon.kill()
        self.daemon.wait()
        self.assertEqual(result.stderr, b"")
        shutil.rmtree(self.dir)
        self.start_daemon()
        self.assertEqual(self.json("status")["data"], self.env["WARREN_DATA"])
        self.assertEqual(self.drain("q"), [b"a", b"b"])

    def test_it_waits_for_the_daemon(self):
        self.warren("queue", "declare", "q", "--durable")
        publisher = self.start("publish", "q", "--lines", "--confirm", "--timeout", "20ms",
                               stdin=PIPE)
        publisher.stdin.write(b"a\n")
        self.await_field("queue", "q", "ready", 1)
        self.daemon.send_signal(signal.SIGSTOP)
        self.addCleanup(self.daemon.send_signal, signal.SIGCONT)
        os.waitpid(self.daemon.pid, os.WUNTRACED)
        self.assertIn(b"unknown", self.finish(publisher, 4, b"b\n").stderr)

    def test_reaching_no_durable_queue_gets_a_note(self):
        self.warren("bind", "x", "q", "--type", "fanout")
        for words in ("q", "--exchange x"):
            self.assertIn(b'"q" is not durable',
                          self.warren("publish", *words.split(), "a", "--confirm").stderr)


class Expiry(BrokerTest):
    def test_an_expired_message_is_counted_and_not_delivered(self):
        self.warren("publish", "q", "stale", "--ttl", "1ms")
        self.warren("publish", "q", "fresh", "--ttl", "1h")
        self.await_field("queue", "q", "expired", 1)
        self.assertEqual(self.drain("q"), [b"fresh"])


class Move(BrokerTest):
    def test_dead_letters_can_be_read_and_sent_back(self):
        self.warren("queue", "declare", "jobs", "--max-attempts", "2", "--retry-delay", "1ms")
        self.fill("jobs", b"a", b"b")
        result = self.warren("consume", "jobs", "--count", "4", "--", "false", code=1)
        self.assertEqual(result.stderr.count(b"on attempt 2"), 2)
        self.await_field("queue", "jobs", "dead_lettered", 2)
        self.assertRegex(self.on_terminal("queue", "peek", "jobs.dead").finish(),
                         "REASON.*\n.*false.* exited with status 1")
        self.assertEqual(self.warren("queue", "move", "jobs.dead").stdout, b"2\n")
        self.assertEqual(sorted(self.drain("jobs")), [b"a", b"b"])
        self.assert_counts("jobs.dead", ready=0, held=0)

    def test_messages_move_in_order_up_to_a_count(self):
        self.fill("from", b"a", b"b", b"c")
        self.fill("to", b"first")
        self.assertEqual(self.warren("queue", "move", "from", "to", "--count", "2").stdout, b"2\n")
        self.assertEqual((self.drain("from"), self.drain("to")), ([b"c"], [b"first", b"a", b"b"]))

    def test_what_cannot_move_stays(self):
        self.fill("q", b"a", b"b")
        self.warren("queue", "declare", "small", "--max-messages", "1", "--overflow", "reject")
        self.refused(1, ["typo"], "queue", "move", "q", "typo")
        self.refused(2, ["not a dead letter"], "queue", "move", "q")
        self.refused(1, ["full"], "queue", "move", "q", "small")
        self.assertEqual((self.drain("small"), self.drain("q")), ([b"a"], [b"b"]))
