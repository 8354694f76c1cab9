"""Options, headers, routing and listings, as Python has them."""

import array
import pickle
import random
from datetime import datetime, timezone
from decimal import Decimal

import numpy
import pytest
import warren
from support import PATIENCE, drain, take


def test_each_queue_option_comes_back(mq):
    options = dict(
        durable=True, exclusive=False, auto_delete=False, overflow=warren.Overflow.dead_letter,
        max_bytes=1 << 20, max_messages=0, ttl=warren.forever, max_attempts=3, retry_delay=0.07,
        dead_letter=warren.DeadLetter.exchange("x", "k", may_drop=True), preallocate=False,
        max_priority=9, single_active=True, expires=600, max_ready_bytes=99, label="é")
    mq.direct("x")
    assert mq.queue("q", **options).options() == options == mq.queues("q")[0].options
    assert not mq.queue("q", ttl=None).created()
    with pytest.raises(warren.Conflict, match="max_attempts"):
        mq.queue("q", max_attempts=4)


@pytest.mark.parametrize("overflow", list(warren.Overflow))
def test_choices_are_in_the_librarys_order(mq, overflow):
    mq.queue("q", overflow=overflow.name)
    with pytest.raises(warren.Conflict, match=overflow.name.replace("_", ".")):
        mq.queue("q", overflow="block" if overflow != "block" else "skip")


def test_bodies(queue):
    numbers = numpy.arange(6, dtype=numpy.int32).reshape(2, 3)
    for body in b"", "é", bytearray(b"a"), memoryview(b"abc")[1:], array.array("B", [7]), numbers:
        assert queue.publish(body) == 1
    queue.publish(body=b"named")
    assert drain(queue) == [b"", b"\xc3\xa9", b"a", b"bc", b"\7", numbers.tobytes(), b"named"]


def test_properties(mq):
    topic = mq.topic("t")
    queue = topic.subscribe("b")
    topic.publish(b"\xff", "x", correlation_id="7", reply_to="r", content_type="a/b", priority=0,
                  more_keys=["b"])
    d = take(queue)
    assert (d.exchange(), d.queue(), d.more_keys(), d.priority()) == ("t", queue.name(), ["b"], 0)
    assert (d.correlation_id(), d.reply_to(), d.content_type()) == ("7", "r", "a/b")
    queue.bind(topic, d.key())
    assert topic.route(b"\xff") == [queue.name()]
    assert d.key().encode(errors="surrogateescape") == b"\xff"
    assert (d.header("none"), d.header("none", 5), d.headers()) == (None, 5, {})


def random_value(rng, depth):
    def text():
        return "".join(rng.choices('a"\\\0\né😀', k=rng.randrange(4)))

    plain = [text, lambda: rng.randbytes(3), lambda: None, lambda: rng.random() < 0.5,
             lambda: rng.randrange(-2**63, 2**64), lambda: rng.uniform(-1e30, 1e30),
             lambda: Decimal(rng.randrange(-9999, 9999)).scaleb(-rng.randrange(6)),
             lambda: datetime.fromtimestamp(rng.randrange(2**32), timezone.utc)]
    nested = [lambda: [random_value(rng, depth + 1) for _ in range(rng.randrange(4))],
              lambda: {text(): random_value(rng, depth + 1) for _ in range(rng.randrange(4))}]
    return rng.choice(plain + nested if depth < 3 else plain)()


def test_any_headers_come_back_with_their_types(queue):
    rng = random.Random(1)
    for _ in range(300):
        headers = {f"h{n}": random_value(rng, 0) for n in range(rng.randrange(12))}
        queue.publish(b"", headers=headers)
        assert repr(queue.peek(1)[0].headers) == repr(headers)
        with queue.get() as d:
            assert repr({name: d.header(name) for name in d.headers()}) == repr(headers)


def test_settling(mq, queue):
    queue.publish("x")
    take(queue).release()
    assert take(queue).attempt() == 1  # And dropped.
    with pytest.raises(KeyError), take(queue):
        raise KeyError
    assert queue.peek(1)[0].attempt == 3
    with pytest.raises(KeyboardInterrupt), take(queue):
        raise KeyboardInterrupt
    take(queue).retry(0)
    d = take(queue)
    assert d and (d.attempt(), d.redelivered()) == (4, True)
    d.reject("bad")
    assert not d
    dead = mq.queue("q.dead")
    letter = take(dead)
    assert (letter.header("x-dead-reason"), letter.header("x-death")[0]["queue"]) == ("bad", "q")
    letter.release()
    assert dead.move_back() == 1 and queue.move_to(dead, 1) == 1
    with take(dead) as d:
        assert d.text() == "x"
    assert (dead.stats().ready, dead.stats().held) == (0, 0)


