"""The coroutines behind the `_async` methods. They wait on the handles' descriptors."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from math import inf
from typing import Any, TypeVar

from ._native import Client, Consumer, Delivery, Queue, _without_waiting
from .errors import Error, InvalidState

T = TypeVar("T")

# `async for` lets other tasks run after this many messages, even if more are ready.
_BURST = 64


class _Watch:
    """A handle's descriptor in one event loop, shared by the futures that wait on it."""

    def __init__(self, handle: Client | Consumer, loop: asyncio.AbstractEventLoop) -> None:
        self.futures: set[asyncio.Future[Any]] = set()
        self._handle = handle
        self._loop = loop
        # A copy, since the handle may be closed while the loop still has it.
        self._fd = os.dup(handle.fd())
        loop.add_reader(self._fd, self._ready)

    def end(self) -> None:
        self._loop.remove_reader(self._fd)
        os.close(self._fd)

    def wake(self) -> None:
        """Called by the handle as it closes, on any thread."""
        with suppress(RuntimeError):  # The loop has closed first.
            self._loop.call_soon_threadsafe(self._ready)

    def _ready(self) -> None:
        """A consumer's futures end now. A client's end by its callbacks, or when it stops."""
        failure = None
        if isinstance(self._handle, Client) and not self._handle.stopped():
            try:
                self._handle.poll()
                return
            except Error as error:
                failure = error
        for future in self.futures:
            _resolve(future, failure, None)


def _resolve(future: asyncio.Future[Any], error: Error | None, result: object) -> None:
    if future.done():
        return
    if error is None:
        future.set_result(result)
    else:
        future.set_exception(error)


@contextmanager
def _watching(handle: Client | Consumer) -> Iterator[asyncio.Future[Any]]:
    loop = asyncio.get_running_loop()
    watches = handle._watches()
    watch = watches.get(loop) or watches.setdefault(loop, _Watch(handle, loop))
    future = loop.create_future()
    watch.futures.add(future)
    try:
        yield future
    finally:
        future.cancel()
        watch.futures.remove(future)
        if not watch.futures:
            del watches[loop]
            watch.end()


async def _next(client: Client, consumer: Consumer, seconds: float) -> Delivery | None:
    """It claims only as it returns, so cancelling it loses nothing."""
    loop = asyncio.get_running_loop()
    deadline = loop.time() + seconds
    while (delivery := consumer.try_receive()) is None:
        if client.stopped() or loop.time() >= deadline:
            break
        with _watching(consumer) as readable:
            if seconds < inf:
                timer = loop.call_at(deadline, _resolve, readable, None, None)
                readable.add_done_callback(partial(_cancel, timer))
            await readable
    return delivery


def _cancel(timer: asyncio.TimerHandle, _: object) -> None:
    timer.cancel()


async def receive(client: Client, consumer: Consumer, timeout: float | None) -> Delivery | None:
    seconds = inf if timeout is None else client._seconds(timeout)
    await asyncio.sleep(0)
    return await _next(client, consumer, seconds)


class Deliveries:
    """Not a generator, which would hold on to the last message after a `break`."""

    def __init__(self, client: Client, consumer: Consumer) -> None:
        self._client = client
        self._consumer = consumer
        self._count = 0

    def __aiter__(self) -> Deliveries:
        return self

    async def __anext__(self) -> Delivery:
        self._count += 1
        if self._count % _BURST == 0:
            await asyncio.sleep(0)
        try:
            if (delivery := await _next(self._client, self._consumer, inf)) is not None:
                return delivery
        except InvalidState:
            if not self._consumer.closed():
                raise
        raise StopAsyncIteration


async def _with_room(client: Client, timeout: float | None, send: Callable[[float], T]) -> T:
    """Calls `send(seconds_left)` until it need not wait. Nothing announces room, so it polls."""
    loop = asyncio.get_running_loop()
    start = loop.time()
    left = seconds = client._seconds(timeout)
    while left > 0:
        with suppress(BlockingIOError):
            return _without_waiting(partial(send, left))
        await asyncio.sleep(min((seconds - left) / 8, 0.01, left))
        left = seconds - (loop.time() - start)
    return send(0)


async def publish(client: Client, method: Callable[..., int], arguments: tuple[Any, ...],
                  options: dict[str, Any]) -> int:
    timeout = options.pop("timeout", None)
    return await _with_room(client, timeout,
                            lambda left: method(*arguments, timeout=left, **options))


def _completer(future: asyncio.Future[Any]) -> Callable[..., None]:
    """A callback for whichever thread runs the client."""

    def complete(error: Error | None, result: object = True) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            future.get_loop().call_soon_threadsafe(_resolve, future, error, result)

    return complete


async def _outcome(future: asyncio.Future[T | None], instead: str) -> T:
    if (result := await future) is None:
        raise InvalidState(f"the client was stopped, so the outcome is unknown; use {instead}")
    return result


async def call(client: Client, queue: Queue, request: Any, timeout: float | None) -> bytes:
    with _watching(client) as future:
        complete = _completer(future)
        await _with_room(client, timeout,
                         lambda left: queue.call_async(request, left, callback=complete))
        reply: bytes = await _outcome(future, "call, which works after stop")
        return reply


async def confirm(client: Client, timeout: float | None) -> None:
    with _watching(client) as future:
        client.confirm_async(timeout, callback=_completer(future))
        await _outcome(future, "confirm, which works after stop")


async def run(client: Client) -> None:
    with _watching(client) as stopped:
        await stopped
    if not client.closed():
        client.run()  # It returns at once, having given the handlers' queues to others.
