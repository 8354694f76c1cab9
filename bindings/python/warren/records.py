"""Plain values: what the listings return, and where dead letters go."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .choices import BindingKind, ExchangeType, Standing


@dataclass(frozen=True)
class DeadLetter:
    """For the queue option `dead_letter`, which also takes a queue's name."""

    name: str
    is_exchange: bool = False
    key: str | None = None
    #: Drop one that reaches no queue or only full ones, instead of keeping it.
    may_drop: bool = False

    @classmethod
    def exchange(cls, name: str, key: str | None = None, *, may_drop: bool = False) -> DeadLetter:
        """Each is routed by `key`, or else by its original keys."""
        return cls(name, True, key, may_drop)

    @classmethod
    def none(cls) -> DeadLetter:
        """They are dropped, and counted."""
        return cls("")


@dataclass(frozen=True)
class QueueStats:
    """A queue's counts, exact while it is at rest. From `published` on they are totals."""

    ready: int
    dead: int
    held: int
    consumers: int
    bytes: int
    published: int
    acked: int
    requeued: int
    dropped: int
    expired: int
    dead_lettered: int


@dataclass(frozen=True)
class Message:
    """A copy of a message that is still in its queue."""

    body: bytes
    standing: Standing
    key: str
    more_keys: list[str]
    exchange: str
    correlation_id: str
    reply_to: str
    content_type: str
    headers: dict[str, Any]
    redelivered: bool
    attempt: int
    priority: int | None = None


@dataclass(frozen=True)
class QueueInfo:
    """A queue, with the options that some declaration has set."""

    name: str
    options: dict[str, Any]
    stats: QueueStats


@dataclass(frozen=True)
class ExchangeInfo:
    """An exchange, with the count of publishes that matched no queue."""

    name: str
    type: ExchangeType
    bindings: int
    unroutable: int
    options: dict[str, Any]


@dataclass(frozen=True)
class Binding:
    """A route from an exchange to a queue or another exchange."""

    exchange: str
    destination: str
    key: str
    kind: BindingKind
    arguments: dict[str, Any]


@dataclass(frozen=True)
class BrokerStatus:
    """The daemon, and what it holds."""

    dir: Path
    version: str
    pid: int
    clients: int
    queues: int
    exchanges: int
    bindings: int
    memory_bytes: int
    memory_limit: int
    data: str
    listeners: list[str]
