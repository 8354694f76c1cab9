"""What crosses, and what happens when it cannot. The far broker is a warren that serves AMQP."""

import os
import random
import signal

import pika

from hosts import BridgeTest, Host, firsts, numbered


class TwoHosts(BridgeTest):
    def setUp(self):
        super().setUp()
        self.near, self.far = Host(self, "near"), Host(self, "far")

    def outward(self, *flags):
        return self.near.bridge("--queue", "outbox", "--to", self.far.url, "--to-key", "inbox",
                                *flags)

    def inward(self, *flags):
        return self.near.bridge("--queue", "inbox", "--from", self.far.url, *flags)


class Queues(TwoHosts):
    def test_a_clean_stop_in_mid_stream_repeats_and_loses_nothing(self):
        self.far.warren("queue", "declare", "inbox", "--durable")
        self.near.warren("queue", "declare", "inbox", "--durable")
        sent = numbered(1, 50_000)
        self.near.publish(sent, "outbox")
        for _ in range(3):
            bridges = self.outward("--window", "64"), self.inward("--window", "64")
            self.near.expect("inbox.in", state="running")
            for bridge in bridges:
                self.stop(bridge)
        self.assertEqual(self.near.status("outbox.out"), {})
        self.outward(), self.inward()
        self.assertEqual(self.near.take("inbox", len(sent)), sent)
        self.near.expect("outbox.out", lag=0)
        self.near.expect("inbox.in", lag=0)
        self.assertEqual(self.near.drain("inbox"), [])

    def test_properties_and_bodies_cross_there_and_back(self):
        self.far.warren("queue", "declare", "inbox")
        self.near.warren("queue", "declare", "inbox")
        self.near.warren("queue", "declare", "outbox")
        self.outward(), self.inward("--no-replies")
        channel = self.near.channel()
        sent = pika.BasicProperties(
            "text/plain", "gzip", {"n": 7, "list": [True, {"deep": "é"}]}, 1, 3, "id", "elsewhere",
            "600000", "message", 1700000000, "type", "guest", "app")
        for size in 0, 1, 131064, 131065, 3 << 20:
            body = os.urandom(size)
            channel.basic_publish("", "outbox", body, sent)
            _, properties, received = self.get(channel, "inbox")
            self.assertEqual((vars(properties), received), (vars(sent), body))

    def test_what_the_far_broker_would_refuse_or_route_by_is_set_aside(self):
        self.far.warren("queue", "declare", "inbox")
        self.near.publish(["x"], "outbox", "--header", "CC=ann", "--header", "x-amqp-user-id=ann")
        self.outward()
        properties = self.get(self.far.channel(), "inbox")[1]
        self.assertEqual((properties.headers, properties.user_id, properties.delivery_mode),
                         ({"x-warren-cc": "ann"}, None, 2))

    def test_what_cannot_be_routed_waits_in_place_and_spends_no_attempt(self):
        self.near.warren("queue", "declare", "outbox", "--max-attempts", "1")
        self.near.publish(numbered(1, 100), "outbox")
        self.outward("--to-exchange", "later")
        self.near.expect_log("no exchange 'later'")
        self.far.warren("exchange", "declare", "later", "--type", "direct")
        self.near.expect_log('exchange "later" routes key "inbox" to no queue')
        self.near.expect_more("outbox.out", "refusals", 3)
        self.near.expect("outbox.out", state="refused", up=0, lag=100, carried=0)
        self.assertRegex(self.near.warren("top", "--once", "--interval", "10ms"),
                         r"(?s)bridge outbox.out refused, lag 100: exchange.*amqp://\S+ +100 ")
        self.far.warren("bind", "later", "inbox", "inbox")
        self.assertEqual(self.far.take("inbox", 100), numbered(1, 100))
        self.near.expect("outbox.out", state="running", lag=0, carried=100)

    def test_nacks_lose_nothing_and_keep_the_order(self):
        self.far.warren("queue", "declare", "inbox", "--max-messages", "40", "--overflow", "reject")
        self.near.warren("queue", "declare", "outbox", "--max-attempts", "1")
        self.near.publish(numbered(1, 300), "outbox")
        self.outward()
        self.near.expect("outbox.out", state="refused", lag=260)
        self.assertEqual(self.far.take("inbox", 300), numbered(1, 300))

    def test_a_blocked_connection_is_reported_and_waited_for(self):
        self.far.warren("queue", "declare", "inbox", "--max-messages", "5")
        self.near.publish(numbered(1, 100), "outbox")
        self.outward()
        self.near.expect("outbox.out", state="blocked", lag=95)
        self.assertEqual(self.far.take("inbox", 100), numbered(1, 100))
        self.near.expect("outbox.out", state="running", lag=0)

    def test_a_full_local_queue_holds_messages_at_the_far_broker(self):
        self.near.warren("queue", "declare", "inbox", "--max-messages=50", "--overflow=reject")
        self.far.publish(numbered(1, 300), "inbox")
        self.inward("--window", "100")
        self.near.expect("inbox.in", state="refused", lag=250)
        self.assertEqual(self.near.take("inbox", 300), numbered(1, 300))
        self.near.expect("inbox.in", state="running", lag=0, carried=300)

    def test_nothing_is_acked_there_until_it_is_on_disk_here(self):
        self.near.warren("queue", "declare", "inbox", "--durable")
        self.inward()
        self.near.expect("inbox.in", state="running")
        self.near.daemon.send_signal(signal.SIGSTOP)
        self.far.publish(numbered(1, 10), "inbox")
        self.near.expect("inbox.in", state="refused", lag=10)
        self.assertEqual(self.far.counts("inbox", "held", "acked"), [10, 0])
        self.near.reboot()
        self.assertEqual(self.near.take("inbox", 10), numbered(1, 10))

    def test_order_holds_through_cuts_and_kills(self):
        chance = random.Random(9)
        self.far.warren("queue", "declare", "inbox")
        self.near.warren("queue", "declare", "inbox")
        flags = "--window", "100", "--heartbeat", "1s"
        bridges = {start: start(*flags) for start in (self.outward, self.inward)}
        received, sent = [], []
        for fault in chance.sample(["cut"] * 4 + list(bridges) * 2 + ["silence"], 9):
            more = numbered(len(sent) + 1, len(sent) + 10_000)
            self.near.publish(more, "outbox")
            sent += more
            self.until(lambda: received.extend(self.near.drain("inbox"))
                       or int((received or [0])[-1]) >= int(more[0]))
            if fault in bridges:
                self.kill(bridges[fault])
                bridges[fault] = fault(*flags)
            else:
                getattr(self.far.link, fault)()
        self.until(lambda: received.extend(self.near.drain("inbox")) or sent[-1] in received)
        self.assertEqual(firsts(received), sent)

    def test_a_second_consumer_is_waited_for_unless_the_queue_is_shared(self):
        self.far.warren("queue", "declare", "inbox")
        self.near.warren("queue", "declare", "outbox")
        self.near.spawn("consume", "outbox", "--", "sleep", "600")
        self.until(lambda: self.near.counts("outbox", "consumers") == [1])
        self.near.publish(["held"], "outbox")
        self.until(lambda: self.near.counts("outbox", "held") == [1])
        self.near.publish(["free"], "outbox")
        bridge = self.outward()
        self.near.expect_log("--shared")
        self.stop(bridge)
        self.outward("--shared")
        self.assertEqual(self.far.take("inbox", 1), ["free"])


