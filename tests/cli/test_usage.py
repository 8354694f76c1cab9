"""Wrong command lines, help, and a broker that is not there."""

import re

from harness import DEVNULL, ProgramTest

VERBS = ["publish q a", "consume q", "subscribe x", "call q a", "serve q", "queue declare q",
         "queue list", "queue show q", "queue purge q", "queue delete q",
         "exchange declare x --type topic", "exchange list", "exchange show x",
         "exchange delete x", "bind x q", "unbind x q", "route x k", "status", "tap x",
         "queue peek q", "queue move q"]


class Usage(ProgramTest):
    def test_a_wrong_command_line_names_its_fault(self):
        for words, fault in {
            "": "a verb is needed",
            "queue": "warren queue --help",
            "pubish q": 'unknown verb "pubish"',
            "queue lsit": 'unknown verb "lsit"',
            "consume q --cuont 1": 'unknown flag "--cuont"',
            "publish q two words": 'too many: "words"',
            "consume q cat": 'too many: "cat"; a command goes after `--`',
            "publish": "name a QUEUE",
            "publish q --key k": "--exchange",
            "publish --exchange x key body": "--key",
            "publish q --header novalue": "NAME=VALUE",
            "publish q --lines --null": "excludes",
            "consume": "QUEUE is required",
            "consume q --count": "--count",
            "consume q --count 0": "1 or more",
            "consume q --count -1": "1 or more",
            "consume q --count 1.5": "whole number",
            "consume q --count 99999999999999999999": "whole number",
            "consume q --timeout soon": "500ms",
            "consume q --timeout nan": "500ms",
            "consume q --timeout=-1s": "500ms",
            "consume q --dispatch random": "fair, round-robin",
            "consume q --": "COMMAND",
            "consume q --json -- cat": "COMMAND",
            "serve q": "COMMAND",
            "queue declare q --max-bytes 1X": "256MiB",
            "queue declare q --overflow spill": "drop-oldest",
            "queue declare q --dead-letter a --dead-letter-exchange b": "excludes",
            "top --sort colour": "name, ready, held",
            "top --view clients --sort ready": "name, pid",
            "top --interval 0": "from 10ms to 1h",
            "graph --format png": "dot, mermaid",
            "bench --duration forever": "from 10ms to 1h",
            "bench --dir x": "unknown flag",
            "exchange declare x": "--type is required",
            "exchange declare x --type hash": "direct, fanout, topic, headers",
        }.items():
            with self.subTest(words):
                self.refused(2, [fault, "--help"], *words.split())

    def test_help_and_version_need_no_broker(self):
        self.assertRegex(self.warren("--version").stdout, rb"^warren \d+\.\d+\.\d+\n$")
        self.assertIn(b"3 no broker", self.warren("--help").stdout)
        self.assertIn(b"--max-bytes", self.warren("queue", "declare", "--help").stdout)

    def test_every_verb_has_an_example(self):
        paths = [[]]
        for path in paths:
            text = self.warren(*path, "--help").stdout.decode()
            verbs = re.search(r"Subcommands:\n(.*?)(\n\n|\Z)", text, re.DOTALL)
            if verbs:
                paths += [path + [verb] for verb in re.findall(r"(?m)^  (\S+)", verbs[1])]
            else:
                self.assertIn(" ".join(["warren", *path]), text.partition("Examples:")[2])
        self.assertIn(["queue", "purge"], paths)

    def test_a_verb_that_only_looks_does_not_wait_for_a_broker(self):
        for words in ("top", "graph", "client list", "client show 1"):
            self.refused(3, ["warrend", str(self.dir)], *words.split())

    def test_every_verb_says_how_to_start_a_missing_broker(self):
        for words in VERBS:
            command = ["--", "cat"] if words.startswith("serve") else []
            with self.subTest(words):
                self.refused(3, ["warrend", "elsewhere"], *words.split(), "--dir",
                             self.scratch / "elsewhere", "--connect-timeout", "1ms", *command)

    def test_status_waits_for_the_broker(self):
        self.refused(3, ["warrend"], "status", "--timeout", "1ms")
        status = self.start("status", "--timeout", "1m")
        self.spawn("warrend", stderr=DEVNULL)
        self.assertIn(bytes(self.dir), self.finish(status).stdout)
