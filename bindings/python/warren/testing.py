"""pytest fixtures. In conftest.py: `pytest_plugins = ["warren.testing"]`."""

from collections.abc import Iterator

import pytest

from . import Broker, Client


@pytest.fixture
def broker(monkeypatch: pytest.MonkeyPatch) -> Iterator[Broker]:
    """A broker of the test's own, which `warren.connect()` finds here and in child processes."""
    with Broker.temporary() as temporary:
        monkeypatch.setenv("WARREN_DIR", str(temporary.dir()))
        yield temporary


@pytest.fixture
def mq(broker: Broker) -> Client:
    """A client of that broker."""
    return broker.connect()
