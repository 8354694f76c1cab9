"""Runs the built programs, found in $WARREN_BIN, against a daemon of each test's own."""

import contextlib
import fcntl
import json
import os
import pty
import select
import signal
import struct
import subprocess
import tempfile
import termios
import time
import unittest
from pathlib import Path
from subprocess import DEVNULL, PIPE

# Reached only when a test is about to fail.
DEADLINE = 60


class Terminal:
    """The user's side of a pseudo-terminal."""

    def __init__(self, fd):
        self.fd = fd
        self.process = None
        self.output = b""

    def resize(self, rows, columns):
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, keys):
        os.write(self.fd, keys.encode())

    def read(self, timeout=DEADLINE):
        """Adds to `output`. False if nothing came, or once the program has ended."""
        if not select.select([self.fd], [], [], timeout)[0]:
            return False
        with contextlib.suppress(OSError):
            self.output += os.read(self.fd, 65536)
            return True
        return False

    def expect(self, text):
        while text.encode() not in self.output:
            assert self.read(), f"{text!r} is not in {self.output!r}"

    def finish(self, code=0):
        """All that the program showed."""
        while self.read():
            pass
        assert self.process.wait(DEADLINE) == code, (self.process.returncode, self.output)
        return self.output.decode().replace("\r\n", "\n")


class ProgramTest(unittest.TestCase):
    """Has a broker directory, and no daemon in it."""

    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="warren-cli.", dir="/dev/shm")
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)
        self.dir = self.scratch / "broker"
        self.env = dict(
            os.environ,
            WARREN_DIR=str(self.dir),
            WARREN_DATA=str(self.scratch / "data"),
            TERM="vt100",
            NO_COLOR="",
            PATH=os.path.abspath(os.environ["WARREN_BIN"]) + ":" + os.environ["PATH"],
            # A sanitizer's own status is 1, which tests of failures expect.
            ASAN_OPTIONS="exitcode=99",
            UBSAN_OPTIONS="exitcode=99",
        )

    def spawn(self, *command, stdin=DEVNULL, stdout=PIPE, stderr=PIPE):
        """Starts a process in a group of its own, which is killed when the test ends."""
        process = subprocess.Popen(command, stdin=stdin, stdout=stdout, stderr=stderr, bufsize=0,
                                   env=self.env, cwd=self.scratch, start_new_session=True)
        self.addCleanup(self._end, process)
        return process

    @staticmethod
    def _end(process):
        with process:
            if process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def finish(self, process, code=0, data=None):
        out, err = process.communicate(data, timeout=DEADLINE)
        self.assertEqual(process.returncode, code, (process.args, err))
        return subprocess.CompletedProcess(process.args, code, out, err)

    def execute(self, *command, code=0, data=b""):
        return self.finish(self.spawn(*command, stdin=PIPE), code, data)

    def start(self, *args, **streams):
        return self.spawn("warren", *args, **streams)

    def warren(self, *args, code=0, data=b""):
        return self.execute("warren", *args, code=code, data=data)

    def shell(self, script, code=0):
        return self.execute("bash", "-o", "pipefail", "-ec", script, code=code)

    def on_terminal(self, *args, columns=80, **streams):
        """Starts `warren` with a terminal for each stream that is not given."""
        keyboard, device = pty.openpty()
        terminal = Terminal(keyboard)
        terminal.resize(24, columns)
        self.addCleanup(os.close, keyboard)
        terminal.process = self.start(*args, **dict(stdin=device, stdout=device, stderr=device)
                                      | streams)
        os.close(device)
        return terminal

    def refused(self, code, words, *args, data=b""):
        result = self.warren(*args, code=code, data=data)
        self.assertEqual(result.stdout, b"")
        for word in words:
            self.assertIn(word, result.stderr.decode())

    def read_line(self, stream):
        line = b""
        while not line.endswith(b"\n"):
            self.assertTrue(select.select([stream], [], [], DEADLINE)[0], f"stuck after {line}")
            byte = stream.read(1)
            self.assertTrue(byte, f"the stream ended after {line}")
            line += byte
        return line

    def until(self, condition):
        deadline = time.monotonic() + DEADLINE
        while not condition():
            self.assertLess(time.monotonic(), deadline, "the condition never held")
            time.sleep(0.005)


class BrokerTest(ProgramTest):
    """Has a running daemon."""

    def setUp(self):
        super().setUp()
        self.start_daemon()

    def start_daemon(self):
        self.daemon = self.spawn("warrend", stdout=DEVNULL, stderr=DEVNULL)
        self.addCleanup(self._stop_daemon)
        self.warren("status", "--timeout", str(DEADLINE))

    def _stop_daemon(self):
        self.daemon.terminate()
        self.finish(self.daemon)

    def json(self, *args):
        return json.loads(self.warren(*args, "--json").stdout)

    def await_field(self, kind, name, field, value):
        self.until(lambda: any(item["name"] == name and item[field] == value
                               for item in self.json(kind, "list")))

    def fill(self, queue, *bodies):
        self.warren("publish", queue, "--null", data=b"".join(body + b"\0" for body in bodies))

    def take(self, queue, count, *flags):
        """What `consume` prints for the next `count` messages."""
        return self.warren("consume", queue, "--count", str(count), *flags).stdout

    def drain(self, queue):
        """The bodies of the messages that are ready, which hold no NUL."""
        return self.warren("consume", queue, "--timeout", "0", "--null").stdout.split(b"\0")[:-1]

    def holder(self, queue, name):
        """Starts a consumer that takes one message and never settles it."""
        held = self.json("queue", "show", queue)["held"]
        process = self.start("consume", queue, "--name", name, "--", "sleep", "600",
                             stdout=DEVNULL, stderr=DEVNULL)
        self.await_field("queue", queue, "held", held + 1)
        return process

    def assert_counts(self, queue, **expected):
        shown = self.json("queue", "show", queue)
        self.assertEqual({field: shown[field] for field in expected}, expected)
