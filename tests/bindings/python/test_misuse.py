"""Wrong types and closed handles give errors, and the stubs tell the truth."""

import ast
import asyncio
import copy
import inspect
import itertools
import pickle
import re
from pathlib import Path

import numpy
import pytest
import warren
from support import PATIENCE, take

NATIVE = [value for value in vars(warren._native).values() if isinstance(value, type)]
WAITING = "call", "receive", "run", "try_call"
STUBS = {node.name: node
         for node in ast.parse(Path(warren.__file__).with_name("_native.pyi").read_text()).body
         if isinstance(node, ast.ClassDef)}


def methods_of(kind):
    return [name for name in vars(kind) if not name.startswith("_")]


def handles_of(broker):
    mq = broker.connect(timeout=PATIENCE)
    queue = mq.private_queue()
    queue.publish("x")
    publisher = queue.publisher()
    return [take(queue), publisher.loan(1), publisher, queue.caller(), queue.consumer(),
            mq.topic("t"), mq.fanout("f"), queue, mq, broker]


@pytest.mark.parametrize("call, error, words", [
    (lambda mq: mq.queue(5), TypeError, "str or bytes, not int"),
    (lambda mq: mq.queue("q", durabel=True), TypeError, "'durabel'; the options are durable"),
    (lambda mq: mq.queue("q", durable="no"), TypeError, "durable must be True or False"),
    (lambda mq: mq.queue("q", max_bytes=1e6), TypeError, "max_bytes must be an int"),
    (lambda mq: mq.queue("q", max_messages=-1), ValueError, "max_messages must be 0 or more"),
    (lambda mq: mq.queue("q", max_messages=2**70), OverflowError, "int"),
    (lambda mq: mq.queue("q", ttl=-1), ValueError, "ttl"),
    (lambda mq: mq.queue("q", ttl="5s"), TypeError, "ttl must be a number of seconds"),
    (lambda mq: mq.queue("q", overflow="drop"), ValueError, "block, reject, drop_oldest"),
    (lambda mq: mq.queue("x" * 256), warren.InvalidArgument, "255"),
    (lambda mq: mq.queue("q").publish(None), TypeError, "a body must be"),
    (lambda mq: mq.queue("q").publish(numpy.eye(3)[:, 0]), ValueError, "contiguous"),
    (lambda mq: mq.queue("q").publish(numpy.array(["a", None])), TypeError, "addresses"),
    (lambda mq: mq.queue("q").publish(numpy.zeros(2, "f8,O")), TypeError, "addresses"),
    (lambda mq: mq.queue("q").publish("\ud800"), UnicodeEncodeError, "surrogate"),
    (lambda mq: mq.queue("q").publish("", priority=256), ValueError, "priority"),
    (lambda mq: mq.queue("q").publish("", headers=[1]), TypeError, "headers must be a dict"),
    (lambda mq: mq.queue("q").publish("", headers={"a": {1}}), TypeError, "not set"),
    (lambda mq: mq.queue("q").publish("", headers={"a": 2**64}), ValueError, "uint64"),
    (lambda mq: mq.queue("q").publish("", headers=(a := {}, a.update(a=a))[0]), ValueError, "deep"),
    (lambda mq: mq.queue("q").publisher().publish_batch("abc"), TypeError, "list of bodies"),
    (lambda mq: mq.queue("q").consumer().receive(float("nan")), ValueError, "timeout"),
    (lambda mq: mq.queue("q").consume("f"), TypeError, "callable"),
    (lambda mq: mq.queue("q").bind("t", "k"), TypeError, "an Exchange"),
    (lambda mq: mq.queue("q").bind(mq.topic("t")), TypeError, "needs a key"),
    (lambda mq: mq.topic("t").subscribe(), TypeError, "keys"),
    (lambda mq: mq.exchange("t", durable=True), TypeError, "type"),
    (lambda mq: mq.consumer(["q"]), TypeError, "a Queue"),
])
def test_an_error_says_what_is_wrong(mq, call, error, words):
    with pytest.raises(error, match=words):
        call(mq)
    assert mq.queue("q").stats().published == 0


