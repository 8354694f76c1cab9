"""Where warrend listens, and whom it admits."""

import os
import signal
import socket
import ssl
import sys
import unittest

import pika
from pika.exceptions import AMQPConnectionError

from harness import DEADLINE, DEVNULL
from rig import AmqpTest
from stage import GROUP, OWNER, STRANGER, as_user, needs, needs_namespaces

LOG_IN_FROM_AFAR = """if True:
    import pika
    for login in "guest:guest", "ann:secret":
        try:
            print(pika.BlockingConnection(pika.URLParameters(f"amqp://{login}@192.0.2.1")).is_open)
        except pika.exceptions.ProbableAuthenticationError:
            print(False)"""


class AccessTest(AmqpTest):
    def assert_refused(self, reason, *login, **options):
        """The client learns only that it is refused, and the log says why."""
        before = self.log.read_text().count(reason)
        with self.assertRaisesRegex(AMQPConnectionError, "403.*ACCESS_REFUSED"):
            self.connect(*login, **options)
        self.until(lambda: self.log.read_text().count(reason) > before)

    def refusal(self, *flags, code=2):
        error = self.execute("warrend", *flags, code=code).stderr.decode()
        self.assertFalse(self.dir.exists())
        return error


class Listening(AccessTest):
    def test_it_is_off_unless_asked_for_and_then_on_loopback(self):
        self.env["WARREN_CONFIG"] = self.write("[broker]\namqp = 0")
        self.serve("--amqp", "off")
        self.assertEqual(self.listeners(), [])
        self.stop(self.daemon)
        self.serve("--http", "0")
        self.assertEqual(self.listeners(), [f"amqp://127.0.0.1:{self.ports['amqp']}", self.url])

    def test_once_status_answers_the_port_and_the_exchanges_are_there(self):
        status = self.start("status", "--timeout", str(DEADLINE))
        self.addCleanup(self.stop, self.spawn("warrend", "--amqp", "0", stderr=DEVNULL))
        lines = dict(line.split("\t") for line in self.finish(status).stdout.decode().splitlines())
        self.assertEqual(lines["exchanges"], "5")
        self.ports = {"amqp": int(lines["listeners"].rpartition(":")[2])}
        self.assertTrue(self.connect().is_open)

    def test_a_port_in_use_stops_it_before_it_starts_a_broker(self):
        with socket.create_server(("127.0.0.1", 0)) as taken:
            port = str(taken.getsockname()[1])
            self.assertRegex(self.refusal("--amqp", port, code=1), f"{port}.*already in use")

    def test_beyond_loopback_needs_tls_or_a_waiver(self):
        for address in "0.0.0.0:0", "[::]:0", "0:0":
            self.assertIn("--amqp-insecure", self.refusal("--amqp", address))

    def test_the_virtual_host_is_the_configured_one(self):
        self.env["WARREN_AMQP_VHOST"] = "shop"
        self.serve()
        self.assertTrue(self.connect(virtual_host="shop").is_open)
        with self.assertRaisesRegex(AMQPConnectionError, "530"):
            self.connect()

    def test_the_limits_on_bodies_and_on_holding_are_settings(self):
        self.serve("--amqp", "0", "--amqp-max-message", "1K", "--amqp-ack-timeout", "1s")
        channel = self.channel()
        channel.queue_declare("q")
        channel.confirm_delivery()
        channel.basic_publish("", "q", bytes(1024))
        with self.assertRaisesRegex(pika.exceptions.ChannelClosedByBroker, "406"):
            channel.basic_publish("", "q", bytes(1025))
        self.channel().basic_get("q")
        self.assertTrue(self.next_message(self.channel(), "q")[0].redelivered)


