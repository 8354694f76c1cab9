"""Each pattern from each language to each, with the examples as the programs and a real daemon."""

import itertools
import re
import signal
import sys
from pathlib import Path

import pytest
from support import BIN, PATIENCE, SOURCE, python, read_line, run, until

LANGUAGES = "c++", "c", "python"
pairs = pytest.mark.parametrize("sender, receiver", [
    pair for pair in itertools.product(LANGUAGES, repeat=2) if pair != ("c++", "c++")])


def program(language, pattern):
    return {"c++": [BIN / f"example-{pattern}"], "c": [BIN / "example-c"],
            "python": [sys.executable, SOURCE / "examples/patterns.py"]}[language]


def await_bindings(daemon, count):
    until(lambda: len(daemon.mq.bindings()) == count)


@pairs
def test_simple(daemon, spawn, sender, receiver):
    run(*program(sender, "simple"), "send", "héllo")
    assert read_line(spawn(*program(receiver, "simple"), "receive")) == "héllo"


@pairs
def test_work_queue_takes_over_from_a_killed_worker(daemon, spawn, sender, receiver):
    slow = "slow" + "." * 1000
    run(*program(sender, "work_queue"), "add", slow, "quick")
    first = spawn(*program(receiver, "work_queue"), "work")
    assert read_line(first) == "starting " + slow
    second = spawn(*program(sender, "work_queue"), "work")
    assert read_line(second) == "starting quick"
    first.kill()
    assert read_line(second) == "taking over " + slow


@pairs
def test_publish_subscribe(daemon, spawn, sender, receiver):
    subscribers = [spawn(*program(receiver, "publish_subscribe"), "subscribe") for _ in range(2)]
    await_bindings(daemon, 2)
    shown = run(*program(sender, "publish_subscribe"), "publish", "deployed").stdout
    assert shown == "subscribers reached: 2\n"
    assert [read_line(subscriber) for subscriber in subscribers] == ["deployed"] * 2


@pairs
def test_routing(daemon, spawn, sender, receiver):
    watcher = spawn(*program(receiver, "routing"), "watch", "warning", "error")
    await_bindings(daemon, 2)
    for level in "info", "error":
        run(*program(sender, "routing"), "log", level, "disk full")
    assert read_line(watcher) == "[error] disk full"


@pairs
def test_topics(daemon, spawn, sender, receiver):
    follower = spawn(*program(receiver, "topics"), "follow", "*.com", "www.#")
    await_bindings(daemon, 2)
    for site in "example.org", "www.example.org":
        run(*program(sender, "topics"), "report", site, "up")
    assert read_line(follower) == "www.example.org is up"


@pairs
def test_rpc(daemon, spawn, sender, receiver):
    spawn(*program(receiver, "rpc"), "serve")
    until(lambda: daemon.mq.queue("greet").stats().consumers == 1)
    assert "a name is needed" in run(*program(sender, "rpc"), "call", "", code=1).stderr
    assert run(*program(sender, "rpc"), "call", "Ada").stdout == "hello Ada\n"


def test_a_killed_consumer_gives_back_what_it_held_and_not_what_it_acked(daemon, spawn):
    queue = daemon.mq.queue("q")
    queue.publisher().publish_batch(["acked", "held"])
    holder = spawn(*python("""
        import signal
        consumer = mq.queue("q").consumer()
        acked, held = consumer.receive(), consumer.receive()
        views = acked.bytes(), held.bytes()
        acked.ack()
        print("holding", flush=True)
        signal.pause()"""))
    assert read_line(holder) == "holding"
    holder.kill()
    again = queue.consumer().receive(PATIENCE)
    assert (again.text(), again.redelivered(), again.attempt()) == ("held", True, 2)
    until(lambda: queue.stats().acked == 1)
    assert queue.get() is None


def test_two_python_processes_read_the_frames_that_cxx_drew(daemon, spawn):
    viewers = [spawn(sys.executable, SOURCE / "examples/frames.py") for _ in range(2)]
    await_bindings(daemon, 2)
    run(BIN / "example-frames", "3")
    for viewer in viewers:
        assert [read_line(viewer) for _ in range(3)] == [
            f"(2160, 3840, 3) top {n} bottom {(n + 2159) % 256}" for n in range(3)]
    first, second = (set(re.findall(r"/loans/\d+", Path(f"/proc/{viewer.pid}/maps").read_text()))
                     for viewer in viewers)
    assert first & second, "they do not share a buffer"


def test_the_epoll_example(daemon, spawn):
    loop = spawn(BIN / "example-event_loop")
    for text in "one", "two":
        daemon.mq.queue("events").publish(text)
        assert read_line(loop) == text
    loop.send_signal(signal.SIGTERM)
    assert (read_line(loop), loop.wait(PATIENCE)) == ("done", 0)
