"""`warren export` and `warren apply`."""

from harness import BrokerTest
from stage import ODD_NAMES

TOPOLOGY = """\
[queues.alerts]
max_bytes = "64MiB"
overflow = "drop_oldest"

[queues."app.jobs"]
auto_delete = false
max_messages = 1024

[exchanges.logs]
type = "topic"
bindings = [
  { queue = "alerts", key = "*.error" },
  { queue = "app.jobs", key = "#" },
]

[exchanges.news]
type = "fanout"
bindings = [
  { queue = "alerts" },
]
"""

CHANGES = """\
create queue alerts with max_bytes = "64MiB", overflow = "drop_oldest"
create queue app.jobs with auto_delete = false, max_messages = 1024
create topic exchange logs
bind logs -> alerts with key *.error
bind logs -> app.jobs with key #
create fanout exchange news
bind news -> alerts
"""

DIRECT = '[exchanges.x]\ntype = "direct"\n'
HEADERS = '[exchanges.x]\ntype = "headers"\nbindings = [{ queue = "good", arguments = %s }]'

CHAINS = """\
[queues.a]
dead_letter = { exchange = "", key = "b", may_drop = true }
expires = "1h"
label = "x"
max_messages = 0
max_priority = 9
max_ready_bytes = 0
overflow = "dead_letter"
single_active = true
ttl = "87600h"

[queues.b]
dead_letter = false

[exchanges.files]
type = "headers"
auto_delete = true
internal = true
bindings = [
  { queue = "a", arguments = { "a.b" = true, n = 1, x-match = "any" } },
  { queue = "a", arguments = { f = { float64 = "1.5" }, n = { int8 = "1" }, v = { none = "" } } },
  { exchange = "in" },
]

[exchanges.in]
type = "topic"
alternate = "strays"
durable = true
bindings = [
  { exchange = "files", key = "#" },
]
"""

# The text, the line of the mistake in it, and what the report must say.
MISTAKES = [
    ("[queue.q]", 1, 'did you mean "queues"?'),
    ("[[exchanges]]\nname = 'x'", 1, "[exchanges.NAME], in single brackets"),
    ("[[bindings]]", 1, "under their [exchanges.NAME]"),
    ("[queues.q]\n\nmax_byte = 4096", 3, 'did you mean "max_bytes"?'),
    ("[queues.q]\ncolour = 1", 2, "choose from"),
    ("[queues.q]\nmax_bytes = 64M", 2, "in straight quotes"),
    ("[queues.q]\nmax_bytes = 1", 2, "between 4 KiB and 64 GiB"),
    ("[queues.q]\nmax_messages = -1", 2, "whole number"),
    ("[queues.q]\nmax_priority = 256", 2, "at most 255"),
    ("[queues.q]\nmax_messages = [1]", 2, "one value"),
    ("[queues.q]\noverflow = 'drop-old'", 2, 'did you mean "drop_oldest"?'),
    ("[queues.q]\nauto_delete = 'yes'", 2, "false, true"),
    ("[queues.q]\nexclusive = true", 2, "goes with its client"),
    ("[queues.a.b]", 1, '[queues."a.b"]'),
    ("[queues.q]\n[queues.q]", 2, "keep one"),
    ('[queues.""]', 1, "may not be empty"),
    ('[queues."warren.private.1"]', 1, "private queues"),
    (f"[queues.{'q' * 256}]", 1, "at most 255"),
    ("[exchanges.x]", 1, "has no type"),
    ('[exchanges.""]\ntype = "direct"', 1, "default exchange"),
    ("[exchanges.x]\ntype = 'Topic'", 2, 'did you mean "topic"?'),
    (DIRECT + "bindings = [\n{ queue = 'goof', key = 'k' }]", 4, 'did you mean "good"?'),
    (DIRECT + "bindings = [{ queue = 'other', key = 'k' }]", 3, '[queues."other"]'),
    (DIRECT + "bindings = [{ queue = 'good' }]", 3, "only a fanout"),
    (DIRECT + "bindings = [{ queue = 'good', keys = 'k' }]", 3, 'did you mean "key"?'),
    (DIRECT + "bindings = ['good']", 3, "write each as"),
    ("[queues.q]\rttl = 1", 1, "LF or CRLF"),
    ("[queues.q]\nttl\u00a0= 1", 2, "no-break space"),
    ("[queues.q]\nttl = '5 days'", 2, "such as 500ms"),
    ("[queues.q]\ndead_letter = { exchnge = 'x' }", 2, 'did you mean "exchange"?'),
    ("[queues.q]\ndead_letter = ''", 2, "false to drop them"),
    ("[queues.q]\ndead_letter = { may_drop = true }", 2, "false to drop them"),
    ("[queues.q]\ndead_letter = { queue = 'a', exchange = 'b' }", 2, "keep one"),
    ("[queues.q]\ndead_letter = { queue = 'a', key = 'k' }", 2, "only an exchange"),
    (DIRECT + "alternat = 'y'", 3, 'did you mean "alternate"?'),
    (DIRECT + "bindings = [{ exchange = 'other', key = 'k' }]", 3, '[exchanges."other"]'),
    (DIRECT + "bindings = [{ exchange = 'x', queue = 'good', key = 'k' }]", 3, "write each as"),
    (HEADERS % "'a=b'", 3, "write them as"),
    (HEADERS % "{ x-match = 'some' }", 3, "x-match"),
    (HEADERS % "{ n = [1] }", 3, "or a type"),
    (HEADERS % "{ n = { int8 = 300 } }", 3, "int8"),
    ("[broker]\ndir = '~/mq'", 2, "not expanded"),
]


