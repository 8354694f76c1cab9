"""Programs written for RabbitMQ: with pika, the Java client, Spring's calls and Celery."""

import subprocess
import sys
import tempfile
from pathlib import Path

import pika

from harness import DEADLINE, DEVNULL
from rig import AmqpTest

HERE = Path(__file__).resolve().parent

PATTERNS = """\
simple: héllo
work queue: 1 | 2 3 4 1
publish and subscribe: a b | a b
routing: error | info error
topics: a.com | www.a.com www.a.org www
rpc: HI | 7
"""


class Inbox:
    """A consumer on a connection of its own."""

    def __init__(self, test, queue="", keys=(), exchange=None, prefetch=0):
        self.test, self.channel, self.deliveries = test, test.channel(), []
        self.queue = queue or self.channel.queue_declare("", exclusive=True).method.queue
        for key in keys:
            self.channel.queue_bind(self.queue, exchange, key)
        self.channel.basic_qos(prefetch_count=prefetch)
        self.channel.basic_consume(self.queue, lambda _, *rest: self.deliveries.append(rest))

    def take(self, count, ack=True):
        bodies = []
        for _ in range(count):
            self.test.pump(lambda: self.deliveries, self.channel)
            method, self.properties, body = self.deliveries.pop(0)
            bodies.append(body.decode())
            if ack:
                self.channel.basic_ack(method.delivery_tag)
        return " ".join(bodies)


class Pika(AmqpTest):
    def patterns(self, out):
        out.queue_declare("hello")
        out.basic_publish("", "hello", "héllo")
        yield "simple", [Inbox(self, "hello").take(1)]

        out.queue_declare("tasks", durable=True)
        slow, quick = Inbox(self, "tasks", prefetch=1), Inbox(self, "tasks", prefetch=1)
        for body in "1234":
            out.basic_publish("", "tasks", body, pika.BasicProperties(delivery_mode=2))
        held, done = slow.take(1, ack=False), quick.take(3)
        slow.channel.connection.close()
        yield "work queue", [held, f"{done} {quick.take(1)}"]

        for pattern, kind, keys, subscribers in [
            ("publish and subscribe", "fanout", "a b", [([""], 2), ([""], 2)]),
            ("routing", "direct", "debug info error", [(["error"], 1), (["info", "error"], 2)]),
            ("topics", "topic", "a.net www.a.com www.a.org a.com www",
             [(["*.com"], 1), (["www.#", "#.org"], 3)]),
        ]:
            out.exchange_declare(kind, kind)
            inboxes = [(Inbox(self, keys=bound, exchange=kind), n) for bound, n in subscribers]
            for key in keys.split():
                out.basic_publish(kind, key, key)
            yield pattern, [inbox.take(count) for inbox, count in inboxes]

        out.queue_declare("shout")
        server, caller = Inbox(self, "shout", prefetch=1), Inbox(self)
        caller.channel.basic_publish(
            "", "shout", "hi", pika.BasicProperties(reply_to=caller.queue, correlation_id="7"))
        reply, request = server.take(1).upper(), server.properties
        server.channel.basic_publish("", request.reply_to, reply,
                                     pika.BasicProperties(correlation_id=request.correlation_id))
        yield "rpc", [caller.take(1), caller.properties.correlation_id]

    def test_the_six_patterns(self):
        self.serve()
        self.assertEqual("".join(f"{pattern}: {' | '.join(received)}\n"
                                 for pattern, received in self.patterns(self.channel())), PATTERNS)


class Java(AmqpTest):
    @classmethod
    def setUpClass(cls):
        classes = tempfile.TemporaryDirectory(prefix="warren-java.")
        cls.addClassCleanup(classes.cleanup)
        jars = (f"/usr/share/java/{name}.jar" for name in ("amqp-client", "slf4j-api", "slf4j-nop"))
        cls.path = ":".join([classes.name, *jars])
        subprocess.run(["javac", "-J-XX:TieredStopAtLevel=1", "-encoding", "UTF-8", "-cp", cls.path,
                        "-d", classes.name, HERE / "Clients.java"], check=True)

    def java(self, program, login):
        self.env["LC_ALL"] = "C.UTF-8"
        return self.execute("java", "-XX:TieredStopAtLevel=1", "-cp", self.path, "Clients", program,
                            f"amqp://{login}@127.0.0.1:{self.ports['amqp']}").stdout.decode()

    def test_the_six_patterns(self):
        self.serve()
        self.assertEqual(self.java("patterns", "guest:guest"), PATTERNS)

    def test_the_calls_of_spring_amqp(self):
        self.add_user("shop", "secret")
        self.serve("--amqp", "0", "--config", "warren.toml")
        self.assertEqual(self.java("spring", "shop:secret").splitlines(), [
            "listeners: 1 3 5 | 2 4 6",
            "anonymous: 0",
            "convertSendAndReceive: CALL1 | 1",
            "convertSendAndReceive: CALL2 | 2"])


class Celery(AmqpTest):
    def test_tasks_return_their_results_and_the_worker_obeys(self):
        self.serve()
        self.env.update(CELERY_BROKER_URL=f"amqp://127.0.0.1:{self.ports['amqp']}//",
                        PYTHONPATH=str(HERE), PYTHONDONTWRITEBYTECODE="1")
        worker = self.spawn(sys.executable, "-m", "celery", "-A", "tasks", "worker", "-n", "w@here",
                            "--concurrency", "2", "--task-events", stdout=DEVNULL)
        caller = self.execute(sys.executable, "-c", f"""if True:
            from tasks import add, app, succeed_on_retry
            print(add.delay(2, 3).get({DEADLINE}), succeed_on_retry.delay().get({DEADLINE}),
                  (add.s(1, 1) | add.s(5)).delay().get({DEADLINE}),
                  app.control.ping(["w@here"], timeout={DEADLINE}))""")
        self.assertEqual(caller.stdout, b"5 1 7 [{'w@here': {'ok': 'pong'}}]\n")
        worker.terminate()
        self.assertNotIn(b"ERROR", self.finish(worker).stderr)
