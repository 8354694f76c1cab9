"""Handlers, responders and callbacks."""

import gc
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest
import warren
from support import PATIENCE, take, until


@pytest.fixture
def errors():
    return []


@pytest.fixture
def mq(broker, errors):
    return broker.connect(timeout=PATIENCE, on_error=errors.append)


@pytest.fixture
def running(mq):
    with ThreadPoolExecutor() as pool:
        loop = pool.submit(mq.run)
        yield
        mq.stop()
        loop.result()


def test_returning_acks_unless_settled_or_detached(mq, queue):
    given, kept = [], []

    def handle(d):
        given.append(d)
        if d.text() == "keep":
            kept.append(d.detach())
        elif d.text() == "later":
            d.retry(600)

    with queue.consume(handle):
        queue.publisher().publish_batch(["plain", "keep", "later"])
        assert mq.poll() == 3
    stats = queue.stats()
    assert (stats.acked, stats.held, stats.ready, stats.consumers) == (1, 1, 1, 0)
    assert kept[0].text() == "keep"
    with pytest.raises(warren.InvalidState, match="detach"):
        given[0].text()


def test_raising_retries_and_then_makes_a_dead_letter(mq, errors, running):
    def handle(d):
        array = numpy.frombuffer(d, numpy.uint8)  # The traceback has this view.
        raise ValueError(f"{array.size} bytes")

    queue = mq.queue("q", max_attempts=2, retry_delay=0)
    queue.consume(handle)
    queue.publish("abc")
    assert take(mq.queue("q.dead")).header("x-dead-reason") == "ValueError: 3 bytes"
    until(lambda: len(errors) == 2)
    assert isinstance(errors[0], warren.HandlerFailed) and "retried" in str(errors[0])
    assert errors[0].__cause__.__traceback__.tb_frame.f_code is handle.__code__


def test_without_on_error_the_traceback_is_printed(broker, capfd):
    with broker.connect() as mq:
        mq.queue("q").consume(lambda d: 1 / 0)
        mq.queue("q").publish("x")
        assert mq.poll(1) == 1
    shown = capfd.readouterr().err
    assert "test_handlers.py" in shown and 'queue "q" threw "ZeroDivisionError' in shown


def test_responders(queue, errors, running):
    views = []

    def respond(d):
        if d.text() == "stashed":
            views.append(d.bytes())
            raise KeyError("with a view")
        if d.text() == "by hand":
            return d.fail_call("no")
        return {"text": "é", "echo": d, "wrong": 5}[d.text()]

    queue.serve(respond)
    assert (queue.call("text"), queue.call("echo")) == ("é".encode(), b"echo")
    assert queue.caller().try_call("text").text() == "é"
    for request, reason in [("wrong", "TypeError"), ("?", "KeyError"), ("stashed", "with a view"),
                            ("by hand", "no")]:
        with pytest.raises(warren.Remote, match=reason):
            queue.call(request)
    with pytest.raises(warren.Remote, match="KeyError"):
        queue.caller().try_call("?")
    queue.publish("text")  # Nobody waits for this reply.
    views.clear()
    until(lambda: queue.stats().acked == 9)
    assert len(errors) == 4


def test_calls_time_out(queue):
    with pytest.raises(TimeoutError, match='"q"'):
        queue.call("x", timeout=0.001)
    assert queue.caller().try_call("x", 0.001) is None


def test_callbacks(mq, queue):
    outcomes = []
    queue.serve(lambda d: str(1 / len(d.text())))
    for request in "ab", "":
        queue.call_async(request, callback=lambda *outcome: outcomes.append(outcome))
    until(lambda: mq.poll() is not None and len(outcomes) == 2)
    assert outcomes[0] == (None, b"0.5") and isinstance(outcomes[1][0], warren.Remote)
    mq.confirm_async(callback=sys.exit)
    with pytest.raises(SystemExit):
        mq.run()


@pytest.mark.parametrize("loop", ["run", "poll"])
def test_an_exit_ends_the_loop_and_spends_no_attempt(mq, queue, errors, loop):
    subscription = queue.consume(lambda d: sys.exit(3))
    queue.publish("x")
    with pytest.raises(SystemExit):
        getattr(mq, loop)()
    subscription.cancel()
    assert take(queue).attempt() == 1 and not mq.stopped() and not errors


def test_an_async_handler_is_refused_rather_than_acked_unrun(mq, queue, errors):
    async def handle(d):
        pass

    with pytest.raises(TypeError, match="async for"):
        queue.consume(handle)
    queue.consume(lambda d: (yield))
    queue.publish("x")
    assert mq.poll(1) == 1 and queue.stats().acked == 0
    assert isinstance(errors[0].__cause__, TypeError)


def test_concurrent_handlers_run_at_once_and_keep_their_locals(queue, running):
    together = threading.Barrier(3, timeout=PATIENCE)
    local, counts = threading.local(), []

    def handle(d):
        local.count = getattr(local, "count", 0) + 1
        counts.append(local.count)
        together.wait()

    queue.consume(handle, concurrency=3)
    queue.publisher().publish_batch(["x"] * 6)
    until(lambda: queue.stats().acked == 6)
    assert counts == [1, 1, 1, 2, 2, 2]


@pytest.mark.parametrize("concurrency", [1, 2])
def test_a_handler_may_close_its_client(broker, queue, concurrency):
    client = broker.connect()
    client.queue("q").consume(lambda d: client.close(), concurrency=concurrency)
    queue.publish("x")
    client.run()
    until(lambda: (queue.stats().acked, queue.stats().consumers) == (1, 0))


def test_a_client_that_its_own_handler_refers_to_is_collected(broker, queue):
    class Service:
        def __init__(self):
            self.mq = broker.connect(on_error=self.handle)
            self.queue = self.mq.queue("q")
            self.queue.consume(self.handle)

        def handle(self, d):
            pass

    service = weakref.ref(Service())
    gc.collect()
    assert service() is None and queue.stats().consumers == 0


def test_a_block_that_raises_gives_the_dead_letter_its_reason(mq):
    queue = mq.queue("q", max_attempts=1)
    queue.publish("abc")
    with pytest.raises(KeyError), queue.get():
        raise KeyError("size")
    assert take(mq.queue("q.dead")).header("x-dead-reason") == "KeyError: 'size'"
