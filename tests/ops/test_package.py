"""The .deb and the tarball, unpacked outside the checkout. Nothing is installed on the host."""

import configparser
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import DEVNULL
from stage import (GROUP, MEMBER, OWNER, SOURCE, STRANGER, DaemonTest, as_user, needs,
                   needs_namespaces)


@needs("cpack", "dpkg-deb", "dpkg-shlibdeps", "file")
class Packages(DaemonTest):
    @classmethod
    def setUpClass(cls):
        work = tempfile.TemporaryDirectory(prefix="warren-package.")
        cls.addClassCleanup(work.cleanup)
        cls.work = Path(work.name)
        cls.work.chmod(0o755)
        subprocess.run(["cpack", "-B", cls.work], cwd=os.environ["WARREN_BUILD"], check=True)
        [cls.deb] = cls.work.glob("*.deb")
        cls.root = cls.work / "root"
        subprocess.run(["dpkg-deb", "--raw-extract", cls.deb, cls.root], check=True)

    def setUp(self):
        super().setUp()
        self.scratch.chmod(0o755)
        self.env = {"PATH": f"{self.root}/usr/bin:/usr/bin:/bin:/usr/sbin:/sbin"}

    def test_the_deb_has_each_part_in_its_place(self):
        for path in ["etc/warren/warren.toml", "usr/lib/systemd/system/warren.service",
                     "usr/share/man/man1/warren.1.gz", "usr/share/man/man1/warrend.1.gz",
                     "usr/share/bash-completion/completions/warren",
                     "usr/share/zsh/vendor-completions/_warren", "usr/include/warren/warren.hpp",
                     "usr/share/doc/warren/copyright", "usr/share/doc/warren/install.md"]:
            self.assertGreater((self.root / path).stat().st_size, 0, path)
        for library in "libtomlplusplus", "libssl3":
            self.assertIn(library, (self.root / "DEBIAN/control").read_text())
        self.assertEqual((self.root / "DEBIAN/conffiles").read_text(), "/etc/warren/warren.toml\n")

    def test_the_tarball_runs_from_anywhere(self):
        self.execute("tar", "--strip-components=1", "-xf", *self.work.glob("*.tar.gz"))
        self.assertRegex(self.execute("bin/warrend", "--version").stdout, rb"^warrend \d")
        self.assertTrue((self.scratch / "share/warren/warren.toml").exists())

    def test_installing_makes_the_user_once(self):
        for known, version, expected in [(False, "", ["groupadd", "useradd", "warren", "640"]),
                                         (True, "0.1", [])]:
            script = f"""getent() {{ {str(known).lower()}; }}; systemctl() {{ :; }}
                groupadd() {{ echo groupadd; }}; useradd() {{ echo useradd; }}
                chgrp() {{ echo $1; }}; chmod() {{ echo $1; }}
                source {self.root}/DEBIAN/postinst configure {version}"""
            self.assertEqual(self.shell(script).stdout.decode().split(), expected)

    @needs("systemd-analyze")
    def test_systemd_accepts_the_units(self):
        shutil.copy("/bin/true", self.root / "usr/bin/kill")
        result = self.execute("systemd-analyze", "verify", f"--root={self.root}", "--man=no",
                              "--recursive-errors=no", "warren.service", "run-warren.mount")
        self.assertEqual(result.stderr, b"")

    def test_the_six_patterns_run_for_a_user_who_is_not_root(self):
        shutil.copy(SOURCE / "scripts/tour", self.scratch)
        shutil.copy(Path(os.environ["WARREN_BIN"]) / "warren-roundtrip", self.scratch)
        self.env["PATH"] += f":{self.scratch}"
        shown = self.execute(*(as_user(STRANGER) if os.geteuid() == 0 else []), "./tour").stdout
        for line in [b"    Hello, world", b"worker B got: 2, 4, 6, 8, 10", b"B got: deployed",
                     b"pager got: disk full", b"com got: example.com is up", b"    hello Ada"]:
            self.assertIn(line, shown)

    def start_service(self):
        """Does for the unit what systemd would, on a host whose /run, /var/lib and /dev/shm are
        this test's own. Returns the start of a command that runs on that host."""
        unit = configparser.ConfigParser(interpolation=None)
        unit.read(self.root / "usr/lib/systemd/system/warren.service")
        service = unit["Service"]
        self.write(f"{service['Group']}:x:{GROUP}:\n", "group")
        host = self.spawn("unshare", "--mount", "sh", "-ec", f"""
            mount --bind group /etc/group
            for path in /run /var/lib /dev/shm; do mount -t tmpfs -o mode=755 none $path; done
            mkdir -p {self.scratch}; mount --no-canonicalize --bind . {self.scratch}
            chmod 1777 /dev/shm
            install -d -o {OWNER} -g {GROUP} -m {service['RuntimeDirectoryMode']} \\
                /run/{service['RuntimeDirectory']}
            install -d -o {OWNER} -g {GROUP} -m {service['StateDirectoryMode']} \\
                /var/lib/{service['StateDirectory']}
            echo; exec sleep infinity""")
        self.read_line(host.stdout)
        enter = ["nsenter", f"--target={host.pid}", "--mount"]
        program, *flags = service["ExecStart"].replace("/etc/", f"{self.root}/etc/").split()
        self.assertEqual(program, "warrend")
        self.restart = lambda: self.launch(*flags, under=enter + as_user(OWNER, GROUP))
        self.daemon = self.restart()
        return enter

    @needs_namespaces
    def test_its_group_finds_the_service_with_no_setting(self):
        host = self.start_service()
        member = host + as_user(MEMBER, GROUP)
        self.execute(*member, "warren", "publish", "q", "kept")
        self.stop(self.daemon)
        self.restart()
        self.assertEqual(self.execute(*member, "warren", "consume", "q", "--count", "1").stdout,
                         b"kept\n")
        stranger = [*host, *as_user(STRANGER), "warren", "status", "--timeout", "0"]
        self.assertIn(b"/dev/shm/warren-%d" % STRANGER, self.execute(*stranger, code=3).stderr)
        self.assertIn(b"denied", self.execute(*stranger, "--dir", "/run/warren", code=1).stderr)

    @needs_namespaces
    def test_containers_share_only_the_directory(self):
        host = self.start_service()
        container = [*host, "unshare", "--mount", "--pid", "--net", "--ipc", "--uts", "--fork",
                     "--mount-proc", "sh", "-ec", """
                     cd /run/warren
                     for path in /run /var/lib /dev/shm; do mount -t tmpfs none $path; done
                     mkdir /run/warren; mount --no-canonicalize --bind . /run/warren; cd /
                     exec "$@" """, "sh"]

        def clients():
            listed = self.execute(*host, "warren", "client", "list", "--json").stdout
            return {client["name"]: client for client in json.loads(listed)}

        self.execute(*container, *as_user(STRANGER, GROUP), "warren", "publish", "jobs", "job")
        worker = [*container, *as_user(MEMBER, GROUP), "warren", "consume", "jobs", "--count", "1"]
        self.spawn(*worker, "--name", "first", "--", "sleep", "600", stdout=DEVNULL)
        self.until(lambda: clients().get("first", {}).get("held") == 1)
        second = self.spawn(*worker, "--name", "second")
        self.until(lambda: "second" in clients())
        self.stop(self.daemon)
        self.restart()
        # Each is process 1 of its container, and the listing has the host's number for it.
        os.kill(clients()["first"]["pid"], 9)
        self.assertEqual(self.finish(second).stdout, b"job\n")
