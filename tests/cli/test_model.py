"""Headers exchanges, chains of exchanges, priorities and the options that go with them."""

import json
import random

from harness import BrokerTest


class Options(BrokerTest):
    def options(self, kind, flags):
        self.warren(kind, "declare", "it", *flags.split())
        options = self.json(kind, "show", "it")["options"]
        self.warren(kind, "delete", "it")
        return options

    def test_a_queue_takes_each(self):
        self.assertEqual(
            self.options("queue", "--max-priority 9 --single-active --expires 1h --max-messages 0 "
                         "--max-ready-bytes 1K --label x --overflow dead-letter --ttl 0 "
                         "--dead-letter-key k --dead-letter-may-drop --dead-letter-exchange x"),
            {"max_priority": 9, "single_active": True, "expires": 3600, "max_messages": 0,
             "max_ready_bytes": 1024, "label": "x", "overflow": "dead_letter", "ttl": 0,
             "dead_letter_exchange": "x", "dead_letter_key": "k", "dead_letter_may_drop": True})
        self.assertEqual(self.options("queue", "--no-dead-letter"), {"dead_letter": False})

    def test_a_slip_never_makes_a_queue_drop_its_dead_letters(self):
        for flags in (["--dead-letter", ""], ["--dead-letter-may-drop"], ["--dead-letter-key=k"]):
            self.refused(2, ["dead-letter"], "queue", "declare", "q", *flags)

    def test_an_exchange_takes_each(self):
        self.assertEqual(
            self.options("exchange", "--type headers --durable --auto-delete --internal "
                         "--alternate y"),
            {"durable": True, "auto_delete": True, "internal": True, "alternate": "y"})

    def test_a_deletion_may_have_conditions(self):
        self.warren("bind", "x", "q", "--type", "fanout")
        self.fill("q", b"a", b"b")
        worker = self.holder("q", "worker")
        self.refused(1, ["in use"], "exchange", "delete", "x", "--if-unused")
        self.refused(1, ["in use"], "queue", "delete", "q", "--if-unused")
        self.refused(1, ["not empty"], "queue", "delete", "q", "--if-empty")
        self.assertEqual(self.drain("q"), [b"b"])
        self.warren("queue", "delete", "q", "--if-empty")
        self.warren("exchange", "delete", "x", "--if-unused")
        self.assertEqual(self.json("queue", "list") + self.json("exchange", "list"), [])
        worker.terminate()

    def test_an_exclusive_consumer_is_alone(self):
        self.start("consume", "q", "--exclusive")
        self.await_field("queue", "q", "consumers", 1)
        self.refused(1, ["exclusive"], "consume", "q", "--timeout", "0")


class Messages(BrokerTest):
    def test_priorities_are_heeded_shown_and_replayed(self):
        self.shell("warren queue declare q --max-priority 5; warren publish q none;"
                   "warren publish q high --priority 200; warren publish q low --priority 1")
        self.assertIn("PRIORITY", self.on_terminal("queue", "peek", "q").finish())
        recording = self.take("q", 3, "--json")
        self.assertEqual([(m["body"], m.get("priority"))
                          for m in map(json.loads, recording.splitlines())],
                         [("high", 200), ("low", 1), ("none", None)])
        self.warren("publish", "--json", data=recording)
        self.assertEqual(self.take("q", 3, "--", "printenv", "WARREN_PRIORITY"), b"200\n1\n0\n")
        self.refused(2, ["255"], "publish", "q", "a", "--priority", "256")

    def test_every_type_of_header_survives_a_recording(self):
        headers = {
            "text": "5", "int": -2**63, "float": 1.0, "yes": True, "void": None,
            "small": {"$uint8": "5"}, "large": {"$uint64": str(2**64 - 1)},
            "nan": {"$float64": "nan"}, "price": {"$decimal": "1.50"},
            "raw": {"$bytes_hex": "ff00"}, "when": {"$timestamp": "1700000000"},
            "nested": [{"b": [], "a": {"$text_hex": "fe"}}, {}],
            "twice": {"$table": '{"a":1,"a":2}'}, "tagged": {"$table": '{"$int8":"5"}'}}
        self.warren("publish", "q", "--json",
                    data=json.dumps({"body": "", "headers": headers}).encode())
        self.assertEqual(json.dumps(self.json("queue", "peek", "q")["headers"]),
                         json.dumps(headers))
        self.warren("publish", "q", "", "--typed-header", "int16:a:b=007", "--header", "a:b=7")
        recording = self.take("q", 2, "--json")
        self.assertIn(b'[["613a62","37"],["613a62","37","int16"]]', recording)
        self.warren("publish", "--json", data=recording)
        self.assertEqual(self.take("q", 2, "--json"), recording)

    def test_random_headers_survive_a_recording(self):
        dice = random.Random(1)

        def text():
            return "".join(dice.choices('a"\\\0\n(é列,:', k=dice.randrange(6)))

        def table(depth):
            return {text(): value(depth) for _ in range(dice.randrange(4))}

        def value(depth):
            leaves = [text(), dice.randrange(-2**63, 2**63), dice.uniform(-1, 1) * 10.0**depth,
                      None, {"$int16": str(dice.randrange(-2**15, 2**15))},
                      {"$bytes_hex": "ff" + dice.randbytes(3).hex()}]
            if depth == 0 or dice.random() < 0.4:
                return dice.choice(leaves)
            return dice.choice([table(depth - 1), list(table(depth - 1).values())])

        sent = [table(5) for _ in range(300)]
        self.warren("publish", "q", "--json", data="\n".join(
            json.dumps({"body": "", "headers": headers}) for headers in sent).encode())
        for headers, line in zip(sent, self.take("q", 300, "--json").splitlines(), strict=True):
            self.assertEqual(json.dumps(json.loads(line)["headers"]), json.dumps(headers))

    def test_a_wrong_type_or_value_is_named(self):
        for word, fault in (("int8:n=300", "int8"), ("in32:n=1", '"int32"'), ("n=1", "TYPE:")):
            self.refused(2, [fault], "publish", "q", "a", "--typed-header", word)

    def test_further_keys_route_and_are_replayed(self):
        self.shell("warren bind x a a --type direct; warren bind x b b")
        self.assertEqual(self.json("route", "x", "a", "--also-key", "b"), ["a", "b"])
        self.warren("publish", "--exchange", "x", "--key", "a", "--also-key", "b", "hi")
        self.warren("publish", "--json", data=self.take("a", 1, "--json"))
        self.assertEqual(self.drain("b"), [b"hi", b"hi"])
        self.refused(2, ["--exchange"], "publish", "a", "hi", "--also-key", "b")

    def test_a_dead_letter_shows_its_history(self):
        self.shell("warren queue declare q --ttl 1ms --dead-letter late; warren publish q a")
        [death] = json.loads(self.take("late", 1, "--json"))["headers"]["x-death"]
        self.assertEqual(list(death.pop("time")), ["$timestamp"])
        self.assertEqual(death, {"count": 1, "reason": "expired", "queue": "q", "exchange": "",
                                 "routing-keys": ["q"]})


