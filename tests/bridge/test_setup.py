"""Flags and files, passwords and certificates, and peers that are no broker."""

import random
import socket
from pathlib import Path

from harness import DEADLINE
from hosts import BridgeTest, Host

SECRET = "s3cr:t/@%?"
ESCAPED = "s3cr%3At%2F%40%25%3F"
# Nothing connects to this: each use of it is refused first.
URL = "amqp://127.0.0.1:1"


class Mistakes(BridgeTest):
    def test_flags_that_do_not_go_together(self):
        for words, flags in [
                ("--to URL", "--queue q"),
                ("either --queue or --exchange", f"--to {URL}"),
                ("either --queue or --exchange", f"--queue q --exchange x --to {URL}"),
                ("would loop", f"--queue q --to {URL} --from {URL}"),
                ("go with --to", f"--queue q --from {URL} --to-key k"),
                ("go with --from", f"--queue q --to {URL} --from-queue k"),
                ("--key goes", f"--queue q --from {URL} --key k"),
                ("takes from a queue", f"--queue q --to {URL} a.b"),
                ("needs a user", f"--queue q --to {URL} --password-file f"),
                ("no password", "--queue q --to amqp://ann@127.0.0.1:1"),
                ("one password", "--queue q --to amqp://ann:x@127.0.0.1:1 --password-env P"),
                ("amqps://", f"--queue q --to {URL} --tls-ca f"),
                ("65535", f"--queue q --to {URL} --window 65536"),
                ("--name", f"--queue {'q' * 101} --to {URL}"),
                ("No such file", "--queue q --to amqps://127.0.0.1:1 --tls-ca absent"),
                ("No such file", "--queue q --to amqp://ann@127.0.0.1:1 --password-file absent"),
                ("no password", "--queue q --to amqp://ann@127.0.0.1:1 --password-file /dev/zero"),
                ("not set", "--queue q --to amqp://ann@127.0.0.1:1 --password-env ABSENT")]:
            with self.subTest(flags):
                self.refused(2, [words], "bridge", *flags.split())

    def test_a_bad_url_is_never_quoted(self):
        for url in ["http://ann:s3cr@h", "amqp://ann:s3cr", "amqp://ann:s3cr%zz@h", "ann:s3cr@h",
                    "amqp://ann:s3cr@", "amqp://ann:s3cr@h:0", "amqp://ann:s3cr@h:65536",
                    "amqp://ann:s3cr@[::1", "amqp://h?password=s3cr", "amqp://ann:s3cr%00@h"]:
            config = self.write(f'[bridges.b]\nqueue = "q"\nto = "{url}"')
            for command in (["warren", "bridge", "--queue", "q", "--to", url],
                            ["warrend", "--config", config]):
                error = self.execute(*command, code=2).stderr.decode()
                self.assertIn("the URL", error)
                self.assertNotIn("s3cr", error)

    def test_a_files_mistakes_name_lines_and_keys(self):
        config = self.write(f'[bridges.a]\nqueue = "q"\nto_kye = "k"\n'
                            f'[bridges.b]\nqueue = "q"\nfrom = "{URL}"\nto_key = "k"')
        self.assertRegex(self.execute("warrend", "--config", config, code=2).stderr.decode(),
                         r"(?s):3: .*to_key.*:4: b: `to_exchange` and `to_key` go with `to`")

    def test_a_second_of_one_name_and_keys_that_the_exchange_cannot_take(self):
        self.launch()
        url = self.proxy().url
        self.addCleanup(self.stop, self.start("bridge", "--queue", "q", "--to", url))
        self.until(lambda: b'state="down"' in self.warren("metrics").stdout)
        self.refused(1, ["running already", "--name"], "bridge", "--queue", "q", "--to", url)
        self.refused(2, ["name each key"], "bridge", "--exchange", "d", "--type", "direct",
                     "--to", url)
        self.refused(2, ["ignores keys"], "bridge", "--exchange", "f", "--type", "fanout", "k",
                     "--to", url)


