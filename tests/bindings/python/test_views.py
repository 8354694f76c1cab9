"""Views are of shared memory, and none ever sees it reused."""

import gc
import multiprocessing
import random
from pathlib import Path

import numpy
import pytest
import warren
from support import PATIENCE, take, until

SIZES = 0, 40, 3000, 200_000
sizes = pytest.mark.parametrize("size", SIZES[1:])
VIEWS = {
    "bytes": lambda source: source.bytes(),
    "memoryview": memoryview,
    "slice": lambda source: source.bytes()[:],
    "exporter": lambda source: source.bytes().obj,
    "frombuffer": lambda source: numpy.frombuffer(source, numpy.uint8),
    "asarray": lambda source: numpy.asarray(source.bytes()),
    "ndarray": lambda source: numpy.ndarray(len(source.bytes()), "u1", buffer=source.bytes()),
}


@pytest.fixture
def queue(mq):
    return mq.queue("q", max_bytes=4 << 20, retry_delay=0)


def churn(size):
    """Sends enough through the queue to reuse all its memory."""
    with warren.connect() as other:
        queue = other.queue("q")
        consumer = queue.consumer(ack="on_receive")
        for _ in range((8 << 20) // max(size, 3000)):
            queue.publish(b"\xee" * max(size, 3000))
            consumer.receive(PATIENCE)


def file_under(array):
    for line in Path("/proc/self/maps").read_text().splitlines():
        start, end = (int(number, 16) for number in line.split()[0].split("-"))
        if start <= array.ctypes.data < end:
            return Path(line.split()[-1])


def test_numpy_fills_a_loan_and_reads_the_same_memory(broker, queue):
    loan = queue.publisher().loan(8 * 100_000)
    written = numpy.frombuffer(loan, numpy.float64)
    written[:] = numpy.arange(100_000)
    address = written.ctypes.data
    with pytest.raises(BufferError, match="del"):
        loan.publish()
    del written
    assert loan.publish(content_type="doubles") == 1

    read = numpy.frombuffer(take(queue), numpy.float64)
    assert read.ctypes.data == address and broker.dir() in file_under(read).parents
    assert (read == numpy.arange(100_000)).all() and not read.flags.writeable
    with pytest.raises(warren.InvalidState):
        loan.bytes()


@sizes
@pytest.mark.parametrize("view_of", VIEWS.values(), ids=VIEWS)
def test_a_view_outlasts_the_ack_and_every_handle(broker, size, view_of):
    with broker.connect() as mq:
        queue = mq.queue("q", max_bytes=4 << 20)
        queue.publish(b"\1" * size)
        delivery = take(queue)
        view = view_of(delivery)
        delivery.ack()
    del mq, queue, delivery
    gc.collect(0)
    churn(size)
    broker.close()
    assert bytes(view) == b"\1" * size


@pytest.mark.parametrize("settle", ["retry", "release", "reject", "drop"])
def test_a_message_goes_back_with_its_last_view(mq, queue, settle):
    queue.publish(b"\1" * 3000)
    delivery = take(queue)
    views = [delivery.bytes(), delivery.bytes()]
    if settle != "drop":
        getattr(delivery, settle)()
        with pytest.raises(warren.InvalidState):
            delivery.ack()
    del delivery
    views.pop()
    churn(3000)
    assert views[0] == b"\1" * 3000 and queue.stats().held == 1
    views.pop()
    again = take(mq.queue("q.dead") if settle == "reject" else queue)
    assert bytes(again) == b"\1" * 3000
    assert again.attempt() == (2 if settle in ("retry", "drop") else 1)


def test_a_view_of_an_acked_message_holds_up_no_prefetch(queue):
    queue.publisher().publish_batch(["a", "b", "c"])
    consumer = queue.consumer(prefetch=1)
    views = []
    while delivery := consumer.try_receive():
        views.append(delivery.bytes())
        delivery.ack()
    assert views == [b"a", b"b", b"c"]
    views.clear()
    assert queue.stats().acked == 3


def test_an_ack_with_a_view_is_confirmed(broker, tmp_path):
    options = dict(dir=broker.dir() / "inner", data=tmp_path / "data")
    with warren.Broker(**options) as first, first.connect() as mq:
        queue = mq.queue("q", durable=True)
        queue.publish("done")
        mq.confirm(PATIENCE)
        with take(queue) as delivery:
            view = delivery.bytes()
        mq.confirm(PATIENCE)
    with warren.Broker(**options, reset=True) as second:
        assert second.connect().existing_queue("q").get() is None
    assert view == b"done"


@sizes
def test_a_closed_loan_stays_its_views_own(mq, queue, size):
    publisher = queue.publisher()
    with publisher.loan(size) as loan:
        view = loan.bytes()
        view[:] = b"\1" * size
    publisher.loan(size).bytes()[:] = b"\2" * size
    mq.close()
    churn(size)
    assert view == b"\1" * size


def test_the_way_of_viewing_that_keeps_no_hold_is_refused(queue):
    queue.publish("x")
    for source in take(queue), queue.publisher().loan(1):
        with pytest.raises(BufferError, match=r"\.bytes\(\)"):
            numpy.ndarray(1, "u1", buffer=source)


@sizes
def test_a_forked_child_has_its_own_copy(queue, size):
    queue.publish(b"\1" * size)
    delivery = take(queue)
    loan = queue.publisher().loan(size)
    views = [delivery.bytes(), loan.bytes()]
    views[1][:] = b"\2" * size
    context = multiprocessing.get_context("fork")
    reused = context.Event()

    def child():
        assert reused.wait(PATIENCE) and views == [b"\1" * size, b"\2" * size]
        views[1][:] = b"\3" * size

    process = context.Process(target=child)
    process.start()
    del views[0]
    delivery.ack()
    churn(size)
    reused.set()
    process.join(PATIENCE)
    assert process.exitcode == 0 and views[0] == b"\2" * size


@pytest.mark.parametrize("seed", range(3))
def test_any_order_of_viewing_settling_and_dropping(mq, seed):
    rng = random.Random(seed)
    queue = mq.queue("q", max_bytes=64 << 20, max_attempts=0, retry_delay=0)
    consumer = queue.consumer()
    unacked, held, views = set(), [], []
    for number in range(4000):
        step = rng.randrange(5)
        if step == 0:
            queue.publish(bytes([number % 256]) * rng.choice(SIZES), correlation_id=str(number))
            unacked.add(str(number))
        elif step == 1 and (delivery := consumer.try_receive()):
            assert delivery.correlation_id() in unacked
            held.append(delivery)
        elif step == 2 and held:
            delivery = rng.choice(held)
            views.append((rng.choice(list(VIEWS.values()))(delivery), bytes(delivery)))
        elif step == 3 and held:
            delivery = held.pop(rng.randrange(len(held)))
            settle = rng.choice([delivery.ack] * 5 + [delivery.retry, delivery.release, bool])
            if settle == delivery.ack:
                unacked.remove(delivery.correlation_id())
            settle()
        elif step == 4 and len(views) > 8:
            view, expected = views.pop(rng.randrange(len(views)))
            assert bytes(view) == expected
    held = views = view = delivery = settle = None
    until(lambda: queue.stats().held == 0)
    assert {message.correlation_id for message in queue.peek(4000)} == unacked
