"""Whom `warrend --http` answers, and with what."""

import contextlib
import os
import re
import shutil
import socket
import time
from pathlib import Path

from stage import GROUP, MEMBER, OWNER, STRANGER, DaemonTest, as_user, needs, needs_namespaces

PATHS = "/", "/metrics", "/state.json", "/links.json"

# Asks for the metrics from port 7000 of this host, and prints the status line.
ASK = """
import socket
with socket.create_connection(("192.0.2.1", 80), source_address=("", 7000)) as server:
    server.sendall(b"GET /metrics HTTP/1.0\\r\\nHost: 192.0.2.1\\r\\n\\r\\n")
    print(server.makefile().read())
"""


class Http(DaemonTest):
    def exchange(self, data):
        with self.connection() as connection:
            connection.sendall(data)
            return connection.makefile("rb").read()

    def tcp_sockets(self, daemon):
        """The local addresses, as the kernel prints them."""
        own = {os.readlink(fd) for fd in Path(f"/proc/{daemon.pid}/fd").iterdir()}
        rows = [line.split() for table in Path("/proc/net").glob("tcp*")
                for line in table.read_text().splitlines()]
        return [row[1] for row in rows if f"socket:[{row[9]}]" in own]

    def test_it_is_off_by_default_and_then_on_loopback(self):
        daemon = self.launch()
        self.assertEqual(self.tcp_sockets(daemon), [])
        self.stop(daemon)
        daemon = self.launch("--http", "0")
        self.assertEqual(self.tcp_sockets(daemon), [f"0100007F:{self.port:04X}"])

    def test_a_port_in_use_stops_the_daemon_before_it_starts(self):
        with socket.create_server(("127.0.0.1", 0)) as other:
            result = self.execute("warrend", "--http", str(other.getsockname()[1]), code=1)
        self.assertIn(b"already in use; choose another with --http", result.stderr)
        self.assertFalse(self.dir.exists())

    def test_it_only_reads_and_shows_no_message(self):
        self.launch("--http", "0")
        self.warren("publish", "q", "secret", "--header", "secret=secret")
        for path in PATHS:
            self.assertNotIn("secret", self.request(path + "?q").text)
            self.request(path, 405, "DELETE")
        self.request("/../broker", 404)
        self.assertIn("default-src 'none'", self.request("/").headers["Content-Security-Policy"])

    def test_it_checks_the_host(self):
        self.launch("--http", "0", "--http-hosts", "mq.test,other.test")
        for host in "localhost", "LOCALHOST:8000", "127.0.0.1:1", "[::1]:80", "[::1]", "mq.test:80":
            self.request("/metrics", Host=host)
        for host in "evil.test", "localhost.evil.test", "127.0.0.1.evil.test:80", "[evil]", "":
            for path in PATHS:
                self.assertIn("--http-hosts", self.request(path, 403, Host=host).text)
        for hosts in b"", b"Host: localhost\r\nHost: evil.test\r\n":
            self.assertIn(b" 400 ", self.exchange(b"GET / HTTP/1.1\r\n" + hosts + b"\r\n"))

    def test_one_connection_serves_many_requests(self):
        self.launch("--http", "0")
        answers = self.exchange(b"HEAD / HTTP/1.1\r\nHost: localhost\r\n\r\n"
                                b"GET /links.json HTTP/1.1\r\nHost: localhost\r\n"
                                b"Connection: close\r\n\r\n").split(b"\r\n\r\n")
        self.assertEqual([part[:12] for part in answers], [b"HTTP/1.1 200"] * 2 + [b"[]"])

    def test_junk_and_silent_peers_hold_up_nobody(self):
        self.launch("--http", "0")
        for _ in range(20):
            self.connection().sendall(b"GET / HT")
        self.assertIn(b" 400 ", self.exchange(b"\x16\x03\x01 not HTTP\r\n\r\n"))
        with contextlib.suppress(ConnectionError):
            self.exchange(b"GET /" + b"a" * 100_000)
        self.request("/metrics")
        self.warren("status")

    def test_an_idle_daemon_does_not_wake(self):
        daemon = self.launch("--http", "0")

        def switches():
            return [re.findall(r"ctxt_switches:\s*(\d+)", status.read_text())
                    for status in sorted(Path(f"/proc/{daemon.pid}/task").glob("*/status"))]

        def sleeps_through():
            before = switches()
            time.sleep(1.1)
            return switches() == before

        self.until(sleeps_through)

    @needs_namespaces
    def test_it_admits_whom_the_directory_admits(self):
        # The daemon sees a user database of this test's own.
        self.write(f"member:x:{MEMBER}:{MEMBER}:::\nstranger:x:{STRANGER}:{STRANGER}:::\n",
                   "passwd")
        self.write(f"team:x:{GROUP}:member\n", "group")
        shutil.copy(Path(os.environ["WARREN_BIN"]) / "warrend", self.scratch)
        os.chown(self.scratch, OWNER, -1)
        under = ["unshare", "--mount", "sh", "-ec", "mount --bind passwd /etc/passwd;"
                 'mount --bind group /etc/group; PATH=$PWD:$PATH exec "$@"', "sh",
                 *as_user(OWNER, GROUP)]
        for flags, admitted in [([], {0, OWNER}), (["--group", "team"], {0, OWNER, MEMBER}),
                                (["--http-admit", "anyone"], {0, OWNER, MEMBER, STRANGER})]:
            daemon = self.launch("--http", "0", *flags, under=under)
            for user in 0, OWNER, MEMBER, STRANGER:
                for path in PATHS:
                    self.request(path, 200 if user in admitted else 403, user=user)
            self.stop(daemon)

    @needs_namespaces
    def test_those_refused_cannot_crowd_out_the_rest(self):
        self.launch("--http", "0")
        crowd = [self.connection(STRANGER) for _ in range(100)]
        self.request("/metrics")
        self.assertEqual(crowd[-1].recv(1), b"")

    @needs_namespaces
    @needs("ip")
    def test_another_host_is_refused_even_from_a_port_that_root_listens_on(self):
        for flags, answer in ([], "ssh -L"), (["--http-admit", "anyone"], "warren_queues 0"):
            daemon = self.launch("--http", "0.0.0.0:80", *flags, under=["unshare", "--net"])
            here = ["nsenter", f"--target={daemon.pid}", "--net"]
            listener = self.spawn(*here, "python3", "-uc", "import signal, socket;"
                                  "s = socket.create_server(('', 7000)); print(); signal.pause()")
            self.read_line(listener.stdout)
            self.assertIn(answer, self.from_another_host(daemon, "python3", "-c", ASK))
            self.assertIn("warning", self.log.read_text())
            self.stop(daemon)
