"""What is done with a handler's exception."""

import traceback


def describe(error: BaseException) -> bytes:
    """What a dead letter or a caller is told."""
    lines = traceback.format_exception_only(type(error), error)
    return "".join(lines).strip().encode(errors="backslashreplace")


def show(error: BaseException) -> None:
    traceback.print_exception(type(error), error, error.__traceback__)


def drop_locals(error: BaseException) -> None:
    """They may include views, which would hold the message back."""
    traceback.clear_frames(error.__traceback__)