def test_headers_exchanges_and_chains(mq, queue):
    spare = mq.fanout("spare")
    rest = spare.subscribe()
    reports = mq.headers("reports", internal=True)
    front = mq.direct("front", alternate="spare")
    assert reports.bind(front, "report") is reports
    queue.bind(reports, headers={"format": "pdf", "pages": 2})
    either = reports.subscribe(match="any", headers={"format": "pdf", "pages": 2})
    assert front.route("report", headers={"pages": 2}) == [either.name()]
    assert front.publish("report", "both", headers={"format": "pdf", "pages": 2}) == 2
    front.publish("other", "stray")
    assert (drain(queue), drain(either), drain(rest)) == ([b"both"], [b"both"], [b"stray"])
    assert warren.Binding("front", "reports", "report", "exchange", {}) in mq.bindings()
    assert mq.exchanges("front") == [
        warren.ExchangeInfo("front", warren.ExchangeType.direct, 1, 0, {"alternate": "spare"})]
    with pytest.raises(warren.Denied):
        reports.publish("", "x")

    queue.unbind(reports, headers={"format": "pdf", "pages": 2})
    assert not front.remove_if_unused()
    assert reports.route(headers={"format": "pdf", "pages": 2}) == [either.name()]
    reports.remove()
    with pytest.raises(warren.NotFound):
        mq.exchange("reports")
    assert mq.exchange("reports", "topic", durable=True).type() is warren.ExchangeType.topic


def test_priorities_and_single_consumers(mq):
    queue = mq.queue("q", max_priority=5, single_active=True)
    active, standby = queue.consumer(), queue.consumer()
    for priority in 1, 5, 3:
        queue.publish(str(priority), priority=priority)
    assert standby.try_receive() is None
    with active.try_receive() as first:
        assert first.text() == "5"
    active.close()
    assert standby.receive(PATIENCE).text() == "3"
    with pytest.raises(warren.Denied):
        queue.consumer(exclusive=True)


def test_publishers(mq):
    queue = mq.queue("q", max_messages=3)
    publisher = mq.exchange("").publisher("nowhere")
    publisher.prepare()
    assert (publisher.publish("x"), publisher.publish("q", "1")) == (0, 1)
    assert publisher.try_publish("q", "2", content_type="t")
    with pytest.raises(warren.Full, match="max_messages") as caught:
        publisher.publish_batch(iter(["3", "4"]), key="q", timeout=0)
    assert not publisher.try_publish("q", "4")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.code, error.accepted, str(error)) == ("full", 1, str(caught.value))
    with pytest.raises(warren.Unroutable):
        publisher.try_publish("x", mandatory=True)
    assert [d.text() for d in queue.consumer().try_receive_batch()] == ["1", "2", "3"]
    with pytest.raises(warren.Conflict):
        queue.remove(if_empty=True)
    assert queue.purge() == 3 and queue.remove() == 0


def test_iterating_over_many_queues_until_stopped(mq, queue):
    other = mq.private_queue()
    queue.publish("a")
    other.publish("b")
    seen = []
    consumer = mq.consumer([queue, other], ack="on_receive")
    for d in consumer:
        seen.append(d.text())
        if len(seen) == 2:
            assert consumer.receive(timeout=0.001) is None
            mq.stop()
    assert sorted(seen) == ["a", "b"] and mq.stopped() and consumer.receive() is None


def test_durable_messages_outlast_the_broker(broker, tmp_path):
    options = dict(dir=broker.dir() / "inner", data=tmp_path / "data")
    with warren.Broker(**options) as first, first.connect(name="writer") as mq:
        mq.queue("q", durable=True).publish("kept")
        mq.confirm(PATIENCE)
        assert (mq.status().dir, mq.status().version) == (options["dir"], warren.__version__)
    with warren.Broker(**options, reset=True) as second:
        assert drain(second.connect().existing_queue("q")) == [b"kept"]
    with pytest.raises(warren.NoBroker, match="warrend"):
        warren.connect(dir=options["dir"], timeout=0)
    assert warren.default_dir() == broker.dir()
