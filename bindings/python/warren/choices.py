"""The options that take one of a few values. Each also takes a member's name as a string."""

from enum import Enum

from .errors import InvalidArgument


# The members of each class come in the order of the C++ enum.
class _Choice(str, Enum):
    def __str__(self) -> str:
        return self.name


class Wait(_Choice):
    """How a receiver waits: spins while that pays, always, or never."""

    adaptive = "adaptive"
    spin = "spin"
    sleep = "sleep"


class Dispatch(_Choice):
    """Whether a consumer takes a message when it is ready, or is dealt them in rotation."""

    fair = "fair"
    round_robin = "round_robin"


class Overflow(_Choice):
    """What a full queue does with a publish."""

    block = "block"
    reject = "reject"
    drop_oldest = "drop_oldest"
    skip = "skip"
    dead_letter = "dead_letter"


class Ack(_Choice):
    """Whether a message comes back unless it is acked, or never."""

    manual = "manual"
    on_receive = "on_receive"


class ExchangeType(_Choice):
    """What an exchange routes by."""

    direct = "direct"
    fanout = "fanout"
    topic = "topic"
    headers = "headers"


class Match(_Choice):
    """Which of a binding's headers a message must have. Only the last two count `x-` names."""

    all = "all"
    any = "any"
    all_with_x = "all_with_x"
    any_with_x = "any_with_x"


class Standing(_Choice):
    """Where a message is that `Queue.peek` shows."""

    ready = "ready"
    held = "held"
    delayed = "delayed"
    dead = "dead"


class BindingKind(_Choice):
    """What a binding leads to."""

    queue = "queue"
    exchange = "exchange"


def index_in(choices: type[_Choice], value: object, what: str) -> int:
    names = [choice.name for choice in choices]
    if not isinstance(value, str):
        raise TypeError(f"{what} must be a warren.{choices.__name__} or its name, "
                        f"not {type(value).__name__}")
    if value not in names:
        raise InvalidArgument(f"{what} must be one of {', '.join(names)}, not {value!r}")
    return names.index(value)