class Apply(BrokerTest):
    def apply(self, text, *flags, code=0):
        (self.scratch / "t.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        result = self.warren("apply", "t.toml", *flags, code=code)
        return (result.stderr if code else result.stdout).decode()

    def export(self):
        return self.warren("export").stdout.decode()

    def test_it_creates_what_is_listed_once(self):
        self.assertEqual(self.apply(TOPOLOGY, "--dry-run"), CHANGES)
        self.assertEqual(self.export(), "")
        self.assertEqual(self.apply(TOPOLOGY), CHANGES)
        self.assertEqual(self.export(), TOPOLOGY)
        self.assertEqual(self.warren("route", "logs", "db.error").stdout, b"alerts\napp.jobs\n")
        self.assertEqual(self.apply(TOPOLOGY, "--prune"), "")

    def test_it_sets_options_that_nobody_had_set(self):
        self.fill("q", b"kept")
        self.assertEqual(self.apply("[queues.q]\nmax_messages = 7"),
                         "update queue q with max_messages = 7\n")
        self.assert_counts("q", ready=1, options={"max_messages": 7})

    def test_every_option_survives_the_round_trip(self):
        text = ('[queues.a]\ndead_letter = "graves"\ndurable = true\nmax_attempts = 0\n'
                'max_bytes = 5000\npreallocate = true\nretry_delay = "70ms"\nttl = "forever"\n\n'
                '[queues.b]\ndead_letter = { exchange = "x" }\nmax_attempts = 3\n'
                'retry_delay = "0s"\nttl = "90m"\n')
        self.apply(text)
        self.assertEqual(self.export(), text)
        self.assertEqual(self.apply(text.replace('"70ms"', "0.07").replace("90m", "1.5h")), "")

    def test_chains_and_arguments_survive_the_round_trip(self):
        self.assertIn("bind in -> exchange files with key #\n", self.apply(CHAINS))
        self.assertEqual(self.export(), CHAINS)
        self.assertEqual(self.json("route", "in", "k", "--typed-header", "int32:n=1"), ["a"])
        self.assertEqual(self.apply(CHAINS.replace('{ float64 = "1.5" }', "1.50"), "--prune"), "")
        self.assertIn('exchange "in" has alternate = "strays" in the broker',
                      self.apply(CHAINS.replace("strays", "other"), code=1))
        self.apply("", "--prune", "--yes")
        self.assertEqual(self.export(), "")

    def test_prune_spares_alternates_and_the_standard_exchanges(self):
        self.shell("""warren bind far lost --type fanout
                      warren bind strays --to-exchange far --type fanout
                      warren exchange declare amq.topic --type topic""")
        self.assertNotRegex(self.apply(CHAINS, "--prune"), "(?m)^(delete|unbind)")

    def test_prune_spares_where_dead_letters_go(self):
        self.shell("warren publish graves kept; warren bind x b --type fanout")
        text = ('[queues.a]\ndead_letter = "graves"\n'
                '[queues.b]\ndead_letter = { exchange = "x" }\n')
        self.assertNotRegex(self.apply(text, "--prune"), "delete|unbind")
        self.assertEqual(self.drain("graves"), [b"kept"])

    def test_a_file_saved_on_windows_reads_the_same(self):
        self.assertEqual(self.apply("\ufeff" + TOPOLOGY.replace("\n", "\r\n")), CHANGES)
        self.assertIn("save the file as UTF-8", self.apply(TOPOLOGY.encode("utf-16"), code=2))

    def test_each_mistake_has_its_line_and_a_remedy(self):
        for text, line, remedy in MISTAKES:
            with self.subTest(text):
                report = self.apply("[queues.good]\n" + text, code=2).splitlines()
                self.assertEqual(len(report), 2, report)
                self.assertTrue(report[1].startswith(f"t.toml:{line + 1}: "), report)
                self.assertIn(remedy, report[1])
        self.assertIn("under the heading [broker]", self.apply("memory = '1G'", code=2))
        self.assertEqual(self.export(), "")

    def test_all_mistakes_are_reported_at_once(self):
        report = self.apply("".join(f"[exchanges.x{n}]\n" for n in range(25)), code=2).splitlines()
        self.assertEqual([line.split(":")[1] for line in report[1:-1]],
                         [str(line) for line in range(1, 21)])
        self.assertEqual(report[-1], "and 5 more")

    def test_a_conflict_with_the_broker_applies_nothing(self):
        self.apply(TOPOLOGY)
        changed = "[queues.a]\n" + TOPOLOGY.replace("64MiB", "1G").replace("fanout", "topic")
        report = self.apply(changed.replace('"alerts" }', '"a", key = "k" }'), "--prune", code=1)
        self.assertIn('t.toml:2: queue "alerts" has max_bytes = "64MiB" in the broker', report)
        self.assertIn('t.toml:17: exchange "news" has type fanout', report)
        self.assertEqual(self.export(), TOPOLOGY)

    def test_a_failure_midway_says_how_far_it_got(self):
        report = self.apply("[queues.a]\n[queues.b]\npreallocate = true\nmax_bytes = '64G'", code=1)
        self.assertRegex(report, "(?s)cannot create queue b.*1 of 2 changes were made")

    def test_only_prune_deletes(self):
        self.apply(TOPOLOGY)
        self.fill("app.jobs", b"lost")
        self.fill("alerts.dead", b"kept")
        subscriber = self.start("subscribe", "logs", "--count", "1")
        self.await_field("exchange", "logs", "bindings", 3)
        before = self.export()
        smaller = '[queues.alerts]\n[exchanges.logs]\ntype = "topic"\n'
        removals = ("unbind logs -> alerts with key *.error\n"
                    "delete exchange news, with 1 binding\n"
                    "delete queue app.jobs, with 1 message and 0 consumers\n")
        self.assertEqual(self.apply(smaller), "")
        self.assertIn("would delete everything", self.apply("", "--prune", code=2))
        self.assertEqual(self.apply(smaller, "--prune", "--dry-run"), removals)
        self.assertEqual(self.export(), before)
        self.assertEqual(self.apply(smaller, "--prune"), removals)
        self.assertNotRegex(self.export(), "news|jobs|bindings")
        self.assertEqual(self.drain("alerts.dead"), [b"kept"])
        self.warren("publish", "--exchange", "logs", "still bound")
        self.assertEqual(self.finish(subscriber).stdout, b"still bound\n")

    def test_prune_asks_on_a_terminal(self):
        path = self.scratch / "new.toml"
        path.write_text("[queues.new]\n")
        for argument in "new.toml", "-":
            self.apply("[queues.old]\n", "--prune")
            self.fill("old", b"x")
            for answer, code, left in ("n", 1, "old"), ("y", 0, "new"):
                with path.open() as file:
                    streams = {"stdin": file} if argument == "-" else {}
                    terminal = self.on_terminal("apply", argument, "--prune", **streams)
                terminal.expect("delete queue old, with 1 message")
                terminal.type(answer + "\n")
                terminal.finish(code)
                self.assertEqual(self.export(), f"[queues.{left}]\n")

    def test_any_name_survives_the_round_trip(self):
        for name in ODD_NAMES:
            self.warren("bind", name, name, name, "--type", "direct")
        text = self.export()
        self.assertNotRegex(text, "[\x1b\u202e]")
        self.assertIn("очередь 列", text)
        self.apply("", "--prune", "--yes")
        self.assertEqual(self.export(), "")
        self.assertNotIn(b"\x1b", self.warren("apply", "-", data=text.encode()).stdout)
        for name in ODD_NAMES:
            self.assertEqual(self.json("route", name, name), [name])

    def test_a_name_that_is_not_utf8_is_noted_and_never_pruned(self):
        self.fill(b"\xff", b"kept")
        exported = self.warren("export")
        self.assertEqual(exported.stdout, b"")
        self.assertIn(b"left out 1 name", exported.stderr)
        self.assertEqual(self.apply("", "--prune", "--yes"), "")
        self.assertEqual(self.drain(b"\xff"), [b"kept"])