class Routes(BrokerTest):
    def setUp(self):
        super().setUp()
        self.shell("""
            warren exchange declare in --type topic --alternate strays
            warren exchange declare files --type headers --internal
            warren bind in --to-exchange files 'file.#'
            warren bind files print --match any --header format=pdf --typed-header int32:pages=1
            warren bind strays lost --type fanout""")

    def test_a_message_follows_what_route_says(self):
        for words, queues in (("file.a --header format=pdf", ["print"]),
                              ("file.a --typed-header int64:pages=1", ["print"]),
                              ("file.a --header pages=1", []), ("other", ["lost"])):
            self.assertEqual(self.json("route", "in", *words.split()), queues)
            self.warren("publish", "--exchange", "in", "--key", *words.split(), data=b"x")
            self.assertEqual([name for name in ("print", "lost") if self.drain(name)], queues)
        self.refused(1, ["internal"], "publish", "--exchange", "files", "x")

    def test_explain_names_each_step(self):
        self.assertEqual(
            self.warren("route", "in", "file.a", "--header", "format=pdf", "--explain").stdout,
            b'files\tfile.#\texchange\tin\t""\n'
            b'print\t""\tqueue\tfiles\tformat=pdf, pages=1, x-match=any\n')
        self.assertEqual(self.json("route", "in", "other", "--explain"),
                         [{"exchange": "in", "alternate": "strays", "key": ""},
                          {"exchange": "strays", "queue": "lost", "key": ""}])

    def test_show_has_both_ends_and_unbind_takes_the_same_words(self):
        self.warren("queue", "declare", "files")
        self.assertEqual(self.json("queue", "show", "files")["bindings"], [])
        self.assertEqual(self.json("exchange", "show", "files")["bindings"], [
            {"exchange": "files", "queue": "print", "key": "",
             "arguments": {"format": "pdf", "pages": {"$int32": "1"}, "x-match": "any"}},
            {"exchange": "in", "to_exchange": "files", "key": "file.#"}])
        self.shell("""
            warren unbind in --to-exchange files 'file.#'
            warren unbind files print --typed-header int32:pages=1 --header format=pdf --match any
            """)
        self.assertEqual(self.json("exchange", "show", "files")["bindings"], [])

    def test_only_a_headers_exchange_takes_headers_to_match(self):
        subscriber = self.start("subscribe", "files", "--header", "format=png", "--count", "1")
        self.await_field("exchange", "files", "bindings", 2)
        for form in "pdf", "png":
            self.warren("publish", "--exchange", "in", "--key", "file", "--header",
                        f"format={form}", form)
        self.assertEqual(self.finish(subscriber).stdout, b"png\n")
        for words in "bind strays q", "subscribe strays", "tap strays":
            self.refused(2, ["matches no headers"], *words.split(), "--header", "a=b")
        self.refused(2, ["twice"], "bind", "files", "q", "--header", "a=1", "--header", "a=2")

    def test_a_tap_takes_nothing_from_an_alternate(self):
        self.refused(2, ["alternate", "strays"], "tap", "in", "#")
        tap = self.start("tap", "in", "--count", "1")
        self.await_field("exchange", "in", "bindings", 2)
        for key in "other", "file":
            self.warren("publish", "--exchange", "in", "--key", key, key)
        self.assertEqual(self.finish(tap).stdout, b"file\tfile\n")
        self.assertEqual(self.drain("lost"), [b"other"])

    def test_the_graph_of_an_exchange_has_all_that_it_routes_to(self):
        self.warren("bind", "files", "--to-exchange", "in")
        self.warren("bind", "unrelated", "q", "--type", "fanout")
        self.assertEqual(self.warren("graph", "in").stdout.decode().splitlines()[2:-1], [
            r'  x0 [shape=hexagon, label="files\nheaders, internal"];',
            r'  x1 [shape=hexagon, label="in\ntopic"];',
            r'  x2 [shape=hexagon, label="strays\nfanout"];',
            '  q0 [shape=box, style=rounded, label="print"];',
            '  x0 -> q0 [label="format=pdf, pages=1, x-match=any"];',
            '  x0 -> x1;',
            '  x1 -> x0 [label="file.#"];',
            '  q1 [shape=box, style=rounded, label="lost"];',
            '  x2 -> q1;',
            '  x1 -> x2 [style=dashed, label="alternate"];'])