class Access(BridgeTest):
    def test_passwords_come_from_three_places_and_show_in_none(self):
        self.warren("user", "add", "ann", "--config", "users.toml", data=SECRET.encode())
        far = Host(self, "far", '[broker]\namqp_vhost = "a/b"\n'
                   + (self.scratch / "users.toml").read_text())
        far.warren("queue", "declare", "inbox")
        at = f"@127.0.0.1:{far.link.port}/a%2Fb"
        self.write("\ufeffs3cr-wrong\r\n\r\n", "password")
        self.env["PASSWORD"] = SECRET
        self.launch("--http", "0", "--config", self.write(
            f'[bridges.file]\nqueue = "file"\nto = "amqp://ann{at}"\nto_key = "inbox"\n'
            'password_file = "password"'))
        ways = {"url": [f"--to=amqp://ann:{ESCAPED}{at}"],
                "raw": ["--to", f"amqp://ann:s3cr/?@{at}"],
                "env": ["--to", f"amqp://ann{at}", "--password-env", "PASSWORD"]}
        bridges = [self.start("bridge", "--queue", name, "--to-key", "inbox", *flags)
                   for name, flags in ways.items()]
        self.until(lambda: "ACCESS_REFUSED" in self.log.read_text())
        self.assertIn("ACCESS_REFUSED", self.request("/state.json").text)
        self.write(f"\ufeff{SECRET}\r\n\r\n", "password")
        for name in "url", "env", "file":
            self.warren("publish", name, name)
            self.assertEqual(far.take("inbox", 1), [name])
        self.until(lambda: self.request("/metrics").text.count("\nwarren_bridge_up") == 4)

        shown = [self.request(path).text for path in ("/state.json", "/metrics")]
        shown += [self.warren(*verb.split()).stdout.decode() for verb in
                  ("client list", "export", "top --once --interval 10ms --view bridges")]
        shown += [Path(f"/proc/{bridge.pid}/cmdline").read_text() for bridge in bridges]
        shown += [card.read_text("latin-1") for card in self.dir.glob("bridges/*")]
        shown += [self.log.read_text(), far.log.read_text(), far.warren("client", "list")]
        for bridge in bridges:
            bridge.terminate()
            shown.append(self.finish(bridge).stderr.decode())
        self.assertNotIn("s3cr", "".join(shown))

    def test_the_certificate_and_its_names_are_checked(self):
        for name, names, *signer in [("ca", "DNS:ca"), ("other", "DNS:other"),
                                     ("far", "DNS:localhost", "-CA", "ca.crt", "-CAkey", "ca.key")]:
            self.execute("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "group:P-256",
                         "-noenc", "-subj", f"/CN={name}", "-addext", f"subjectAltName={names}",
                         "-out", f"{name}.crt", "-keyout", f"{name}.key", *signer)
        far = Host(self, "far", '[broker]\namqps = 0\namqps_cert = "far.crt"\n'
                   'amqps_key = "far.key"\namqps_client_ca = "ca.crt"')
        near = Host(self, "near")
        far.warren("queue", "declare", "q")
        near.publish(["x"], "q")
        plain, secure = far.ports
        own = "--tls-cert far.crt --tls-key far.key"
        for reason, flags in [
                ("not trusted", f"amqps://localhost:{secure} {own}"),
                ("not trusted", f"amqps://localhost:{secure} {own} --tls-ca other.crt"),
                ("IP address mismatch", f"amqps://127.0.0.1:{secure} {own} --tls-ca ca.crt"),
                ("connection ended", f"amqps://localhost:{secure} --tls-ca ca.crt"),
                ("TLS failed", f"amqps://localhost:{plain}"),
                ("whether with TLS", f"amqp://localhost:{secure}")]:
            bridge = near.spawn("bridge", "--queue", "q", "--to", *flags.split())
            self.assertIn(reason, self.read_line(bridge.stderr).decode())
            self.stop(bridge)
        impostor = Host(self, "impostor",
                        '[broker]\namqps = 0\namqps_cert = "other.crt"\namqps_key = "other.key"')
        near.bridge("--queue", "p", "--to", f"amqps://localhost:{impostor.ports[1]}",
                    "--tls-ca", "other.crt")
        near.expect_log("hostname mismatch")
        self.assertEqual(far.drain("q"), [])
        near.bridge("--queue", "q", "--to", f"amqps://localhost:{secure}", "--tls-ca", "ca.crt",
                    *own.split())
        self.assertEqual(far.take("q", 1), ["x"])

    def test_a_peer_that_talks_nonsense_costs_only_its_connection(self):
        chance = random.Random(7)
        near = Host(self, "near")
        near.publish(["x"], "q")
        with socket.create_server(("127.0.0.1", 0)) as server:
            server.settimeout(DEADLINE)
            url = f"amqp://127.0.0.1:{server.getsockname()[1]}"
            for index in range(4):
                near.bridge("--queue", "q", "--to" if index % 2 else "--from", url,
                            "--name", str(index))
            # Methods of the connection, and confirms and deliveries before the channel is open.
            methods = ["0000 000a000a", "0000 000a001e", "0000 000a0029", "0000 000a003d",
                       "0001 003c0050", "0001 003c003c", "0001 003c0032", "0001 0014000b"]
            for _ in range(24):
                with server.accept()[0] as peer:
                    peer.recv(8)
                    method = bytes.fromhex(chance.choice(methods))
                    payload = method[2:] + bytes(chance.choice([0, 1, 4, 5, 8, 9, 12]))
                    peer.sendall(b"\1" + method[:2] + len(payload).to_bytes(4, "big") + payload
                                 + b"\xce" + chance.randbytes(chance.choice([0, 20])))
        self.assertEqual(near.drain("q"), ["x"])
