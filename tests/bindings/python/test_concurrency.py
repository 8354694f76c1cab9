"""Threads, processes, signals and the interpreter's exit."""

import multiprocessing
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import warren
from support import PATIENCE, drain, is_asleep, python, read_line, run, take, until

WAITS = {
    "receive": "mq.queue('q').consumer().receive()",
    "spin": "mq.queue('q').consumer(wait='spin').receive()",
    "iterate": "list(mq.queue('q').consumer())",
    "run": "mq.run()",
    "publish": "full.publish('x')",
    "batch": "full.publisher().publish_batch(['x'])",
    "loan": "[*map(mq.queue('l', max_bytes=1 << 20).publisher().loan, [1 << 20] * 2)]",
    "call": "mq.queue('q').call('x')",
    "try_call": "mq.queue('q').caller().try_call('x')",
    "asyncio": "__import__('asyncio').run(mq.queue('q').consumer().receive_async())",
    "connect": "warren.connect(dir=warren.default_dir() / 'none', timeout=warren.forever)",
    # These two have a daemon that is stopped.
    "declare": "mq.queue('new')",
    "confirm": "full.purge(), full.publish('x'), mq.confirm()",
}


@pytest.mark.parametrize("wait", WAITS)
def test_each_wait_lets_threads_run_and_answers_ctrl_c(daemon, wait):
    # With so long an interval, the other thread runs only when a wait gives up the GIL.
    shown = run(*python(f"""
        import os, signal, sys, threading, time
        mq = warren.connect(timeout=warren.forever)
        full = mq.queue("full", max_messages=1, durable=True)
        full.publish("x")
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.setswitchinterval(1000)
        if {wait!r} in ("declare", "confirm"):
            os.kill({daemon.pid}, signal.SIGSTOP)
        try:
            threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
            {WAITS[wait]}
        except KeyboardInterrupt:
            os.kill({daemon.pid}, signal.SIGCONT)
            print(mq.queue("after").name(), full.stats().ready <= 1)""")).stdout
    assert shown == "after True\n"


def test_ctrl_c_ends_a_run_that_never_waits(queue, spawn):
    process = spawn(*python("""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        queue = mq.queue("q")
        queue.publish("x")
        queue.consume(queue.publish)
        mq.run()"""))
    until(lambda: queue.stats().acked > 0)
    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE) == -signal.SIGINT
    assert (queue.stats().ready, queue.stats().requeued) == (1, 0)


def test_a_signal_handler_may_use_the_client(queue, spawn):
    process = spawn(*python("""
        import signal
        signal.signal(signal.SIGTERM, lambda *_: (mq.queue("q").publish("bye"), mq.stop()))
        print("ready", flush=True)
        mq.run()"""))
    assert read_line(process) == "ready"
    until(lambda: is_asleep(process))
    process.terminate()
    assert process.wait(PATIENCE) == 0 and drain(queue) == [b"bye"]


def test_a_signal_handler_cannot_call_within_a_call(queue, spawn):
    process = spawn(*python("""
        import signal
        queue = mq.queue("q")
        signal.signal(signal.SIGTERM, lambda *_: queue.call("inner"))
        queue.call("outer")"""))
    until(lambda: queue.stats().ready == 1)
    process.terminate()
    assert process.wait(PATIENCE) == 1 and b"a signal handler cannot" in process.stderr.read()


def test_threads_share_a_queue_that_keeps_filling(mq):
    queue = mq.queue("q", max_messages=8)

    def produce(name):
        for n in range(1000):
            queue.publish(f"{name} {n}")

    def consume():
        with queue.consumer(ack="on_receive") as consumer:
            return [consumer.receive(PATIENCE).text() for _ in range(1000)]

    with ThreadPoolExecutor(8) as pool:
        consumers = [pool.submit(consume) for _ in range(4)]
        list(pool.map(produce, "abcd"))
    received = [text for consumer in consumers for text in consumer.result()]
    assert sorted(received) == sorted(f"{name} {n}" for name in "abcd" for n in range(1000))


def is_waiting(attempt):
    try:
        attempt()
    except warren.InvalidState as error:
        return "one for each thread" in str(error)
    return False


def test_closing_ends_another_threads_wait(mq):
    queue = mq.queue("q", max_messages=1)
    queue.publish("x")
    consumer, publisher = mq.queue("empty").consumer(), queue.publisher()
    loan = publisher.loan(100_000)
    with ThreadPoolExecutor() as pool:
        receiving, publishing = pool.submit(list, consumer), pool.submit(publisher.publish, "y")
        until(lambda: is_waiting(consumer.try_receive))
        until(lambda: is_waiting(publisher.prepare))
        del loan
        consumer.close()
        assert receiving.result(PATIENCE) == []
        mq.close()
        with pytest.raises(warren.InvalidState, match="closed"):
            publishing.result(PATIENCE)


def square(number):
    with warren.connect() as mq:
        mq.existing_queue("q" if number else "missing").publish(str(number * number))


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool_of_processes(queue, method):
    queue.publish("held")
    held = take(queue)
    with multiprocessing.get_context(method).Pool(2) as pool:
        pool.map(square, range(1, 5))
        with pytest.raises(warren.NotFound, match="missing"):
            pool.apply(square, [0])
    assert sorted(map(int, drain(queue))) == [1, 4, 9, 16] and held.text() == "held"


def test_a_forked_child_cannot_use_or_harm_its_parents_handles(broker):
    assert run(*python("""
        import os, sys
        own = warren.Broker.temporary()
        queue = mq.private_queue()
        queue.publish("x")
        consumer = queue.consumer()
        held = consumer.receive()
        if os.fork() == 0:
            for use in held.ack, held.bytes, consumer.try_receive, queue.stats, mq.run:
                try:
                    use()
                    os._exit(1)
                except warren.InvalidState as error:
                    assert "fork" in str(error)
            mq.close()
            sys.exit()
        print(os.wait()[1], queue.stats().held, mq.stopped(), own.connect().queue("q").name())
        """)).stdout == "0 1 False q\n"


def test_the_interpreter_exits_cleanly_under_busy_and_waiting_threads(broker):
    result = run(*python("""
        import ctypes, threading
        own = warren.Broker.temporary()
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(own))  # As a forgotten reference would.
        print(own.dir())
        threading.Thread(target=own.connect().queue("q").consumer().receive, daemon=True).start()
        for concurrency in 1, 3:
            client = warren.connect(on_error=lambda error: None)
            queue = client.private_queue()
            queue.consume(lambda d, queue=queue: queue.publish(d), concurrency=concurrency)
            queue.consume(lambda d: (d.release(), 1 / 0), concurrency=concurrency)
            queue.publisher().publish_batch(["x"] * 8)
            threading.Thread(target=client.run, daemon=True).start()
            while queue.stats().acked < 100:
                pass"""))
    assert result.stderr == "" and not Path(result.stdout.strip()).exists()


def test_handles_leak_nothing(broker):
    def cycle():
        with broker.connect() as mq:
            queue = mq.private_queue()
            queue.consume(print)
            mq.fd(), queue.consumer().fd(), queue.publisher().loan(100_000)

    cycle()
    descriptors = len(os.listdir("/proc/self/fd"))
    for _ in range(30):
        cycle()
    until(lambda: len(os.listdir("/proc/self/fd")) <= descriptors)
    until(lambda: broker.connect().queues() == [])
