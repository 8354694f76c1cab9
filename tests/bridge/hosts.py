"""Several brokers in one test, each standing for a host, and their bridges."""

import json
import re
import shutil

import pika

from harness import DEADLINE, DEVNULL
from proxy import Proxy
from stage import DaemonTest


def numbered(first, last):
    return [str(number) for number in range(first, last + 1)]


def firsts(bodies):
    """Without the repeats."""
    return list(dict.fromkeys(bodies))


class Host:
    """A broker that serves AMQP at `link`, whose port outlasts restarts."""

    def __init__(self, test, name, config=""):
        self.test = test
        self.dir = test.scratch / name
        self.log = test.scratch / f"{name}.log"
        self.config = test.write(config, f"{name}.toml")
        self.link = test.proxy()
        self.url = self.link.url
        self.start()

    def _run(self, *command):
        with self.log.open("ab") as log:
            process = self.test.spawn(*command, "--dir", self.dir, stdout=DEVNULL, stderr=log)
        self.test.addCleanup(self.test.stop, process)
        return process

    def start(self):
        self.daemon = self._run("warrend", "--data", f"{self.dir}.data", "--config", self.config,
                                "--amqp", "0")
        listeners = self.json("status", "--timeout", str(DEADLINE))["listeners"]
        self.ports = [int(listener["url"].rpartition(":")[2]) for listener in listeners]
        self.link.target = self.ports[0]

    def kill(self):
        self.link.target = None
        self.test.kill(self.daemon)

    def reboot(self):
        """Only the journal is left."""
        self.kill()
        self.dir.rename(f"{self.dir}.gone")
        shutil.rmtree(f"{self.dir}.gone", ignore_errors=True)
        self.start()

    def spawn(self, *args, **streams):
        return self.test.start("--dir", self.dir, *args, **streams)

    def bridge(self, *flags):
        return self._run("warren", "bridge", *flags)

    def warren(self, *args, **options):
        return self.test.warren("--dir", self.dir, *args, **options).stdout.decode()

    def json(self, *args):
        return json.loads(self.warren(*args, "--json"))

    def publish(self, bodies, *where):
        self.warren("publish", *where, "--lines", data="\n".join(bodies).encode())

    def take(self, queue, count):
        return self.warren("consume", queue, "--count", str(count)).splitlines()

    def drain(self, queue):
        return self.warren("consume", queue, "--timeout", "0").splitlines()

    def counts(self, queue, *fields):
        shown = self.json("queue", "show", queue)
        return [shown[field] for field in fields]

    def status(self, bridge):
        """Its state, and its metrics by their last words."""
        series = rf'\nwarren_bridge_(\w+)\{{bridge="{bridge}"(?:.*state="(\w+)")?\}} (\d+)'
        return dict(
            ("state", state) if state else (re.sub("_total|_messages", "", name), int(value))
            for name, state, value in re.findall(series, self.warren("metrics")))

    def expect(self, bridge, **wanted):
        self.test.until(lambda: wanted.items() <= self.status(bridge).items())

    def expect_more(self, bridge, count, least):
        self.test.until(lambda: self.status(bridge).get(count, 0) >= least)

    def expect_log(self, text):
        self.test.until(lambda: text in self.log.read_text())

    def channel(self):
        return self.test.channel(self.link.target)


class BridgeTest(DaemonTest):
    def proxy(self):
        proxy = Proxy()
        self.addCleanup(proxy.close)
        return proxy

    def channel(self, port):
        connection = pika.BlockingConnection(pika.ConnectionParameters("127.0.0.1", port))
        self.addCleanup(lambda: connection.is_open and connection.close())
        return connection.channel()

    def get(self, channel, queue):
        """The method, properties and body of the next message."""
        found = []
        self.until(lambda: found.append(channel.basic_get(queue, auto_ack=True)) or found[-1][0])
        return found[-1]

    def kill(self, process):
        process.kill()
        self.finish(process, -9)

    def until(self, condition):
        try:
            super().until(condition)
        except AssertionError as failure:
            logs = "".join(f"\n{log.name}:\n{log.read_text()[-3000:]}"
                           for log in self.scratch.glob("*.log"))
            raise AssertionError(f"{failure}{logs}") from None
