"""What AMQP clients find after warrend is stopped or killed."""

import shutil

import pika

from rig import AmqpTest, ready_in

PERSISTENT = pika.BasicProperties(delivery_mode=2, message_id="m", headers={"n": 1})
QUORUM = {"x-queue-type": "quorum", "x-max-length": 500}


class Restart(AmqpTest):
    def setUp(self):
        super().setUp()
        self.serve()
        self.amqp = self.channel()
        self.amqp.exchange_declare("shop", "topic", durable=True)
        self.amqp.queue_declare("orders", durable=True, arguments=QUORUM)
        self.amqp.queue_bind("orders", "shop", "order.*")

    def restart(self, reboot):
        self.daemon.kill()
        self.finish(self.daemon, -9)
        if reboot:
            shutil.rmtree(self.dir)
        self.serve()
        self.amqp = self.channel()

    def publish(self, numbers):
        for number in numbers:
            self.amqp.basic_publish("shop", "order.new", str(number), PERSISTENT)

    def drain(self):
        messages = [self.next_message(self.amqp, "orders")
                    for _ in range(ready_in(self.amqp, "orders"))]
        for _, properties, _ in messages:
            self.assertEqual(vars(properties) | {"headers": {"n": properties.headers["n"]}},
                             vars(PERSISTENT))
        return [int(body) for _, _, body in messages]

    def test_what_was_confirmed_outlasts_a_kill_and_the_loss_of_memory(self):
        self.amqp.queue_declare("scratch")
        self.amqp.exchange_declare("unbound", durable=True)
        self.amqp.confirm_delivery()
        self.publish(range(3))
        self.amqp.basic_ack(self.amqp.basic_get("orders")[0].delivery_tag)
        self.amqp.basic_get("orders")
        self.publish(range(3, 20))
        self.restart(reboot=True)
        self.amqp.queue_declare("orders", durable=True, arguments=QUORUM)
        self.amqp.exchange_declare("unbound", passive=True)
        self.publish([20])
        self.assertEqual(self.drain(), list(range(1, 21)))
        with self.assertRaisesRegex(pika.exceptions.ChannelClosedByBroker, "406"):
            self.amqp.queue_declare("orders", durable=True, arguments={"x-max-length": 500})
        with self.assertRaisesRegex(pika.exceptions.ChannelClosedByBroker, "404"):
            ready_in(self.channel(), "scratch")

    def test_so_does_what_was_committed(self):
        self.amqp.tx_select()
        self.publish([1, 2])
        self.amqp.tx_commit()
        self.publish([3])
        self.restart(reboot=True)
        self.assertEqual(self.drain(), [1, 2])

    def test_a_kill_requeues_what_was_held_and_ends_exclusive_queues(self):
        self.amqp.queue_declare("mine", durable=True, exclusive=True)
        self.publish([1, 2])
        self.amqp.basic_get("orders")
        self.restart(reboot=False)
        method, _, body = self.next_message(self.amqp, "orders")
        self.assertEqual((body, method.redelivered, self.drain()), (b"1", True, [2]))
        self.assertNotIn(b"mine", self.warren("queue", "list").stdout)

    def test_a_stop_tells_its_clients(self):
        self.stop(self.daemon)
        with self.assertRaisesRegex(pika.exceptions.ConnectionClosedByBroker, "320"):
            self.pump(lambda: False, self.amqp)
