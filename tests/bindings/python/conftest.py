import subprocess

import pytest
import warren
from support import BIN, PATIENCE
from warren.testing import broker  # noqa: F401


@pytest.fixture
def mq(broker):  # noqa: F811
    return broker.connect(timeout=PATIENCE)


@pytest.fixture
def queue(mq):
    return mq.queue("q")


@pytest.fixture
def spawn():
    """Starts processes, which are killed when the test ends."""
    processes = []

    def start(*command):
        processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                                          stdin=subprocess.DEVNULL, bufsize=0))
        return processes[-1]

    yield start
    for process in reversed(processes):
        with process:
            process.kill()


@pytest.fixture
def daemon(monkeypatch, tmp_path):
    """A real warrend, with a client of it as `daemon.mq`."""
    with warren.Broker.temporary() as scratch:
        monkeypatch.setenv("WARREN_DIR", str(scratch.dir() / "inner"))
        monkeypatch.setenv("WARREN_DATA", str(tmp_path / "data"))
        with subprocess.Popen([BIN / "warrend"], stderr=subprocess.DEVNULL) as process:
            try:
                with warren.connect(timeout=PATIENCE) as process.mq:
                    yield process
            finally:
                process.kill()
