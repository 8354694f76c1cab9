import asyncio
import functools
import os
import threading

import pytest
import warren
from support import PATIENCE, drain


def in_loop(test):
    @functools.wraps(test)
    def run(**fixtures):
        asyncio.run(asyncio.wait_for(test(**fixtures), PATIENCE))

    return run


async def started(coroutine):
    """A task that has got as far as it can."""
    task = asyncio.ensure_future(coroutine)
    for _ in range(5):
        await asyncio.sleep(0)
    assert not task.done()
    return task


async def texts(consumer):
    seen = []
    async for d in consumer:
        with d:
            seen.append(d.text())
    return seen


@in_loop
async def test_many_calls_to_an_async_responder(queue):
    async def serve():
        async for d in queue.consumer():
            with d:
                d.reply(d.text() * 2) if d.text() else d.fail_call("empty")

    server = await started(serve())
    replies = await asyncio.gather(*(queue.call_async(str(n)) for n in range(500)))
    assert replies == [f"{n}{n}".encode() for n in range(500)]
    with pytest.raises(warren.Remote, match="empty"):
        await queue.call_async("")
    server.cancel()


@in_loop
async def test_timeouts(queue):
    assert await queue.consumer().receive_async(timeout=0.001) is None
    with pytest.raises(warren.Timeout):
        await queue.call_async("x", timeout=0.001)
    with pytest.raises(TypeError):
        await queue.consumer().receive_async("1")


@in_loop
async def test_a_backlog_does_not_starve_other_tasks(queue):
    queue.publisher().publish_batch([b""] * 1000)
    other = asyncio.ensure_future(asyncio.sleep(0))
    async for d in queue.consumer():
        d.ack()
        if other.done():
            break
    assert queue.stats().ready > 500


@in_loop
async def test_cancelling_loses_no_message_and_no_descriptor(queue):
    consumer = queue.consumer()
    consumer.fd()
    descriptors = len(os.listdir("/proc/self/fd"))
    first, second = [await started(consumer.receive_async()) for _ in range(2)]
    threading.Thread(target=queue.publish, args=["x"]).start()
    first.cancel()
    assert (await second).attempt() == 1
    assert len(os.listdir("/proc/self/fd")) <= descriptors + 1  # The bell's, for ringing it.


@pytest.mark.parametrize("end", ["stop", "close", "close from a thread", "close the consumer"])
@in_loop
async def test_iteration_ends(mq, queue, end):
    consumer = queue.consumer()
    queue.publish("x")
    task = await started(texts(consumer))
    {"stop": mq.stop, "close": mq.close, "close the consumer": consumer.close,
     "close from a thread": threading.Thread(target=mq.close).start}[end]()
    assert await task == ["x"]


@pytest.mark.parametrize("end", ["stop", "close"])
@in_loop
async def test_a_call_does_not_outwait_its_client(mq, queue, end):
    call = await started(queue.call_async("x"))
    getattr(mq, end)()
    with pytest.raises(warren.InvalidState, match="unknown"):
        await call


@in_loop
async def test_a_full_queue_does_not_block_the_loop(mq):
    queue = mq.queue("q", max_messages=1)
    assert await queue.publish_async("first") == 1
    with pytest.raises(warren.Full):
        await queue.publish_async("late", timeout=0.01)
    second = await started(mq.exchange("").publish_async("q", "second"))
    assert drain(queue) == [b"first"] and await second == 1

    call = await started(queue.call_async("third"))
    queue.serve(lambda d: d.text().upper())
    assert await call == b"THIRD"


@in_loop
async def test_handlers_and_confirms(mq):
    queue = mq.queue("q", durable=True)
    handled = asyncio.Event()
    queue.consume(lambda d: handled.set())
    loop = await started(mq.run_async())
    await queue.publisher().publish_async("x")
    await mq.confirm_async()
    await handled.wait()
    mq.stop()
    await loop
    assert (queue.stats().acked, queue.stats().consumers) == (1, 0)


@in_loop
async def test_a_deleted_queue_ends_the_wait(queue):
    task = await started(texts(queue.consumer()))
    queue.remove()
    with pytest.raises(warren.NotFound):
        await task
