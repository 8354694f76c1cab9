"""What a failing call raises: a subclass of `Error` for each of the library's codes."""

from enum import Enum


class Errc(str, Enum):
    """The code of an `Error`, equal to its name as a string."""

    invalid_argument = "invalid_argument"
    invalid_state = "invalid_state"
    no_broker = "no_broker"
    timeout = "timeout"
    full = "full"
    too_large = "too_large"
    not_found = "not_found"
    conflict = "conflict"
    unroutable = "unroutable"
    remote = "remote"
    handler = "handler"
    denied = "denied"
    limit = "limit"
    version = "version"
    corrupt = "corrupt"
    system = "system"
    storage = "storage"


class Error(Exception):
    """Its text names the object, the cause and the remedy."""

    code: Errc
    #: How many leading messages of a batch or a move went before it failed.
    accepted: int = 0


class InvalidArgument(Error, ValueError):
    """A name, key, option or size that can never be right."""

    code = Errc.invalid_argument


class InvalidState(Error):
    """A closed or settled handle, one in use by another thread, or one inherited through fork."""

    code = Errc.invalid_state


class NoBroker(Error):
    """No daemon answered in time, or the broker's directory was discarded."""

    code = Errc.no_broker


class Timeout(Error, TimeoutError):
    """A call had no reply, or a confirm no outcome, by its deadline."""

    code = Errc.timeout


class Full(Error):
    """A queue, the broker's memory limit or the tmpfs has no room."""

    code = Errc.full


class TooLarge(Error):
    """A message that its queue can never hold."""

    code = Errc.too_large


class NotFound(Error):
    """The queue or exchange does not exist, or was deleted."""

    code = Errc.not_found


class Conflict(Error):
    """A declaration differs from an earlier one, or a condition for removing does not hold."""

    code = Errc.conflict


class Unroutable(Error):
    """A mandatory message reached no queue."""

    code = Errc.unroutable


class Remote(Error):
    """The responder raised, or could not deliver its reply."""

    code = Errc.remote


class HandlerFailed(Error):
    """A handler raised `__cause__`. Only `on_error` sees this."""

    code = Errc.handler


class Denied(Error):
    """The directory's permissions, or what is exclusive to another client."""

    code = Errc.denied


class LimitReached(Error):
    """Too many clients, queues, consumers or bindings."""

    code = Errc.limit


class VersionMismatch(Error):
    """The other side has another layout version."""

    code = Errc.version


class Corrupt(Error):
    """Shared memory holds something that warren did not write."""

    code = Errc.corrupt


class SystemFailure(Error):
    """A system call failed."""

    code = Errc.system


class StorageFailure(Error):
    """The journal's disk is full or failing, or the journal is damaged."""

    code = Errc.storage


_BY_CODE = {kind.code.name: kind for kind in Error.__subclasses__()}


def error_for(code: str, text: str, accepted: int) -> Error:
    error = _BY_CODE[code](text)
    error.accepted = accepted
    return error