class Exchanges(TwoHosts):
    def test_its_queues_keep_what_is_published_while_it_is_dead(self):
        self.far.warren("bind", "news", "seen", "#", "--type", "topic")
        self.near.warren("bind", "wire", "heard", "#", "--type", "topic")
        out = "--exchange", "news", "--to", self.far.url
        inward = "--exchange", "wire", "--from", self.far.url, "--from-exchange", "news", "*.fr"
        bridges = self.near.bridge(*out, "eu.#", "us.ny"), self.near.bridge(*inward)
        for name, bridge in zip(["news.out", "wire.in"], bridges):
            self.near.expect(name, state="running")
            self.kill(bridge)
        for key in "eu.fr", "us.la", "us.ny":
            self.near.publish([key], "--exchange", "news", "--key", key, "--confirm")
        self.near.expect("news.out", state="dead", lag=2)
        self.near.reboot()
        self.assertEqual(self.near.warren("apply", "-", "--prune", "--dry-run").count("bridge"), 0)
        self.near.bridge(*out, "eu.#")
        self.assertEqual(self.far.take("seen", 2), ["eu.fr", "us.ny"])
        self.assertEqual(self.near.warren("route", "news", "us.ny"), "")
        self.near.warren("bind", "wire", "heard", "#", "--type", "topic")
        self.near.bridge(*inward)
        self.assertEqual(self.near.take("heard", 1), ["eu.fr"])

    def test_it_comes_back_after_its_ends_are_deleted(self):
        self.near.bridge("--exchange", "news", "--to", self.far.url, "--from", self.far.url)
        for host in self.near, self.far:
            self.near.expect("news.in", state="running")
            before = self.near.log.read_text().count("news.in (" + self.far.url + "): running")
            if host is self.near:
                host.warren("exchange", "delete", "news", "--yes")
            else:
                host.warren("queue", "delete", host.json("queue", "list")[0]["name"], "--yes")
            self.until(lambda: self.near.log.read_text().count(
                "news.in (" + self.far.url + "): running") > before)
        self.near.warren("bind", "news", "heard", "#")
        self.far.publish(["x"], "--exchange", "news", "--key", "k")
        self.assertEqual(self.near.take("heard", 1), ["x"])

    def test_a_key_that_nobody_wants_is_dropped_only_on_request(self):
        self.far.warren("bind", "news", "seen", "#", "--type", "topic")
        self.far.warren("bind", "picky", "some", "good", "--type", "topic")
        self.near.warren("bind", "wire", "heard", "good", "--type", "topic")
        both = [("--exchange", "news", "--to", self.far.url, "--to-exchange", "picky"),
                ("--exchange", "wire", "--from", self.far.url, "--from-queue", "seen")]
        bridges = [self.near.bridge(*flags) for flags in both]
        self.near.expect("news.out", state="running")
        for key in "bad", "good":
            for host in self.near, self.far:
                host.publish([key], "--exchange", "news", "--key", key)
        for name, flags, bridge in zip(["news.out", "seen.in"], both, bridges):
            self.near.expect(name, state="refused", lag=2)
            self.stop(bridge)
            self.near.bridge(*flags, "--drop-unroutable")
            self.near.expect(name, state="running", lag=0, carried=1, skipped=1)
        self.assertEqual(self.far.drain("some") + self.near.drain("heard"), ["good", "good"])

    def test_three_hosts_see_each_message_once(self):
        url = self.far.url
        config = f'[bridges.news]\nexchange = "news"\nto = "{url}"\nfrom = "{url}"'
        hosts = [self.near, Host(self, "second", config), Host(self, "third", config)]
        self.near.bridge("--exchange", "news", "--to", self.far.url, "--from", self.far.url)
        for host in hosts:
            host.expect("news.in", state="running")
            host.warren("bind", "news", "seen", "a.#")
        for index, host in enumerate(hosts):
            host.publish(numbered(100 * index + 1, 100 * index + 100), "--exchange", "news",
                         "--key", "b", "--also-key", "a.b")
        for host in hosts:
            host.expect("news.out", carried=100, skipped=200, lag=0)
            host.expect("news.in", carried=200, skipped=100, lag=0)
        # A program that passes a message on under another key, headers and all, has made a new one.
        recorded = self.near.warren("consume", "seen", "--count", "300", "--json").splitlines()
        self.near.warren("publish", "--json", "--exchange", "news", "--key", "a.next",
                         data=next(line for line in recorded if '"300"' in line).encode())
        for host in hosts[1:]:
            self.assertEqual(sorted(host.take("seen", 301), key=int), numbered(1, 300) + ["300"])


