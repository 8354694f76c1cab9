"""The COMMAND of `consume`, `subscribe` and `serve`."""

import json
import os
import random
import signal

from harness import BrokerTest

LARGE = random.Random(3).randbytes(2_000_000)


class Consume(BrokerTest):
    def test_the_command_gets_the_exact_body_and_its_own_arguments(self):
        self.warren("publish", "q", data=LARGE)
        script = 'printf "%s|" "$@"; cat'
        self.assertEqual(self.take("q", 1, "--", "sh", "-c", script, "-", "--count", "", "[a,b]"),
                         b"--count||[a,b]|" + LARGE)
        self.assert_counts("q", ready=0, acked=1)

    def test_the_command_need_not_read_the_body(self):
        self.warren("publish", "q", data=LARGE)
        self.take("q", 1, "--", "true")
        self.assert_counts("q", ready=0, acked=1)

    def test_the_environment_describes_the_message(self):
        self.env.update(WARREN_DIR="/nonexistent", WARREN_KEY="stale")
        where = ("--dir", "broker")
        self.warren("bind", "x", "q", "#", "--type", "topic", *where)
        self.warren("publish", "--exchange", "x", "--key", "$(id); a", "hi", *where)
        result = self.warren(*where, "consume", "q", "--count", "1", "--", "env")
        self.assertLessEqual(
            {f"WARREN_DIR={self.dir}", "WARREN_QUEUE=q", "WARREN_EXCHANGE=x", "WARREN_KEY=$(id); a",
             "WARREN_REDELIVERED=0", "WARREN_ATTEMPT=1", f"PATH={self.env['PATH']}"},
            set(result.stdout.decode().splitlines()))
        self.assertNotIn(b"WARREN_KEY=stale", result.stdout)

    def test_a_subscriber_runs_a_command(self):
        subscriber = self.start("subscribe", "x", "--type=direct", "k", "--count=1", "--", "cat")
        self.await_field("exchange", "x", "bindings", 1)
        self.warren("publish", "--exchange", "x", "--key", "k", "hi")
        self.assertEqual(self.finish(subscriber).stdout, b"hi")

    def test_a_failed_message_comes_back(self):
        self.fill("q", b"a")
        worker = self.start("consume", "q", "--", "sh", "-c", "[ $WARREN_ATTEMPT = 3 ] && cat")
        self.await_field("queue", "q", "acked", 1)
        worker.terminate()
        result = self.finish(worker)
        self.assertEqual(result.stdout, b"a")
        self.assertEqual(result.stderr.count(b'"sh" exited with status 1'), 2)

    def test_a_failure_within_the_count_fails_and_keeps_the_message(self):
        self.fill("q", b"a")
        self.refused(1, ["signal 9", "1 of 1"], "consume", "q", "--count", "1", "--",
                     "sh", "-c", "kill -KILL $$")
        self.assertEqual(self.take("q", 1), b"a\n")

    def test_a_message_that_always_fails_does_not_keep_a_drain_alive(self):
        self.fill("q", b"bad", b"good")
        result = self.warren("consume", "q", "--timeout", "250ms", "--", "grep", "good", code=1)
        self.assertEqual(result.stdout, b"good\n")
        self.assertEqual(self.take("q", 1), b"bad\n")

    def test_a_command_that_cannot_start_spends_no_attempt(self):
        self.fill("q", b"a")
        for verb in ("consume", "serve"):
            self.refused(1, ['cannot run "./missing"'], verb, "q", "--", "./missing")
        self.assertEqual(json.loads(self.take("q", 1, "--json"))["attempt"], 1)

    def test_a_signal_stops_the_command_and_spends_no_attempt(self):
        for send, number in ((os.kill, signal.SIGTERM), (os.killpg, signal.SIGINT)):
            self.fill("q", b"a")
            worker = self.start("consume", "q", "--", "sh", "-c", "echo up; exec sleep 1000")
            self.read_line(worker.stdout)
            send(worker.pid, number)
            self.finish(worker)
            self.assertEqual(json.loads(self.take("q", 1, "--json"))["attempt"], 1)

    def test_a_command_that_finishes_despite_a_signal_acks(self):
        self.fill("q", b"a", b"b")
        self.warren("consume", "q", "--", "sh", "-c", "trap '' TERM; kill $PPID")
        self.assertEqual(self.drain("q"), [b"b"])

    def test_a_closed_pipe_ends_the_worker_rather_than_failing_for_ever(self):
        self.fill("q", b"a")
        result = self.shell("warren consume q -- yes | head -1")
        self.assertEqual(result.stderr, b"")
        self.assertEqual(self.take("q", 1), b"a\n")


class Serve(BrokerTest):
    def test_large_binary_bodies_go_both_ways(self):
        self.start("serve", "q", "--", "cat")
        reply = self.warren("call", "q", "--raw", "--timeout=1m", data=LARGE).stdout
        self.assertEqual(reply, LARGE)

    def test_a_failing_command_fails_the_call_and_the_server_goes_on(self):
        self.start("serve", "q", "--", "grep", "good")
        self.refused(1, ["exited with status 1"], "call", "q", "bad", "--timeout=1m")
        self.assertEqual(self.warren("call", "q", "good").stdout, b"good\n")

    def test_a_call_without_a_server_times_out(self):
        self.refused(4, ["lonely"], "call", "lonely", "hi", "--timeout", "20ms")

    def test_a_message_that_wants_no_reply_is_acked(self):
        self.fill("q", b"a")
        self.assertEqual(self.warren("serve", "q", "--count", "1", "--", "cat").stderr, b"")
        self.assert_counts("q", ready=0, acked=1)

    def test_an_interrupted_request_goes_to_another_server(self):
        caller = self.start("call", "q", "hi", "--timeout", "1m")
        # The shell's child keeps the output pipe open after the shell has died.
        script = "(while echo; do sleep 0.05; done) & kill $PPID; wait"
        first = self.start("serve", "q", "--", "sh", "-c", script)
        self.finish(first)
        self.warren("serve", "q", "--count", "1", "--", "cat")
        self.assertEqual(self.finish(caller).stdout, b"hi\n")

    def test_a_signal_ends_the_wait_for_output_that_a_background_job_keeps_open(self):
        caller = self.start("call", "q", "hi", "--timeout", "1m")
        script = """(while kill -0 $$; do sleep 0.01; done; kill $PPID
                     while echo; do sleep 0.05; done) 2>&- &"""
        self.warren("serve", "q", "--", "sh", "-c", script)
        self.warren("serve", "q", "--count", "1", "--", "cat")
        self.assertEqual(self.finish(caller).stdout, b"hi\n")
