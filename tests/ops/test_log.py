"""What warrend logs about its clients."""

import signal

from harness import DEVNULL
from stage import DaemonTest


class Log(DaemonTest):
    def test_it_names_who_connected_and_who_died_holding_what(self):
        self.launch()
        self.warren("publish", "q", "a")
        worker = self.start("consume", "q", "--name", "a\n\x1b[31m", "--",
                            "sh", "-c", "kill -KILL $PPID", stdout=DEVNULL, stderr=DEVNULL)
        self.finish(worker, -signal.SIGKILL)
        client = f'info client "a\\n\\x1b[31m" (pid {worker.pid})'
        self.until(lambda: f"{client} died; 1 of its messages are requeued" in self.log.read_text())
        self.assertIn(f"{client} connected\n", self.log.read_text())

    def test_a_flood_of_one_kind_of_line_is_cut_short(self):
        self.launch()
        connections = 0

        def flood():
            nonlocal connections
            self.shell("for _ in {1..20}; do warren status & done > /dev/null; wait")
            connections += 20
            return self.log.read_text().count(" connected") < connections

        self.until(flood)
        self.assertIn("further lines like this are left out", self.log.read_text())
