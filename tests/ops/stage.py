"""What these tests add to the command's harness: daemons with flags, HTTP, and namespaces."""

import functools
import http.client
import os
import re
import shutil
import socket
import subprocess
import unittest
from pathlib import Path

from harness import DEADLINE, DEVNULL, ProgramTest

SOURCE = Path(__file__).resolve().parents[2]

# Ids that need no account.
OWNER, MEMBER, STRANGER, GROUP = 61001, 61002, 61003, 61010

# Names that would act on a page, a terminal or a parser that took them for more than text.
ODD_NAMES = ["очередь 列", 'a "quoted\\" one', "two\nlines", "\x1b[31mred", "a.b", "[x]", "#",
             "</script><img src=x onerror=alert(1)>", "__proto__", "\u202eevil", "it's 🐇"]


def needs(*tools):
    missing = [tool for tool in tools if not shutil.which(tool)]
    return unittest.skipIf(missing, f"not on the PATH: {', '.join(missing)}")


@functools.cache
def can_unshare():
    return os.geteuid() == 0 and subprocess.call(
        ["unshare", "--mount", "--net", "--pid", "--fork", "true"], stderr=DEVNULL) == 0


needs_namespaces = unittest.skipUnless(can_unshare(), "needs root and namespaces")


def as_user(uid, *groups):
    """The start of a command that runs as `uid`."""
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}",
            f"--groups={','.join(map(str, groups))}" if groups else "--clear-groups"]


class DaemonTest(ProgramTest):
    """Starts its daemons itself."""

    def write(self, text, name="warren.toml"):
        path = self.scratch / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return str(path)

    def launch(self, *flags, under=()):
        """Starts warrend, and waits for it to say that it is ready as it would to systemd."""
        path = self.scratch / "notify"
        path.unlink(missing_ok=True)
        self.log = self.scratch / "log"
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.bind(str(path))
            path.chmod(0o666)
            with self.log.open("wb") as log:
                daemon = self.spawn("env", f"NOTIFY_SOCKET={path}", *under, "warrend", *flags,
                                    stdout=DEVNULL, stderr=log)
            self.addCleanup(self.stop, daemon)
            manager.settimeout(0.1)
            self.until(lambda: self._is_ready(manager, daemon))
        if url := re.search(r"page is at (http://\S+:(\d+)/)", self.log.read_text()):
            self.url, self.port = url[1], int(url[2])
        return daemon

    def _is_ready(self, manager, daemon):
        self.assertIsNone(daemon.poll(), self.log.read_text())
        try:
            return manager.recv(100) == b"READY=1"
        except TimeoutError:
            return False

    def stop(self, daemon):
        if daemon.returncode is None:
            daemon.terminate()
            self.finish(daemon)

    def from_another_host(self, daemon, *command):
        """What `command` prints on a network whose only other host, 192.0.2.1, is the network
        namespace that `daemon` has to itself."""
        script = f"""
            ip link add far type veth peer name near netns {daemon.pid}
            ip address add 192.0.2.2/24 dev far; ip link set far up; ip link set lo up
            nsenter --target={daemon.pid} --net \\
                sh -c 'ip address add 192.0.2.1/24 dev near; ip link set near up'
            exec "$@" """
        return self.execute("unshare", "--net", "sh", "-ec", script, "sh", *command).stdout.decode()

    def connection(self, user=None):
        """A socket to the web server, which belongs to `user`."""
        own = os.geteuid()
        os.seteuid(own if user is None else user)
        try:
            made = socket.socket()
        finally:
            os.seteuid(own)
        self.addCleanup(made.close)
        made.settimeout(DEADLINE)
        made.connect(("127.0.0.1", self.port))
        return made

    def request(self, path, status=200, method="GET", user=None, **headers):
        client = http.client.HTTPConnection("127.0.0.1", self.port)
        with self.connection(user) as client.sock:
            client.request(method, path, headers=headers)
            response = client.getresponse()
            response.text = response.read().decode()
        self.assertEqual(response.status, status, response.text)
        return response
