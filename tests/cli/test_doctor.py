"""`warren doctor` and `warren bench`."""

import json
import os
import signal
import unittest

from harness import BrokerTest, ProgramTest


class Doctor(BrokerTest):
    def finding(self, check, *flags, code=0, limits=""):
        """What the doctor says under one check."""
        result = self.shell(f"{limits}\nwarren doctor --json {' '.join(flags)}", code=code)
        return "\n".join("{verdict}: {detail}; {fix}".format(**found)
                         for found in json.loads(result.stdout) if found["check"] == check)

    def test_a_sound_broker_passes_each_check(self):
        lines = self.warren("doctor").stdout.decode()
        for check in ("kernel", "permissions", "daemon", "versions", "memory", "queues"):
            self.assertRegex(lines, rf"(?m)^ok +{check} ")
        for check in ("tmpfs", "limits", "RemoveIPC"):
            self.assertRegex(lines, rf"(?m)^(ok|warn) +{check} ")

    def test_a_daemon_that_is_absent_stopped_or_gone(self):
        self.assertRegex(self.finding("daemon", "--dir", "absent", code=1), "^fail: .*`warrend`")
        self.daemon.send_signal(signal.SIGSTOP)
        self.assertRegex(self.finding("daemon", "--timeout", "1ms", code=1), "^fail: .*not answer")
        self.daemon.send_signal(signal.SIGCONT)
        self.daemon.terminate()
        self.daemon.wait()
        self.assertRegex(self.finding("daemon", code=1), "^fail: none is running")

    def test_a_directory_that_is_open_to_all_or_on_no_tmpfs(self):
        self.dir.chmod(0o777)
        self.assertRegex(self.finding("permissions", code=1), "^fail: .*; `chmod 700`")
        self.assertRegex(self.finding("tmpfs", "--dir", "/proc/absent", code=1),
                         "^warn: .*not on a tmpfs")

    def test_another_layout(self):
        with open(self.dir / "broker", "r+b") as page:
            page.seek(8)
            page.write(b"\x63")
        self.assertRegex(self.finding("versions", code=1), "^fail: .*layout version 99")

    def test_a_journal_in_memory(self):
        self.assertRegex(self.finding("journal"), "^ok")
        self.warren("queue", "declare", "q", "--durable")
        self.assertRegex(self.finding("journal"), "^warn: .*tmpfs.*--data")

    def test_low_limits(self):
        found = self.finding("limits", limits="ulimit -n 100 -f 1000000")
        self.assertRegex(found, "^warn: .*LimitFSIZE.*\nwarn: only 100 files .*LimitNOFILE")

    def test_queues_that_need_somebody(self):
        for queue in ("damaged", "held", "unread"):
            self.fill(queue, b"a")
        worker = self.holder("held", "worker")
        worker.send_signal(signal.SIGSTOP)
        self.await_field("client", "worker", "state", "stopped")
        with open(self.dir / "queues/1", "r+b") as queue:
            queue.write(b"garbage")
        self.assertRegex(self.finding("queues", code=1),
                         f'^fail: damaged: "damaged".*\nwarn: .*pid {worker.pid}.*kill -CONT.*\n'
                         'warn: .* 1 in "unread"')

    def test_the_fix_for_a_damaged_queue_works(self):
        (self.scratch / "empty.toml").touch()
        for removal in "queue delete q", "apply empty.toml --prune --yes":
            with self.subTest(removal):
                self.fill("q", b"a")
                [path] = (self.dir / "queues").iterdir()
                with path.open("r+b") as queue:
                    queue.write(b"garbage")
                self.refused(1, ["overwritten"], "publish", "q", "b")
                self.warren(*removal.split())
                self.assertEqual(self.json("queue", "list"), [])
                self.assertFalse(path.exists())


class Bench(ProgramTest):
    @unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "needs two processors")
    def test_it_measures_on_a_broker_of_its_own(self):
        figures = json.loads(self.warren("bench", "--duration", "10ms", "--json").stdout)
        self.assertEqual(list(figures), ["round_trip_ns", "round_trip_floor_ns",
                                         "messages_per_second", "messages_per_second_floor"])
        self.assertGreater(min(figures.values()), 0)
        self.assertEqual(list(self.scratch.iterdir()), [])

    @unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "needs two processors")
    def test_a_signal_leaves_nothing_behind(self):
        terminal = self.on_terminal("bench", "--duration", "1h")
        terminal.expect("measuring")
        with open(f"/proc/{terminal.process.pid}/maps") as maps:
            board = next(line.split()[-1] for line in maps if line.endswith("/board\n"))
        terminal.process.send_signal(signal.SIGINT)
        terminal.finish(-signal.SIGINT)
        self.assertFalse(os.path.exists(os.path.dirname(board)))

    def test_one_processor_is_refused(self):
        only = str(min(os.sched_getaffinity(0)))
        result = self.execute("taskset", "-c", only, "warren", "bench", code=1)
        self.assertIn(b"two processors", result.stderr)
