"""Two hosts and Debian's RabbitMQ, which is slow to start, so one test does all that needs it."""

import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from harness import DEADLINE, DEVNULL, PIPE
from hosts import BridgeTest, Host, firsts, numbered
from stage import SOURCE

RUN_RABBITMQ = """source "$0"
trap stop_rabbitmq EXIT
start_rabbitmq "$1" "$2" >&2 && echo "$rabbitmq_port" && read -r"""

SHOVEL = """{{{name}, [
  {{source, [{{protocol, amqp091}}, {{uris, ["{source}"]}}, {{queue, <<"{queue}">>}},
             {{declarations, [{{'queue.declare', [{{queue, <<"{queue}">>}}, durable]}}]}}]}},
  {{destination, [{{protocol, amqp091}}, {{uris, ["{destination}"]}},
                  {{declarations, [{{'queue.declare', [{{queue, <<"{key}">>}}, durable]}}]}},
                  {{publish_fields, [{{exchange, <<>>}}, {{routing_key, <<"{key}">>}}]}}]}},
  {{ack_mode, on_confirm}}, {{reconnect_delay, 1}}]}}"""


class Ledger:
    """The numbers that one host has published and had confirmed, and those that reached another."""

    def __init__(self, prefix, sender, where, receiver, queue):
        self.prefix, self.receiver, self.queue = prefix, receiver, queue
        self.command = ["warren", "publish", "--dir", sender.dir, *where, "--lines", "--confirm"]
        self.confirmed, self.received = [], []

    def publish(self, count):
        """A batch that is not confirmed is published again."""
        deadline, goal = time.monotonic() + DEADLINE, len(self.confirmed) + count
        while (done := len(self.confirmed)) < goal and time.monotonic() < deadline:
            batch = [self.prefix + number for number in numbered(done + 1, done + 2000)]
            if subprocess.run(self.command, input="\n".join(batch).encode(), stderr=DEVNULL,
                              env=self.receiver.test.env).returncode == 0:
                self.confirmed += batch

    def has_received(self, number):
        self.received += (body for body in self.receiver.drain(self.queue)
                          if body.startswith(self.prefix))
        return f"{self.prefix}{number}" in self.received


class ThroughRabbitMQ(BridgeTest):
    def start_rabbitmq(self):
        with (self.scratch / "rabbitmq.log").open("ab") as log:
            self.rabbitmq = self.spawn("bash", "-c", RUN_RABBITMQ, SOURCE / "bench/rabbitmq.sh",
                                       os.environ["RABBITMQ_ROOT"], self.state, stdin=PIPE,
                                       stderr=log)
        port = self.rabbitmq.stdout.readline()
        self.assertTrue(port, (self.scratch / "rabbitmq.log").read_text())
        self.link.target = int(port)
        self.addCleanup(self.kill_rabbitmq)

    def kill_rabbitmq(self):
        self.link.target = None
        if self.rabbitmq.returncode is None:
            os.kill(int((self.state / "pid").read_text()), signal.SIGKILL)
            self.rabbitmq.communicate()

    def setUp(self):
        super().setUp()
        self.state = self.scratch / "rabbitmq"
        self.state.mkdir()
        self.link = self.proxy()
        url = self.link.url
        # One host has its bridges in warrend, and the other runs them on their own.
        self.a = Host(self, "a", """
            [queues]
            outbox = { durable = true }
            seen = { durable = true }
            shout = { durable = true }
            [exchanges.news]
            type = "topic"
            bindings = [{ queue = "seen", key = "#" }]""")
        self.b = Host(self, "b", f"""
            [queues]
            inbox = {{ durable = true }}
            seen = {{ durable = true }}
            shout = {{ durable = true }}
            [exchanges.news]
            type = "topic"
            bindings = [{{ queue = "seen", key = "#" }}]
            [bridges]
            inbox = {{ queue = "inbox", from = "{url}", heartbeat = "2s" }}
            shout = {{ queue = "shout", from = "{url}", heartbeat = "2s" }}
            news = {{ exchange = "news", from = "{url}", to = "{url}", heartbeat = "2s" }}""")
        self.start_bridges()

        (self.state / "plugins").write_text("[rabbitmq_shovel].")
        shovels = [
            SHOVEL.format(name="pull", source=self.a.url, queue="dug", destination="amqp://",
                          key="heap"),
            SHOVEL.format(name="push", source="amqp://", queue="heap", destination=self.b.url,
                          key="dumped")]
        (self.state / "advanced.config").write_text(
            f"[{{rabbitmq_shovel, [{{shovels, [{','.join(shovels)}]}}]}}].")
        self.start_rabbitmq()

    def start_bridges(self):
        to = "--heartbeat", "2s", "--to", self.link.url
        self.bridges = [self.a.bridge("--queue", "outbox", *to, "--to-key", "inbox"),
                        self.a.bridge("--queue", "shout", *to),
                        self.a.bridge("--exchange", "news", *to, "--from", self.link.url)]

    def restart_bridges(self):
        for bridge in self.bridges:
            self.kill(bridge)
        self.start_bridges()

    def restart_rabbitmq(self):
        self.kill_rabbitmq()
        self.a.expect("outbox.out", state="down")
        self.start_rabbitmq()

    def restart_daemons(self):
        for host in self.a, self.b:
            host.kill()
            host.start()

    def check_calm(self):
        for host in self.a, self.b:
            host.expect("news.in", state="running")
        for host, first in (self.a, 1), (self.b, 501):
            host.publish(numbered(first, first + 499), "--exchange", "news", "--key", "k")
        for host in self.a, self.b:
            host.expect("news.out", carried=500, skipped=500, lag=0)
            host.expect("news.in", carried=500, skipped=500, lag=0)
            self.assertEqual(sorted(host.drain("seen"), key=int), numbered(1, 1000))

    def check_call_and_shovel(self):
        responder = self.b.spawn("serve", "shout", "--count", "1", "--", "tr", "a-z", "A-Z")
        self.assertEqual(self.a.warren("call", "shout", "hello", "--timeout", "60"), "HELLO\n")
        self.finish(responder)
        self.a.publish(numbered(1, 1000), "dug")
        self.assertEqual(self.b.take("dumped", 1000), numbered(1, 1000))

    def test_nothing_is_lost_whatever_is_killed(self):
        self.check_calm()
        self.check_call_and_shovel()

        news = "--exchange", "news", "--key", "k"
        ledgers = [Ledger("q", self.a, ["outbox"], self.b, "inbox"),
                   Ledger("a", self.a, news, self.b, "seen"),
                   Ledger("b", self.b, news, self.a, "seen")]
        burst = 10_000
        for turn, fault in enumerate([
                self.link.cut, self.restart_bridges, self.restart_daemons, self.a.reboot,
                self.b.reboot, self.link.silence, self.restart_rabbitmq]):
            with ThreadPoolExecutor() as publishers:
                for ledger in ledgers:
                    publishers.submit(ledger.publish, burst)
                # The fault comes once the first of the burst is through.
                self.until(lambda: ledgers[0].has_received(turn * burst + 1))
                fault()
            for ledger in ledgers:
                self.until(lambda: ledger.has_received((turn + 1) * burst))
                self.assertTrue(firsts(ledger.received) == ledger.confirmed,
                                f"after {fault.__name__}, {ledger.prefix} has a gap or is unsorted")
