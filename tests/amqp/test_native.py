"""Native and AMQP clients on the same queues and exchanges."""

import datetime
import decimal
import json

import pika

from rig import AmqpTest, ready_in

DIRECT = "amq.rabbitmq.reply-to"

EVERYTHING = pika.BasicProperties(
    content_type="text/plain", content_encoding="gzip", delivery_mode=2, priority=3,
    correlation_id="id", reply_to="replies", expiration="600000", message_id="m-1",
    timestamp=1700000000, type="order", user_id="guest", app_id="shop",
    headers={"text": "é", "number": -7, "long": 1 << 40, "yes": True, "none": None,
             "bytes": b"\xff\0", "decimal": decimal.Decimal("1.25"),
             "time": datetime.datetime(2024, 1, 2, 3, 4, 5), "list": [1, "a", [None]],
             "table": {"inner": {"n": 1}}})


class Together(AmqpTest):
    def setUp(self):
        super().setUp()
        self.serve()
        self.amqp = self.channel()
        self.amqp.queue_declare("q")

    def test_a_native_message_keeps_its_properties(self):
        self.amqp.queue_bind("q", "amq.topic", "a.*")
        self.warren("publish", "--exchange", "amq.topic", "--key", "a.b", "--header", "n=é",
                    "--content-type", "text/plain", "--correlation-id", "id", "--reply-to", "r",
                    data=b"\0\xff" * 200_000)
        method, properties, body = self.next_message(self.amqp, "q")
        self.assertEqual((method.exchange, method.routing_key, body),
                         ("amq.topic", "a.b", b"\0\xff" * 200_000))
        self.assertEqual((properties.content_type, properties.correlation_id, properties.reply_to,
                          properties.headers), ("text/plain", "id", "r", {"n": "é"}))

    def test_a_native_consumer_reads_properties_and_headers(self):
        self.warren("bind", "sites", "q", "*.com", "--type", "topic")
        self.amqp.basic_publish("sites", "a.com", "body", EVERYTHING)
        seen = json.loads(self.warren("consume", "q", "--count", "1", "--json").stdout)
        expected = {"exchange": "sites", "key": "a.com", "body": "body", "correlation_id": "id",
                    "content_type": "text/plain", "reply_to": "replies", "priority": 3}
        self.assertEqual({name: seen[name] for name in expected}, expected)
        self.assertEqual([seen["headers"][name] for name in ("text", "long", "yes")],
                         ["é", 1 << 40, True])

    def test_every_property_and_type_survives_native_hands(self):
        self.amqp.queue_declare("moved")
        for _ in range(2):
            self.amqp.basic_publish("", "q", "body", EVERYTHING)
        self.assertEqual(vars(self.next_message(self.amqp, "q")[1]), vars(EVERYTHING))
        self.until(lambda: ready_in(self.amqp, "q") == 1)
        self.warren("queue", "move", "q", "moved")
        self.shell("warren consume moved --count 1 --json | warren publish q --json")
        # A move leaves the deadline behind.
        self.assertEqual(vars(self.next_message(self.amqp, "q")[1]),
                         vars(EVERYTHING) | {"expiration": None})

    def test_a_native_publish_wakes_an_amqp_consumer_whose_ack_counts(self):
        seen = []
        self.amqp.basic_consume("q", lambda _, method, __, body: seen.append((method, body)))
        self.warren("publish", "q", "--lines", data=b"1\n2\n")
        self.pump(lambda: len(seen) == 2, self.amqp)
        self.assertEqual([body for _, body in seen], [b"1", b"2"])
        self.amqp.basic_ack(seen[0][0].delivery_tag)
        self.amqp.connection.close()
        again = json.loads(self.warren("consume", "q", "--count", "1", "--json").stdout)
        self.assertEqual((again["body"], again["redelivered"]), ("2", True))

    def test_a_native_caller_is_answered_over_amqp(self):
        caller = self.start("call", "q", "hello", "--timeout", "forever")
        _, request, body = self.next_message(self.amqp, "q")
        self.amqp.basic_publish("", request.reply_to, body.upper(),
                                pika.BasicProperties(correlation_id=request.correlation_id))
        self.assertEqual(self.finish(caller).stdout, b"HELLO\n")

    def test_a_native_server_answers_to_a_queue_and_to_direct_reply_to(self):
        self.start("serve", "q", "--", "tr", "a-z", "A-Z")
        replies = []
        for queue in self.amqp.queue_declare("", exclusive=True).method.queue, DIRECT:
            self.amqp.basic_consume(queue, auto_ack=True, on_message_callback=(
                lambda _, __, properties, body: replies.append((properties.correlation_id, body))))
            self.amqp.basic_publish("", "q", "hello",
                                    pika.BasicProperties(reply_to=queue, correlation_id=queue))
            self.pump(lambda: replies, self.amqp)
            self.assertEqual(replies.pop(), (queue, b"HELLO"))

    def test_a_full_native_queue_blocks_an_amqp_publisher_and_loses_nothing(self):
        self.warren("queue", "declare", "small", "--max-messages", "2")
        notices = []
        self.amqp.connection.add_on_connection_blocked_callback(lambda *_: notices.append("stop"))
        self.amqp.connection.add_on_connection_unblocked_callback(lambda *_: notices.append("go"))
        for body in "12345":
            self.amqp.basic_publish("", "small", body)
        self.pump(lambda: notices, self.amqp)
        self.assertEqual(self.warren("consume", "small", "--count", "5").stdout.split(),
                         [b"1", b"2", b"3", b"4", b"5"])
        self.pump(lambda: notices[-1] == "go", self.amqp)
        self.assertEqual(notices[0], "stop")
