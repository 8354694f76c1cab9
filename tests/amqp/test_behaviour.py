"""Plays the cases of behaviour.txt. Each step of one is a method of `Player`."""

import ast
import re
import shlex
from pathlib import Path

import pika
from pika import exceptions

from rig import AmqpTest, disconnect, ready_in

PROPERTIES = {"expiration", "priority", "user_id", "reply_to"}


def literal(word):
    """A number, a list, True, False or None, or text, which `~` can force."""
    try:
        return word[1:] if word.startswith("~") else ast.literal_eval(word)
    except (ValueError, SyntaxError):
        return word


def split(options):
    """A method's own parameters, and as `arguments` those with a dash in their name."""
    arguments = {name: options.pop(name) for name in list(options) if "-" in name}
    return dict(options, arguments=arguments)


class Player:
    def __init__(self, test):
        self.test = test
        self.channels = {}
        self.queues, self.exchanges = set(), set()
        self.events, self.tags = [], {}
        self.on("1")

    def play(self, step):
        command, _, expected = step.partition("->")
        verb, *words = shlex.split(command)
        options = {name: literal(value) for name, value in
                   (word.split("=", 1) for word in words if "=" in word)}
        try:
            outcome = getattr(self, verb)(*(word for word in words if "=" not in word), **options)
            self.channel.exchange_declare("amq.direct", passive=True)  # brings any late error
        except exceptions.NackError:
            outcome = "nack"
        except exceptions.UnroutableError:
            outcome = "returned"
        except exceptions.ChannelClosedByBroker as error:
            outcome = error.reply_code
            self.channel = self.open(self.channel.connection)
        except exceptions.ConnectionClosedByBroker as error:
            outcome = f"connection {error.reply_code}"
            self.channel = self.open(self.test.connect())
        self.test.assertEqual("" if outcome is None else str(outcome), expected.strip(), step)

    def clear_up(self):
        for channel in self.channels.values():
            disconnect(channel.connection)
        with self.test.connect() as connection:
            channel = connection.channel()
            for queue in self.queues:
                channel.queue_delete(queue)
            for exchange in self.exchanges:
                channel.exchange_delete(exchange)

    def open(self, connection):
        channel = self.channels[self.current] = connection.channel()
        channel.add_on_return_callback(
            lambda _, method, __, body: self.events.append(f"{method.reply_code}:{body.decode()}"))
        channel.add_on_cancel_callback(
            lambda frame: self.events.append(f"{frame.method.consumer_tag}-cancelled"))
        return channel

    def note(self, method, properties, body):
        self.tags[body.decode()] = method.delivery_tag
        self.method, self.properties = method, properties
        return body.decode() + "r" * method.redelivered

    def wait(self, condition):
        self.test.pump(condition, *self.channels.values())

    def on(self, name):
        """Goes on with the connection of this name."""
        self.current = name
        self.channel = self.channels.get(name) or self.open(self.test.connect())

    def close(self):
        self.channel.close()
        self.channel = self.open(self.channel.connection)

    def disconnect(self):
        self.channels.pop(self.current).connection.close()
        self.on(self.current)

    def queue(self, name="q", **options):
        self.queues.add(self.channel.queue_declare(name, **split(options)).method.queue)

    def exchange(self, name, kind="direct", **options):
        self.channel.exchange_declare(name, kind, **split(options))
        if not name.startswith("amq."):
            self.exchanges.add(name)

    def bind(self, exchange, queue="q", key="", **arguments):
        self.channel.queue_bind(queue, exchange, key, arguments)

    def unbind(self, exchange, queue="q", key="", **arguments):
        self.channel.queue_unbind(queue, exchange, key, arguments)

    def link(self, source, destination, key=""):
        self.channel.exchange_bind(destination, source, key)

    def letters(self, name="q", **options):
        """A queue whose dead letters go to the queue "dead"."""
        self.exchange("dlx", "fanout")
        self.queue("dead")
        self.bind("dlx", "dead")
        self.queue(name, **{"x-dead-letter-exchange": "dlx"}, **options)

    def delete(self, queue="q", **options):
        return self.channel.queue_delete(queue, **options).method.message_count

    def remove(self, exchange, **options):
        self.channel.exchange_delete(exchange, **options)

    def purge(self, queue="q"):
        return self.channel.queue_purge(queue).method.message_count

    def publish(self, *bodies, to="", key="q", mandatory=False, **headers):
        properties = {name: headers.pop(name) for name in PROPERTIES & set(headers)}
        for body in bodies:
            self.channel.basic_publish(
                to, key, body, pika.BasicProperties(headers=headers or None, **properties),
                mandatory)

    def reply(self, *bodies):
        self.publish(*bodies, key=self.properties.reply_to)

    def qos(self, count, **options):
        self.channel.basic_qos(prefetch_count=int(count), **options)

    def consume(self, *tags, queue="q", **options):
        def deliver(_, method, *message):
            self.events.append(method.consumer_tag + self.note(method, *message))
        for tag in tags:
            self.channel.basic_consume(queue, deliver, consumer_tag=tag, **split(dict(options)))

    def cancel(self, tag):
        self.channel.basic_cancel(tag)

    def tag_of(self, body):
        return int(body[1:]) if body.startswith("#") else self.tags[body]

    def ack(self, *bodies, **options):
        for body in bodies:
            self.channel.basic_ack(self.tag_of(body), **options)

    def nack(self, *bodies, **options):
        for body in bodies:
            self.channel.basic_nack(self.tag_of(body), **options)

    def reject(self, *bodies):
        for body in bodies:
            self.channel.basic_reject(self.tag_of(body), requeue=False)

    def call(self, method, **options):
        getattr(self.channel, method)(**options)

    # The rest are checks.

    def sees(self, *events):
        """These deliveries, returns and cancellations, in this order for each consumer."""
        self.wait(lambda: len(self.events) >= len(events))
        self.test.assertEqual(*(sorted(each, key=lambda event: event[0])
                                for each in (self.events, events)))
        self.events.clear()

    def gets(self, *bodies, queue="q", auto_ack=False):
        got = []

        def get_one():
            if (message := self.channel.basic_get(queue, auto_ack))[0]:
                got.append(self.note(*message))
            return len(got) == len(bodies)
        self.wait(get_one)
        self.test.assertEqual(got, list(bodies))

    def holds(self, queue, *bodies):
        """Takes all that a queue has."""
        if bodies:
            self.gets(*bodies, queue=queue, auto_ack=True)
        self.test.assertIsNone(self.channel.basic_get(queue)[0])

    def ready(self, count, queue="q"):
        self.wait(lambda: ready_in(self.channel, queue) == int(count))

    def gone(self, queue):
        """Waits without touching the queue, since a look would renew it."""
        def is_returned():
            self.publish("probe", key=queue, mandatory=True)
            self.channel.exchange_declare("amq.direct", passive=True)
            self.channel.connection.process_data_events()
            return self.events
        self.test.until(is_returned)

    def came(self, exchange, key):
        self.test.assertEqual((self.method.exchange, self.method.routing_key), (exchange, key))

    def has(self, **fields):
        """Properties and headers of the last message."""
        known = vars(self.properties) | (self.properties.headers or {})
        self.test.assertEqual({name: known.get(name) for name in fields}, fields)

    def died(self, index, **fields):
        death = self.properties.headers["x-death"][int(index)]
        self.test.assertEqual({name: death.get(name) for name in fields}, fields)


def test_of(cases):
    def test(self):
        self.serve()
        for title, steps in re.findall(r"^(\S.*)\n((?:  .*\n)+)", cases, re.MULTILINE):
            with self.subTest(title):
                player = Player(self)
                try:
                    for step in re.split(r"[;\n]", steps.strip()):
                        player.play(step.strip())
                finally:
                    player.clear_up()
    return test


class Behaviour(AmqpTest):
    pass


TABLE = Path(__file__).with_name("behaviour.txt").read_text()
for section, cases in re.findall(r"^\[(\w+)\]\n([^\0]*?)(?=^\[|\Z)", TABLE, re.MULTILINE):
    setattr(Behaviour, f"test_{section}", test_of(cases))
