"""warrend's settings: flags, the environment and the file."""

import json
import os
import shutil
import signal

from harness import DEADLINE, DEVNULL
from stage import SOURCE, DaemonTest


class Settings(DaemonTest):
    def memory_limit(self, *flags):
        daemon = self.launch(*flags)
        limit = json.loads(self.warren("status", "--json").stdout)["memory_limit"]
        self.stop(daemon)
        return limit >> 20

    def refusal(self, *flags, code=2):
        return self.execute("warrend", *flags, code=code).stderr.decode()

    def test_flags_override_the_environment_which_overrides_the_file(self):
        self.env["WARREN_CONFIG"] = self.write('[broker]\nmemory = "3MiB"')
        self.env["WARREN_MEMORY"] = ""
        self.assertEqual(self.memory_limit(), 3)
        self.env["WARREN_MEMORY"] = "4M"
        self.assertEqual(self.memory_limit(), 4)
        self.assertEqual(self.memory_limit("--memory", "5MiB"), 5)

    def test_a_flag_turns_off_what_the_file_turns_on(self):
        file = self.write("[broker]\nhttp = 0\nverbose = true")
        for flags, is_on in ([], True), (["--http", "off", "--verbose=false"], False):
            daemon = self.launch("--config", file, "--reset", *flags)
            self.warren("queue", "declare", "q")
            self.stop(daemon)
            self.assertEqual(["page is at" in self.log.read_text(),
                              "debug" in self.log.read_text()], [is_on, is_on])

    def test_a_path_is_relative_to_its_file_and_apply_follows_it(self):
        del self.env["WARREN_DIR"]
        self.launch("--config", self.write('[broker]\ndir = "live"', "etc/warren.toml"))
        self.warren("apply", self.write('[broker]\ndir = "live"\n[queues.q]', "etc/warren.toml"))
        self.assertEqual(self.warren("export", "--dir", "etc/live").stdout, b"[queues.q]\n")
        self.env["WARREN_DIR"] = str(self.dir)
        self.refused(3, [str(self.dir)], "apply", "etc/warren.toml", "--timeout", "0")

    def test_a_wrong_value_names_where_it_came_from(self):
        self.assertIn("--http: \"80000\" is not [HOST:]PORT", self.refusal("--http", "80000"))
        for address in ":80", "::1:80", "localhost", "":
            self.assertIn("is not [HOST:]PORT", self.refusal("--http", address))
        self.assertIn("at least 1 MiB", self.refusal("--memory", "0"))
        self.assertIn("leave out any scheme", self.refusal("--http-hosts", "mq.test:80"))
        self.assertIn('cannot read "absent"', self.refusal("--config", "absent"))
        self.assertIn('warren.toml:2: "memroy" is not known here; did you mean "memory"?',
                      self.refusal("--config", self.write("[broker]\nmemroy = 1")))
        self.env["WARREN_HTTP_ADMIT"] = "anyon"
        self.assertRegex(self.refusal(), 'WARREN_HTTP_ADMIT: .* did you mean "anyone"')
        self.assertFalse(self.dir.exists())

    def test_no_client_is_served_before_the_topology_exists(self):
        keys = "".join(f'{{ queue = "q", key = "{number}" }},' for number in range(2000))
        file = self.write(f'[queues.q]\n[exchanges.x]\ntype = "direct"\nbindings = [{keys}]')
        status = self.start("status", "--json", "--timeout", str(DEADLINE))
        daemon = self.spawn("warrend", "--config", file, stderr=DEVNULL)
        self.assertEqual(json.loads(self.finish(status).stdout)["bindings"], 2000)
        os.kill(daemon.pid, signal.SIGINT)
        self.finish(daemon)

    def test_a_restart_keeps_messages_and_refuses_a_file_that_conflicts(self):
        file = self.write("[queues.q]\nmax_messages = 5")
        daemon = self.launch("--config", file)
        self.warren("publish", "q", "kept")
        self.stop(daemon)
        conflicting = self.write("[queues.new]\n[queues.q]\nmax_messages = 6", "other.toml")
        self.assertIn('other.toml:2: queue "q" has max_messages = 5',
                      self.refusal("--config", conflicting, code=1))
        self.launch("--config", file)
        self.assertEqual(self.warren("export").stdout, b"[queues.q]\nmax_messages = 5\n")
        self.assertEqual(self.warren("consume", "q", "--count", "1").stdout, b"kept\n")

    def test_the_journal_goes_where_the_file_says(self):
        del self.env["WARREN_DATA"]
        file = self.write('[broker]\ndata = "disk"\n[queues.q]\ndurable = true')
        daemon = self.launch("--config", file)
        self.warren("publish", "q", "kept")
        self.stop(daemon)
        shutil.rmtree(self.dir)
        self.launch("--data", "disk")
        self.assertEqual(self.warren("consume", "q", "--count", "1").stdout, b"kept\n")

    def test_the_documented_file_starts_a_broker(self):
        page = (SOURCE / "docs/configuration.md").read_text()
        file = self.write(page.split("```toml\n")[1].split("```")[0])
        self.launch("--config", file, "--http", "off")
        self.assertEqual(self.warren("route", "logs", "db.error").stdout, b"alerts\narchive\n")
