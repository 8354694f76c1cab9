"""`warren user`, and the users in a configuration file."""

import base64
import hashlib
import json
import os
import re
import signal
import stat
import termios

from rig import AmqpTest
from stage import GROUP, OWNER

HASH = re.compile(r"\$scrypt\$ln=(\d+),r=(\d+),p=(\d+)\$([\w+/]+)\$([\w+/]+)")
SOME_HASH = f"$scrypt$ln=15,r=8,p=3${'A' * 24}${'A' * 48}"


class Users(AmqpTest):
    def setUp(self):
        super().setUp()
        self.file = self.scratch / "warren.toml"
        self.env["WARREN_CONFIG"] = str(self.file)

    def assert_passwords(self, *passwords):
        hashes = HASH.findall(self.file.read_text())
        self.assertEqual(len(hashes), len(passwords))
        for (ln, r, p, salt, key), password in zip(hashes, passwords):
            self.assertEqual(base64.b64decode(key), hashlib.scrypt(
                password.encode(), salt=base64.b64decode(salt), n=1 << int(ln), r=int(r), p=int(p),
                dklen=36, maxmem=1 << 26))
        self.assertEqual(len(set(hashes)), len(hashes))

    def test_a_new_file_is_private_and_has_salted_hashes_of_first_lines(self):
        self.warren("user", "add", "ann", data=b" p\xc3\xa4ss ")
        self.warren("user", "add", 'b.c "d" é', data=b"\xef\xbb\xbf p\xc3\xa4ss \r\nmore\n")
        self.assert_passwords(" päss ", " päss ")
        self.assertEqual(stat.S_IMODE(self.file.stat().st_mode), 0o600)
        self.assertEqual(json.loads(self.warren("user", "list", "--json").stdout),
                         [{"name": "ann"}, {"name": 'b.c "d" é'}])

    def test_the_rest_of_the_file_stays_as_it_was_written(self):
        head, tail = "\ufeff# mine\r\n[broker]  # é\r\nhttp=0\r\n\r\n", "# next\r\n[queues.q]"
        self.write(f"{head}[users.ann]\r\npassword_hash = '{SOME_HASH}' # old\r\n{tail}")
        self.add_user("ann", "one")
        self.add_user("bob", "two")
        self.assert_passwords("one", "two")
        bob = '\r\n\r\n[users.bob]\r\npassword_hash = "H"\r\n'
        self.assertEqual(HASH.sub("H", self.file.read_bytes().decode()),
                         f"{head}[users.ann]\r\npassword_hash = 'H' # old\r\n{tail}{bob}")
        self.warren("user", "remove", "ann")
        self.assertEqual(HASH.sub("H", self.file.read_bytes().decode()), head + tail + bob)

    def test_a_file_keeps_its_owner_group_and_link_but_not_its_other_readers(self):
        real = self.write("", "etc/real.toml")
        owner = (OWNER, GROUP) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
        os.chown(real, *owner)
        os.chmod(real, 0o644)
        self.file.symlink_to(real)
        self.assertIn(b"only its owner and group", self.add_user("ann", "one").stderr)
        status = os.stat(real)
        self.assertEqual((status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)),
                         (*owner, 0o640))
        self.assertTrue(self.file.is_symlink())
        self.assertEqual(os.listdir(self.scratch / "etc"), ["real.toml"])

    def test_commands_at_once_lose_no_user(self):
        self.shell("for name in a b c d; do echo x | warren user add $name & done; wait")
        self.assertEqual(sorted(self.warren("user", "list").stdout.split()), b"a b c d".split())

    def test_a_terminal_asks_twice_and_shows_nothing(self):
        for again, code in (None, -signal.SIGINT), ("other\n", 2), ("secret\n", 0):
            self.assertFalse(self.file.exists())
            terminal = self.on_terminal("user", "add", "ann")
            terminal.expect("Password: ")
            terminal.type("secret\n")
            terminal.expect("Again: ")
            if code < 0:
                terminal.process.send_signal(-code)
            else:
                terminal.type(again)
            self.assertNotIn("secret", terminal.finish(code))
            self.assertTrue(termios.tcgetattr(terminal.fd)[3] & termios.ECHO)
        self.assert_passwords("secret")

    def test_mistakes_change_nothing(self):
        for text, code, words, command, data in [
            ("", 2, "1 to 1024 bytes", "add ann", b"\n"),
            ("", 2, "1 to 1024 bytes", "add ann", b"x" * 1025),
            ("", 2, "without NUL", "add ann", b"a\0b"),
            ("", 2, "one argument too many", "add ann secret", b""),
            ("", 2, "built in", "add guest", b"x"),
            ("", 2, "printable", "add a\x1bb", b"x"),
            ("", 1, 'no user "ann"', "remove ann", b""),
            ("[broker", 2, "warren.toml:1", "add ann", b"x"),
            ("users = {}", 2, "under a heading", "add ann", b"x"),
            ("[users.ann]\npassword = 'plain'", 2, "only a password_hash", "list", b""),
            ("[users.ann]\npassword_hash = 'plain'", 2, "not a hash", "list", b""),
            (f"[users.ann]\npassword_hash = '{SOME_HASH}A'", 2, "not a hash", "list", b""),
            (f"[users.guest]\npassword_hash = '{SOME_HASH}'", 2, "built in", "list", b""),
        ]:
            with self.subTest(words):
                self.write(text)
                result = self.warren("user", *command.split(" "), code=code, data=data)
                self.assertIn(words, result.stderr.decode())
                self.assertNotIn(b"plain", result.stderr)
                self.assertEqual(self.file.read_text(), text)
        del self.env["WARREN_CONFIG"]
        self.refused(2, ["--config"], "user", "list")