class Logins(AccessTest):
    def test_a_user_needs_its_password_before_and_after_it_has_matched(self):
        self.add_user("ann", "sécret")
        self.serve("--amqp", "0", "--config", "warren.toml")
        for _ in range(2):
            self.assert_refused("password is wrong", "ann", "sécre")
            self.assertTrue(self.connect("ann", "sécret").is_open)
        self.assert_refused(r'as "bob\n", there is no such user', "bob\n", "sécret")
        self.assert_refused("password is wrong", "guest", "sécret")
        self.assertNotIn("sécre", self.log.read_text())

    def test_sighup_reads_the_users_again_and_keeps_the_connections(self):
        def hang_up(words):
            self.daemon.send_signal(signal.SIGHUP)
            self.until(lambda: words in self.log.read_text())

        self.add_user("ann", "old")
        self.serve("--amqp", "0", "--config", "warren.toml")
        earlier = self.connect("ann", "old")
        self.add_user("ann", "new")
        hang_up("read 1 user")
        self.assert_refused("password is wrong", "ann", "old")
        self.write("[broken")
        hang_up("stay as they were")
        self.assertTrue(self.connect("ann", "new").is_open)
        self.write("")
        hang_up("read 0 users")
        self.assert_refused("no such user", "ann", "new")
        self.assertTrue(earlier.channel().is_open)

    def test_guest_can_be_turned_off(self):
        self.serve("--amqp", "0", "--amqp-guest", "nobody")
        self.assert_refused("amqp_guest")

    @unittest.skipUnless(os.geteuid() == 0, "needs root")
    def test_guest_is_for_those_whom_the_directory_admits(self):
        self.add_user("ann", "secret")
        for path in self.scratch, self.scratch / "warren.toml":
            os.chown(path, OWNER, GROUP)
        self.serve("--amqp", "0", "--config", "warren.toml", under=as_user(OWNER))
        self.scratch.chmod(0o755)
        self.log.chmod(0o644)
        self.assertTrue(self.connect().is_open)
        try:
            os.seteuid(OWNER)
            self.assertTrue(self.connect().is_open)
            os.seteuid(0)
            os.seteuid(STRANGER)
            self.assert_refused(f"does not admit user {STRANGER}")
            self.assertTrue(self.connect("ann", "secret").is_open)
        finally:
            os.seteuid(0)

    @needs_namespaces
    @needs("ip")
    def test_guest_is_not_for_other_hosts(self):
        self.add_user("ann", "secret")
        self.serve("--amqp", "0.0.0.0:5672", "--amqp-insecure", "--config", "warren.toml",
                   under=["unshare", "--net"])
        admitted = self.from_another_host(self.daemon, sys.executable, "-c", LOG_IN_FROM_AFAR)
        self.assertEqual(admitted, "False\nTrue\n")
        self.assertIn("only for processes of this host", self.log.read_text())


class Tls(AccessTest):
    def certify(self, name, *flags):
        self.execute("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "group:P-256",
                     "-noenc", "-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1",
                     "-out", f"{name}.crt", "-keyout", f"{name}.key", *flags)

    def setUp(self):
        super().setUp()
        self.certify("ca")
        self.certify("server", "-CA", "ca.crt", "-CAkey", "ca.key")
        self.write('[broker]\namqps = 0\namqps_cert = "server.crt"\namqps_key = "server.key"')

    def secure(self, certificate=None):
        context = ssl.create_default_context(cafile=self.scratch / "ca.crt")
        if certificate:
            context.load_cert_chain(self.scratch / f"{certificate}.crt",
                                    self.scratch / f"{certificate}.key")
        return self.connect(scheme="amqps", ssl_options=pika.SSLOptions(context, "127.0.0.1"))

    def test_messages_cross_between_the_two_ports(self):
        self.serve("--config", "warren.toml", "--amqp", "0")
        secure, plain, body = self.secure().channel(), self.channel(), os.urandom(1 << 20)
        secure.queue_declare("q")
        for sender, receiver in (secure, plain), (plain, secure):
            sender.basic_publish("", "q", body)
            self.assertEqual(self.next_message(receiver, "q")[2], body)
        with self.assertRaises(AMQPConnectionError):
            self.connect(scheme="amqps")

    def test_clients_can_be_made_to_show_a_certificate(self):
        self.certify("known", "-CA", "ca.crt", "-CAkey", "ca.key")
        self.certify("unknown")
        self.serve("--config", "warren.toml", "--amqps-client-ca", "ca.crt")
        self.assertTrue(self.secure("known").is_open)
        for certificate in None, "unknown":
            with self.assertRaises((AMQPConnectionError, OSError)):
                self.secure(certificate)

    def test_a_file_that_will_not_do_is_named_with_its_flag(self):
        self.execute("openssl", "pkey", "-in", "server.key", "-aes256", "-passout", "pass:word",
                     "-out", "locked.key")
        self.assertIn("needs a certificate", self.refusal("--amqps", "0"))
        for flag, file, cause in [("--amqps-cert", "absent", "No such file"),
                                  ("--amqps-cert", "server.key", "PEM"),
                                  ("--amqps-key", "ca.key", "mismatch"),
                                  ("--amqps-key", "locked.key", "not encrypted"),
                                  ("--amqps-client-ca", "ca.key", "no certificate")]:
            error = self.refusal("--config", "warren.toml", flag, file)
            for word in flag, f'"{file}"', cause:
                self.assertIn(word, error)
