"""Man pages and shell completion."""

import re

from harness import BrokerTest, ProgramTest
from stage import SOURCE, needs

SCRIPTS = SOURCE / "packaging/completion"


class ManPages(ProgramTest):
    def words_of_help(self, *command):
        """Each flag and verb that `--help` gives, at any depth."""
        text = self.execute(*command, "--help").stdout.decode()
        yield from re.findall(r"--[a-z-]+", text)
        for section in re.findall(r"^Subcommands:\n((?:  .*\n)+)", text, re.MULTILINE):
            for verb in re.findall(r"^  (\w+)", section, re.MULTILINE):
                yield " ".join((*command, verb))
                yield from self.words_of_help(*command, verb)

    @needs("groff")
    def test_they_format_cleanly_and_have_all_that_help_has(self):
        for program, sample in ("warren", "warren queue declare"), ("warrend", "--http-admit"):
            source = self.execute(program, "--man-page").stdout
            page = self.execute("groff", "-man", "-ww", "-Tutf8", "-P-cbou", data=source)
            self.assertEqual(page.stderr, b"")
            words = set(self.words_of_help(program))
            self.assertIn(sample, words)
            self.assertEqual({word for word in words if word not in page.stdout.decode()}, set())


class Completion(BrokerTest):
    def setUp(self):
        super().setUp()
        self.warren("bind", "logs", "my $(jobs)", "--type", "fanout")

    def bash(self, *words):
        script = f"""source {SCRIPTS}/bash
            compopt() {{ echo "$@"; }}
            COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
            _warren "$1" "${{@: -1}}"
            eval "printf '%s\\n' ${{COMPREPLY[*]}}" """
        return self.execute("bash", "-c", script, "bash", *words).stdout.decode().strip("\n")

    def test_bash(self):
        for line, expected in [
            ("warren qu", "queue"),
            ("warren --dir x queue de", "declare\ndelete"),
            ("warren consume q --disp", "--dispatch"),
            ("warren consume q --dispatch ", "fair\nround-robin"),
            ("warren consume --count 1 m", "my $(jobs)"),
            ("warren queue move q m", "my $(jobs)"),
            ("warren bind ", "logs"),
            ("warren bind logs ", "my $(jobs)"),
            ("warren publish --exchange ", "logs"),
            ("warren bind logs --to-exchange ", "logs"),
            ("warren exchange declare x --alternate ", "logs"),
            ("warren bind x q --type h", "headers"),
            ("warren consume --dir = absent ", ""),
            ("warren apply ", "-o default"),
            ("warrend --http-a", "--http-admit"),
            ("warrend --config ", "-o default"),
        ]:
            self.assertEqual(self.bash(*line.split(" ")), expected, line)

    @needs("fish")
    def test_fish(self):
        self.env["HOME"] = str(self.scratch)
        result = self.execute("fish", "--no-config", "-c", f"source {SCRIPTS}/fish;"
                              "complete -C 'warren bind logs m'; complete -C 'warren expo'")
        self.assertRegex(result.stdout.decode(), r"^my \$\(jobs\)\nexport\tPrint")

    @needs("zsh")
    def test_zsh(self):
        script = f"""_describe() {{ print -rl -- ${{(P)2}} }}
            _warren() {{ source {SCRIPTS}/zsh }}
            words=(warren bind logs '') CURRENT=4 service=warren; _warren
            words=(warren expo) CURRENT=2; _warren"""
        self.assertRegex(self.execute("zsh", "-fc", script).stdout.decode(),
                         r"^my \$\(jobs\)\nexport:Print")