class Calls(TwoHosts):
    def setUp(self):
        super().setUp()
        self.other = Host(self, "other")
        self.other.warren("queue", "declare", "work")
        self.near.warren("queue", "declare", "work")
        self.bridges = self.connect_both()

    def connect_both(self):
        return (self.near.bridge("--queue", "work", "--to", self.far.url),
                self.other.bridge("--queue", "work", "--from", self.far.url))

    def test_calls_get_their_own_replies_and_failures(self):
        self.other.spawn("serve", "work", "--", "grep", "-v", "bad")
        callers = {body: self.near.spawn("call", "work", body, "--timeout", "60")
                   for body in numbered(1, 8)}
        for body, caller in callers.items():
            self.assertEqual(self.finish(caller).stdout.decode().strip(), body)
        self.assertIn(b"status 1", self.warren("--dir", self.near.dir, "call", "work", "bad",
                                               "--timeout", "60", code=1).stderr)

    def test_a_reply_by_hand_outlives_both_bridges_and_goes_only_where_it_was_asked_to(self):
        for queue in "answers", "secrets":
            self.near.warren("queue", "declare", queue)
        self.near.publish(["?"], "work", "--reply-to", "answers", "--correlation-id", "17")
        request = self.other.json("consume", "work", "--count", "1")
        self.near.expect("work.out", lag=0)
        for bridge in self.bridges:
            self.stop(bridge)
        genuine = request["correlation_id"]
        for body, id in ("forged", genuine.replace("answers", "secrets")), ("!", genuine):
            self.other.publish([body], request["reply_to"], "--correlation-id", id)
        self.connect_both()
        reply = self.near.json("consume", "answers", "--count", "1")
        self.assertEqual((reply["body"], reply["correlation_id"]), ("!", "17"))
        self.assertEqual(self.near.drain("secrets"), [])
        self.assertEqual(self.other.take(request["reply_to"] + ".dead", 1), ["forged"])

    def test_an_amqp_client_of_the_far_broker_calls_with_direct_reply_to(self):
        self.other.spawn("serve", "work", "--", "tr", "a-z", "A-Z")
        self.other.expect("work.in", state="running")
        channel, replies = self.far.channel(), []
        channel.basic_consume("amq.rabbitmq.reply-to", auto_ack=True, on_message_callback=(
            lambda _, __, properties, body: replies.append((properties.correlation_id, body))))
        channel.basic_publish("", "work", b"hi",
                              pika.BasicProperties(reply_to="amq.rabbitmq.reply-to"))
        self.until(lambda: channel.connection.process_data_events() or replies)
        self.assertEqual(replies, [(None, b"HI")])
