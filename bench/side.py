"""One process's part of a Python row. warren-bench sends counts on standard input, which is a
socket, and gets the times back there. The messages are those of method/payload.hpp."""

import socket
import struct
import sys
from array import array
from collections.abc import Callable, Iterator
from time import perf_counter_ns
from typing import Any

Send = Callable[[bytes], object]
WORDS = struct.Struct("4Q")


class Warren:
    def __init__(self, directory: str, port: int) -> None:
        import warren

        self.mq = warren.connect(dir=f"{directory}/warren")

    def sender(self, name: str) -> Send:
        return self.mq.queue(name).publisher().publish

    def receiver(self, name: str) -> Iterator[tuple[int, ...]]:
        def receive(consumer: Any) -> Iterator[tuple[int, ...]]:
            unpack = WORDS.unpack
            for delivery in consumer:
                words = unpack(delivery)
                delivery.ack()
                yield words

        return receive(self.mq.queue(name).consumer())


class Pyzmq:
    """PUSH and PULL over ipc://."""

    def __init__(self, directory: str, port: int) -> None:
        import zmq

        self.zmq: Any = zmq
        self.context = self.zmq.Context()
        self.directory = directory

    def open(self, kind: int) -> Any:
        end = self.context.socket(kind)
        end.hwm = 65536
        return end

    def sender(self, name: str) -> Send:
        end = self.open(self.zmq.PUSH)
        end.connect(f"ipc://{self.directory}/{name}")
        send: Send = end.send
        return send

    def receiver(self, name: str) -> Iterator[tuple[int, ...]]:
        end = self.open(self.zmq.PULL)
        end.bind(f"ipc://{self.directory}/{name}")
        return map(WORDS.unpack, iter(end.recv, None))


class Pika:
    """RabbitMQ on loopback: transient messages, a classic queue, and an ack for each."""

    def __init__(self, directory: str, port: int) -> None:
        import pika

        self.connection = pika.BlockingConnection(pika.ConnectionParameters("127.0.0.1", port))
        self.channel = self.connection.channel()

    def sender(self, name: str) -> Send:
        return lambda body: self.channel.basic_publish("", name, body)

    def receiver(self, name: str) -> Iterator[tuple[int, ...]]:
        def receive() -> Iterator[tuple[int, ...]]:
            for method, _, body in self.channel.consume(name):
                self.channel.basic_ack(method.delivery_tag)
                yield WORDS.unpack(body)

        self.channel.queue_declare(name, exclusive=True)
        return receive()


def refuse(number: int) -> None:
    sys.exit(f"side.py: message {number} is wrong")


def ask(numbers: range, send: Send, received: Iterator[tuple[int, ...]]) -> list[int]:
    pack = WORDS.pack
    times = [perf_counter_ns()]
    for n in numbers:
        send(pack(n, n + 1, n + 2, n + 3))
        if next(received) != (n, n + 1, n + 2, n + 3):
            refuse(n)
        times.append(perf_counter_ns())
    return times


def answer(numbers: range, send: Send, received: Iterator[tuple[int, ...]]) -> None:
    pack = WORDS.pack
    for n, words in zip(numbers, received):
        if words != (n, n + 1, n + 2, n + 3):
            refuse(n)
        send(pack(n, n + 1, n + 2, n + 3))


def produce(numbers: range, send: Send) -> None:
    pack = WORDS.pack
    for n in numbers:
        send(pack(n, n + 1, n + 2, n + 3))


def consume(numbers: range, received: Iterator[tuple[int, ...]]) -> None:
    for n, words in zip(numbers, received):
        if words != (n, n + 1, n + 2, n + 3):
            refuse(n)


def main() -> None:
    name, shape, role, outward, inward, directory, port = sys.argv[1:]
    libraries: dict[str, Any] = {"warren": Warren, "pyzmq": Pyzmq, "pika": Pika}
    library = libraries[name](directory, int(port))
    leads, both_ways = role == "lead", shape == "round-trip"
    received = library.receiver(inward) if both_ways or not leads else iter(())
    line = socket.socket(fileno=0)
    line.sendall(bytes(8))
    send = None
    first = 1
    while count := int.from_bytes(line.recv(8, socket.MSG_WAITALL), sys.byteorder):
        numbers = range(first, first := first + count)
        times = [0]
        if not both_ways and not leads:
            consume(numbers, received)
        else:
            send = send or library.sender(outward)
            if not both_ways:
                produce(numbers, send)
            elif leads:
                times = ask(numbers, send, received)
            else:
                answer(numbers, send, received)
        line.sendall(array("q", times))


if __name__ == "__main__":
    main()
