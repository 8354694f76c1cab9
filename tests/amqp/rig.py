"""A daemon that serves AMQP, and pika connections to it."""

import contextlib
import json
from urllib.parse import urlsplit

import pika

from harness import DEADLINE
from stage import DaemonTest


class AmqpTest(DaemonTest):
    def serve(self, *flags, **options):
        """Starts warrend, and notes the port of each of its listeners by scheme."""
        self.daemon = self.launch(*(flags or ["--amqp", "0"]), **options)
        self.ports = {url.scheme: url.port for url in map(urlsplit, self.listeners())}

    def listeners(self):
        status = json.loads(self.warren("status", "--json").stdout)
        return [listener["url"] for listener in status["listeners"]]

    def add_user(self, name, password):
        return self.warren("user", "add", name, "--config", "warren.toml", data=password.encode())

    def connect(self, user="guest", password="guest", scheme="amqp", **options):
        connection = pika.BlockingConnection(pika.ConnectionParameters(
            "127.0.0.1", self.ports[scheme], credentials=pika.PlainCredentials(user, password),
            socket_timeout=DEADLINE, stack_timeout=DEADLINE, **options))
        self.addCleanup(disconnect, connection)
        return connection

    def channel(self, *login, **options):
        return self.connect(*login, **options).channel()

    def pump(self, condition, *channels):
        """Runs the channels' callbacks until the condition holds."""
        def step():
            for channel in channels:
                channel.connection.process_data_events()
            return condition()
        self.until(step)

    def next_message(self, channel, queue):
        """The method, properties and body of a message, which is acked."""
        found = []
        self.until(lambda: found.append(channel.basic_get(queue, auto_ack=True)) or found[-1][0])
        return found[-1]


def disconnect(connection):
    with contextlib.suppress(pika.exceptions.AMQPError):
        connection.close()


def ready_in(channel, queue):
    return channel.queue_declare(queue, passive=True).method.message_count
