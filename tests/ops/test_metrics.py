"""`warren metrics` and /metrics."""

import re

from stage import ODD_NAMES, SOURCE, DaemonTest, needs


class Metrics(DaemonTest):
    def setUp(self):
        super().setUp()
        self.daemon = self.launch("--http", "0")

    def samples(self):
        lines = self.warren("metrics").stdout.decode().split("\n")[:-1]
        pairs = [line.rsplit(" ", 1) for line in lines if not line.startswith("#")]
        self.assertEqual(len(dict(pairs)), len(pairs))
        return {name: int(value) for name, value in pairs}

    def declare_odd_names(self):
        for name in *ODD_NAMES, b"\xff", b"\xfe", '"\\xff"':
            self.warren("bind", name, name, "--type", "fanout")

    def test_they_count_and_need_no_daemon(self):
        self.shell("seq 5 | warren publish q --lines; warren consume q --count 2;"
                   "warren publish --exchange x --type topic --key k lost")
        expected = {'warren_queue_ready_messages{queue="q"}': 3,
                    'warren_queue_published_total{queue="q"}': 5,
                    'warren_queue_acked_total{queue="q"}': 2,
                    'warren_exchange_unroutable_total{exchange="x",type="topic"}': 1,
                    "warren_queues": 1, "warren_clients": 0, "warren_daemon_running": 1}
        self.assertLessEqual(expected.items(), self.samples().items())
        self.stop(self.daemon)
        self.assertLessEqual((expected | {"warren_daemon_running": 0}).items(),
                             self.samples().items())

    def test_the_server_gives_the_same_text(self):
        self.declare_odd_names()
        self.until(lambda: self.request("/metrics").text == self.warren("metrics").stdout.decode())
        self.assertIn("version=0.0.4", self.request("/metrics").headers["Content-Type"])

    def test_names_stay_text_and_distinct(self):
        self.declare_odd_names()
        samples = self.samples()
        for label in r'a \"quoted\\\" one', r"two\nlines", r'\"\\x1b[31mred\"', "очередь 列":
            self.assertIn(f'warren_queue_consumers{{queue="{label}"}}', samples)

    def test_the_manual_lists_each(self):
        documented = re.findall(r"`(warren_\w+)`", (SOURCE / "docs/monitoring.md").read_text())
        printed = re.findall(r"# TYPE (\w+)", self.warren("metrics").stdout.decode())
        self.assertEqual(set(documented), set(printed))

    @needs("promtool")
    def test_promtool_accepts_them_and_the_documented_alerts(self):
        self.declare_odd_names()
        self.execute("promtool", "check", "metrics", data=self.warren("metrics").stdout)
        rules = (SOURCE / "docs/monitoring.md").read_text().split("```yaml\n")[1].split("```")[0]
        self.execute("promtool", "check", "rules", self.write(rules, "rules.yml"))
