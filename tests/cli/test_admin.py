"""Declaring, listing, binding and deleting."""

import os
import signal

from harness import BrokerTest


class Queues(BrokerTest):
    def test_declare_sets_each_option_and_no_other(self):
        self.warren("queue", "declare", "plain")
        self.warren("queue", "declare", "tuned", "--overflow", "drop-oldest", "--max-bytes",
                    "1.5MiB", "--max-messages", "010", "--auto-delete", "--preallocate")
        self.assertEqual([queue["options"] for queue in self.json("queue", "list")], [
            {}, {"overflow": "drop_oldest", "max_bytes": 1572864, "max_messages": 10,
                 "auto_delete": True, "preallocate": True}])

    def test_declare_sets_the_options_for_failures(self):
        self.warren("queue", "declare", "a", "--durable", "--ttl", "1.5m", "--max-attempts", "0",
                    "--retry-delay", "250ms", "--dead-letter", "graves")
        self.warren("queue", "declare", "b", "--ttl", "forever", "--overflow", "skip",
                    "--dead-letter-exchange", "x")
        self.assertEqual([self.json("queue", "show", name)["options"] for name in "ab"], [
            {"durable": True, "ttl": 90, "max_attempts": 0, "retry_delay": 0.25,
             "dead_letter": "graves"},
            {"ttl": "forever", "overflow": "skip", "dead_letter_exchange": "x"}])
        self.assertRegex(self.warren("queue", "list").stdout, rb"^a\t.*\tyes\nb\t.*\tno\n")

    def test_a_conflict_names_the_option(self):
        for _ in range(2):
            self.warren("queue", "declare", "q", "--overflow", "reject")
        self.refused(1, ["overflow"], "queue", "declare", "q", "--overflow", "block")

    def test_a_pipe_gets_values_between_tabs(self):
        self.fill("a café", b"a", b"b")
        self.assertRegex(self.warren("queue", "list").stdout.decode(),
                         r"\Aa café\t2\t0\t0\t\d+\t2(\t0){4}\tno\n\Z")

    def test_a_terminal_gets_a_table_that_wide_letters_do_not_skew(self):
        for name in ("cafe\u0301", "注文キュー"):
            self.fill(name, b"a", b"b")
        self.assertIn("\x1b[1mNAME", self.on_terminal("queue", "list").finish())
        self.env["NO_COLOR"] = "1"
        self.assertRegex(self.on_terminal("queue", "list").finish(),
                         "\\ANAME        READY  HELD  CONSUMERS .*\n"
                         "cafe\u0301            2     0          0 +[0-9.]+K .*\n"
                         "注文キュー      2     0          0 ")

    def test_destructive_verbs_ask_on_a_terminal(self):
        self.warren("bind", "x", "q", "--type", "fanout")
        self.fill("q", b"a", b"b")
        for words, stake in (("queue purge q", "2 unclaimed messages"),
                             ("exchange delete x", "1 binding?"),
                             ("queue delete q", "0 messages and 0 consumers")):
            for answer, code in (("\n", 1), ("\x04", 1), ("yep\n", 1), ("Y\n", 0)):
                terminal = self.on_terminal(*words.split())
                terminal.expect(stake)
                terminal.type(answer)
                terminal.finish(code)
        self.assertEqual(self.json("queue", "list") + self.json("exchange", "list"), [])
        self.fill("q", b"a")
        self.assertEqual(self.on_terminal("queue", "purge", "q", "--yes").finish(), "1\n")

    def test_purge_and_delete(self):
        self.fill("q", b"a", b"b")
        self.assertEqual(self.warren("queue", "purge", "q").stdout, b"2\n")
        self.assert_counts("q", ready=0, dropped=2)
        self.warren("queue", "delete", "q")
        self.assertEqual(self.json("queue", "list"), [])

    def test_a_missing_name_is_an_error_and_creates_nothing(self):
        for words in ("queue show", "queue purge", "queue delete", "exchange show",
                      "queue peek", "queue move", "tap",
                      "exchange delete", "subscribe", "route", "publish --exchange"):
            self.refused(1, ["nope"], *words.split(), "nope")
        self.refused(1, ["nope"], "bind", "nope", "q")
        self.assertEqual(self.json("queue", "list"), [])

    def test_a_name_or_key_over_the_limit_is_refused(self):
        self.warren("queue", "declare", "n" * 255)
        self.refused(2, ["255"], "queue", "declare", "n" * 256)
        self.refused(2, ["255"], "publish", "--exchange", "", "--key", "k" * 256, "a")

    def test_odd_names_stay_text(self):
        for name in (b"a\x1b[2J\nb", b"\xff\xc3"):
            self.assertNotIn(b"\x1b", self.warren("bind", "x", name, "--type", "fanout").stderr)
        self.assertEqual(self.warren("route", "x").stdout, b'"a\\x1b[2J\\nb"\n"\\xff\\xc3"\n')
        self.assertEqual(self.json("route", "x"), ["a\x1b[2J\nb", "\ufffd\ufffd"])
        for output in (self.warren("queue", "list").stdout,
                       self.warren("exchange", "show", "x").stdout,
                       self.warren("queue", "show", b"\x1b\xff", code=1).stderr):
            self.assertTrue("".join(output.decode().split()).isprintable(), output)