@pytest.mark.parametrize("dtype", ["f8", "datetime64[ns]", [("Open", "f8")]])
def test_an_array_of_plain_values_is_a_body(mq, dtype):
    array = numpy.ones(3, dtype)
    mq.queue("q").publish(array)
    assert bytes(take(mq.queue("q"))) == array.tobytes()


def test_no_arguments_crash_any_method(broker):
    refusals = 0
    odd = [None, -1, "", object(), [None]]
    attempts = [given for count in range(3) for given in itertools.product(odd, repeat=count)]
    for index, kind in enumerate(map(type, handles_of(broker))):
        for name in sorted(set(methods_of(kind)) - {"close", "temporary", *WAITING}):
            handle = handles_of(broker)[index]
            for arguments in attempts:
                try:
                    if inspect.iscoroutine(result := getattr(handle, name)(*arguments)):
                        result.close()
                except (TypeError, warren.Error):
                    refusals += 1
            for other in None, 5, warren.Errc.full:
                with pytest.raises(TypeError):
                    getattr(kind, name)(other, "x")
    assert refusals > 1000


def test_a_closed_handle_refuses_everything(broker):
    handles = handles_of(broker)
    handles[0].ack()
    broker.close()
    usable = {"close", "closed", "stop", "stopped", "temporary"}
    attempts = (), ("x",), (1,), ("x", "x"), (print,), ([],), (handles[5], "k"), (handles[7],)
    for handle in handles:
        assert repr(handle)
        for name in set(methods_of(type(handle))) - usable:
            errors = set()
            for arguments in attempts:
                with pytest.raises((TypeError, warren.Error)) as caught:
                    result = getattr(handle, name)(*arguments)
                    if inspect.iscoroutine(result):
                        asyncio.run(result)
                errors.add(caught.type)
            assert warren.InvalidState in errors, (handle, name)


@pytest.mark.parametrize("kind", NATIVE)
def test_a_handle_comes_only_from_the_library(kind):
    with pytest.raises(TypeError):
        kind(1)
    with pytest.raises(TypeError):
        object.__new__(kind)
    with pytest.raises(TypeError):
        type("Child", (kind,), {})


def test_a_handle_cannot_be_copied(broker):
    for handle, duplicate in itertools.product(handles_of(broker), [pickle.dumps, copy.copy]):
        with pytest.raises(TypeError):
            duplicate(handle)


def members_in_stub(name):
    node = STUBS[name]
    inherited = [members_in_stub(base.id) for base in node.bases if base.id in STUBS]
    own = [getattr(item, "name", None) or item.target.id for item in node.body]
    return set(own).union(*inherited)


@pytest.mark.parametrize("kind", [kind for kind in NATIVE if kind.__name__ in warren.__all__])
def test_the_stubs_have_each_method_and_each_has_a_docstring(kind):
    stubbed = members_in_stub(kind.__name__)
    assert set(methods_of(kind)) == {name for name in stubbed if not name.startswith("_")}
    for name in methods_of(kind):
        assert getattr(kind, name).__doc__.strip().endswith("."), name


def test_the_stubs_have_each_option(mq, queue):
    for stub, call in {"Connect": warren.connect, "Queue": mq.private_queue,
                       "Broker": warren.Broker, "Consume": queue.consumer, "Remove": queue.remove,
                       "Exchange": lambda **options: mq.topic("t", **options),
                       "Publish": lambda **options: queue.publish("", **options)}.items():
        with pytest.raises(TypeError) as caught:
            call(unknown=1)
        names = re.search("the options are (.*)", str(caught.value))[1].split(", ")
        assert set(names) == members_in_stub(f"_{stub}Options")
