import os
import select
import subprocess
import sys
import textwrap
import time
from pathlib import Path

# Reached only when a test is about to fail.
PATIENCE = 60
SOURCE = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ["WARREN_BUILD"])
BIN = BUILD / "bin"


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.002)


def python(source):
    """The command that runs a program, which has `warren` and its client `mq`."""
    start = f"import warren\nmq = warren.connect(timeout={PATIENCE})\n"
    return sys.executable, "-c", start + textwrap.dedent(source)


def run(*command, code=0, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, **options)
    assert result.returncode == code, result.stdout + result.stderr
    return result


def read_line(process):
    line = b""
    while not line.endswith(b"\n"):
        assert select.select([process.stdout], [], [], PATIENCE)[0], f"stuck after {line}"
        byte = process.stdout.read(1)
        assert byte, process.stderr.read().decode()
        line += byte
    return line.decode().rstrip()


def is_asleep(process):
    return Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[0] == "S"


def take(queue):
    """The next message, which must come."""
    delivery = queue.consumer().receive(PATIENCE)
    assert delivery
    return delivery


def drain(queue):
    return [bytes(delivery) for delivery in iter(lambda: queue.get("on_receive"), None)]
