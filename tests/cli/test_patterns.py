"""The six patterns, from a shell."""

import json

from harness import PIPE, BrokerTest


class Patterns(BrokerTest):
    def subscribe(self, exchange, *keys, count):
        return self.start("subscribe", exchange, *keys, "--count", str(count))

    def send(self, exchange, *keys):
        for key in keys:
            self.warren("publish", "--exchange", exchange, "--key", key, key)

    def test_a_message_waits_for_a_later_consumer(self):
        self.assertEqual(self.shell("warren publish q hi; warren consume q --count 1").stdout,
                         b"hi\n")
        self.assert_counts("q", ready=0, held=0, acked=1)

    def test_a_consumer_waits_for_a_later_message(self):
        consumer = self.start("consume", "q", "--count", "1")
        self.await_field("queue", "q", "consumers", 1)
        self.warren("publish", "q", "hi")
        self.assertEqual(self.finish(consumer).stdout, b"hi\n")

    def test_round_robin_workers_take_turns(self):
        workers = []
        for number in (1, 2):
            workers.append(self.start("consume", "q", "--dispatch", "round-robin", "--count", "5"))
            self.await_field("queue", "q", "consumers", number)
        self.shell("seq 10 | warren publish q --lines")
        self.assertEqual([self.finish(worker).stdout for worker in workers],
                         [b"1\n3\n5\n7\n9\n", b"2\n4\n6\n8\n10\n"])

    def test_a_busy_worker_leaves_the_rest_to_another(self):
        self.fill("q", b"1", b"2", b"3")
        self.start("consume", "q", "--", "sleep", "1000")
        self.await_field("queue", "q", "held", 1)
        self.assertEqual(self.take("q", 2), b"2\n3\n")

    def test_a_killed_workers_job_goes_to_another(self):
        self.fill("q", b"job")
        worker = self.start("consume", "q", "--", "sh", "-c", "kill -KILL $PPID")
        self.finish(worker, -9)
        message = json.loads(self.take("q", 1, "--json"))
        self.assertEqual((message["body"], message["redelivered"], message["attempt"]),
                         ("job", True, 2))

    def test_fanout_copies_to_every_subscriber(self):
        self.warren("exchange", "declare", "news", "--type", "fanout")
        subscribers = [self.subscribe("news", count=1) for _ in range(2)]
        self.await_field("exchange", "news", "bindings", 2)
        self.warren("publish", "--exchange", "news", "deployed")
        self.assertEqual([self.finish(s).stdout for s in subscribers], [b"deployed\n"] * 2)
        self.until(lambda: self.json("queue", "list") == [])

    def test_direct_routes_by_key(self):
        self.warren("exchange", "declare", "logs", "--type", "direct")
        pager = self.subscribe("logs", "error", count=1)
        archive = self.subscribe("logs", "info", "error", count=2)
        self.await_field("exchange", "logs", "bindings", 3)
        self.send("logs", "debug", "info", "error")
        self.assertEqual(self.finish(pager).stdout, b"error\n")
        self.assertEqual(self.finish(archive).stdout, b"info\nerror\n")

    def test_the_default_exchange_routes_by_queue_name(self):
        self.warren("queue", "declare", "q")
        self.send("", "q")
        self.assertEqual(self.drain("q"), [b"q"])

    def test_topics_match_patterns(self):
        picky = self.start("subscribe", "sites", "--type", "topic", "*.com", "www.#", "--count=3")
        self.await_field("exchange", "sites", "bindings", 2)
        everything = self.subscribe("sites", count=4)
        self.await_field("exchange", "sites", "bindings", 3)
        self.send("sites", "a.b.com", "a.com", "www.com", "www")
        self.assertEqual(self.finish(picky).stdout, b"a.com\nwww.com\nwww\n")
        self.assertEqual(self.finish(everything).stdout, b"a.b.com\na.com\nwww.com\nwww\n")

    def test_a_call_gets_the_commands_output(self):
        server = self.start("serve", "greet", "--count", "2", "--", "sed", "s/^/hello /")
        self.assertEqual(self.warren("call", "greet", "Ada", "--timeout=1m").stdout, b"hello Ada\n")
        self.assertEqual(self.warren("call", "greet", data=b"Bo\n").stdout, b"hello Bo\n")
        self.finish(server)

    def test_a_call_by_hand_reaches_a_server(self):
        self.warren("queue", "declare", "replies")
        self.warren("publish", "up", "abc", "--reply-to", "replies", "--correlation-id", "7")
        self.warren("serve", "up", "--count", "1", "--", "tr", "a-z", "A-Z")
        reply = json.loads(self.take("replies", 1, "--json"))
        self.assertEqual((reply["body"], reply["correlation_id"]), ("ABC", "7"))

    def test_a_server_by_hand_answers_a_call(self):
        caller = self.start("call", "q", "ping", "--timeout", "1m")
        answer = 'warren publish "$WARREN_REPLY_TO" pong --correlation-id "$WARREN_CORRELATION_ID"'
        self.take("q", 1, "--", "sh", "-c", answer)
        self.assertEqual(self.finish(caller).stdout, b"pong\n")

    def test_a_pipeline_passes_each_line_on_as_it_comes(self):
        consumer = self.start("consume", "q")
        producer = self.start("publish", "q", "--lines", stdin=PIPE)
        for piece, line in ((b"one\ntw", b"one\n"), (b"o\r", None), (b"\n", b"two\n")):
            producer.stdin.write(piece)
            if line:
                self.assertEqual(self.read_line(consumer.stdout), line)
        self.finish(producer)

    def test_a_long_stream_through_a_small_queue_arrives_whole(self):
        self.shell("""warren queue declare q --max-bytes 256K
                      seq 200000 | warren publish q --lines --timeout forever &
                      warren consume q --count 200000 | cmp - <(seq 200000)
                      wait $!""")
        self.assert_counts("q", ready=0, acked=200000)