class Exchanges(BrokerTest):
    def test_bind_route_and_unbind(self):
        self.warren("exchange", "declare", "x", "--type", "topic")
        self.warren("bind", "x", "all", "#")
        self.warren("bind", "x", "com", "*.com")
        self.assertEqual(self.warren("route", "x", "a.com").stdout, b"all\ncom\n")
        self.warren("unbind", "x", "all", "#")
        self.assertEqual(self.warren("route", "x", "a.com").stdout, b"com\n")
        self.assertEqual(self.warren("route", "x", "a.org").stdout, b"")
        self.assert_counts("com", published=0)

    def test_explain_names_each_binding_that_matched(self):
        for queue, key in (("all", "#"), ("com", "*.com"), ("com", "a.#"), ("com", "b.*")):
            self.warren("bind", "x", queue, key, "--type", "topic")
        self.assertEqual(self.warren("route", "x", "a.com", "--explain").stdout,
                         b"all\t#\ncom\t*.com\ncom\ta.#\n")
        for kind, queues in (("fanout", ["q"]), ("direct", [])):
            self.warren("bind", kind, "q", "#", "--type", kind)
            self.assertEqual(self.json("route", kind, "a", "--explain"),
                             [{"exchange": kind, "queue": queue, "key": "#"} for queue in queues])
        self.assertIn(b"no binding", self.warren("route", "direct", "a", "--explain").stderr)

    def test_show_has_the_bindings_of_one_object(self):
        self.warren("bind", "x", "q", "k", "--type", "direct")
        self.warren("bind", "y", "r", "--type", "fanout")
        bindings = [{"exchange": "x", "queue": "q", "key": "k"}]
        self.assertEqual(self.json("exchange", "show", "x"),
                         {"name": "x", "type": "direct", "bindings": bindings, "unroutable": 0,
                          "options": {}})
        self.assertEqual(self.json("queue", "show", "q")["bindings"], bindings)
        self.assertTrue(self.warren("queue", "show", "q").stdout.endswith(
            b"\nbindings\tx\tq\tk\n"))

    def test_another_type_conflicts_until_the_exchange_is_deleted(self):
        self.warren("exchange", "declare", "x", "--type", "topic")
        self.refused(1, ["topic"], "exchange", "declare", "x", "--type", "fanout")
        self.warren("exchange", "delete", "x")
        self.warren("exchange", "declare", "x", "--type", "fanout")
        self.assertEqual(self.warren("exchange", "list").stdout, b"x\tfanout\t0\t0\n")

    def test_a_subscriber_takes_odd_keys_and_queue_options(self):
        self.start("subscribe", "x", "--type", "direct", "[a,b]", "", "++", "--max-messages", "1")
        self.await_field("exchange", "x", "bindings", 3)
        self.assertEqual([b["key"] for b in self.json("exchange", "show", "x")["bindings"]],
                         ["", "++", "[a,b]"])
        self.assertEqual(self.json("queue", "list")[0]["options"]["max_messages"], 1)


class Clients(BrokerTest):
    def test_a_holder_is_named_with_its_state(self):
        self.fill("jobs", b"a", b"b")
        self.start("consume", "other")
        self.await_field("queue", "other", "consumers", 1)
        worker = self.holder("jobs", "worker\x1b")
        summary = {"pid": worker.pid, "name": "worker\x1b", "state": "running", "consumers": 1,
                   "held": 1}
        self.assertEqual(self.json("queue", "show", "jobs")["clients"], [summary])
        for word in (str(worker.pid), "worker\x1b"):
            self.assertEqual(self.json("client", "show", word),
                             summary | {"queues": [{"queue": "jobs", "consumers": 1, "held": 1}]})
        self.assertRegex(self.warren("client", "list").stdout,
                         rb'\twarren consume\trunning\t1\t0\n\d+\t"worker\\x1b"\trunning\t1\t1\n')
        self.refused(1, ["nobody", "client list"], "client", "show", "nobody")

        worker.send_signal(signal.SIGSTOP)
        self.await_field("client", "worker\x1b", "state", "stopped")
        self.daemon.terminate()
        self.daemon.wait()
        os.killpg(worker.pid, signal.SIGKILL)
        self.await_field("client", "worker\x1b", "state", "dead")


class Status(BrokerTest):
    def test_status_describes_the_daemon(self):
        self.warren("queue", "declare", "q")
        status = self.json("status")
        self.assertEqual((status["dir"], status["pid"], status["queues"]),
                         (str(self.dir), self.daemon.pid, 1))

    def test_dir_goes_before_or_after_the_verb(self):
        self.env["WARREN_DIR"] = "/nonexistent"
        for words in ("--dir broker queue list", "queue --dir broker list",
                      "queue list --dir=broker"):
            self.assertEqual(self.json(*words.split()), [])
