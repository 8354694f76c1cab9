"""`warren top`, on a terminal and in a pipe."""

import re
import shutil
import signal
import termios

from harness import BrokerTest

CONTROL = re.compile(r"\x1b(\[[0-9;?]*[A-Za-z]|[()].|[=>])|[\x00\x0e\x0f]")
CLEAR = b"\x1b[H\x1b[J"
DOWN, RIGHT = "\x1bOB", "\x1bOC"


class Live(BrokerTest):
    def top(self, *flags):
        self.terminal = self.on_terminal("top", "--interval", "50ms", *flags)
        self.terminal.expect("q quit")

    def screen(self):
        """The words of a whole frame, which Ctrl-L asks for."""
        terminal = self.terminal
        terminal.output = b""
        terminal.type("\f")
        while not re.search(b"q quit|clears it", terminal.output.partition(CLEAR)[2]):
            self.assertTrue(terminal.read(), terminal.output)
        frame = terminal.output.partition(CLEAR)[2].decode(errors="replace")
        return " ".join(CONTROL.sub(" ", frame).split())

    def sees(self, pattern, keys=""):
        self.terminal.type(keys)
        self.until(lambda: re.search(pattern, self.screen()))

    def test_a_stuck_consumer_rises_to_the_top_and_is_named(self):
        self.fill("backlog", *[b"x"] * 1500)
        self.fill("jobs", b"a", b"b")
        worker = self.holder("jobs", "resize")
        self.top()
        self.sees(rf"STATE jobs 1 1 .* stuck \ds backlog 1.5k 0 .* no consumer .*"
                  rf"jobs : 1 client .* resize {worker.pid} 1 1 0 stuck \ds")
        self.sees("backlog : 0 clients", DOWN)
        worker.send_signal(signal.SIGSTOP)
        self.sees(rf"\[clients 1\].* resize {worker.pid} 1 1 0 stopped .* jobs {worker.pid}", "3")
        self.daemon.terminate()
        self.sees("NO DAEMON .* STATE jobs 1 1 .* stopped", "\t")

    def test_sorting_and_filtering(self):
        for name, count in (("a", 2), ("b注文", 3), ("c\x1b[2J", 1)):
            self.fill(name, *[b"x"] * count)
        self.top("--sort", "name")
        self.sees(r'by name .* a 2 .* b注文 3 .* "c\\x1b\[2J" 1')
        self.sees('by ready .*STATE b注文 3 .* a 2 .* "c', RIGHT)
        self.sees('by ready, reversed .*STATE "c.* a 2 .* b注文 3', "r")
        self.sees('1 with "B注" .*STATE b注文 3 [^a"]* ── ', "/B注文\x7f\n")
        self.sees('reversed NAME .*STATE "c', "\x1b")

    def test_traffic_draws_a_sparkline(self):
        self.warren("exchange", "declare", "news", "--type", "fanout")
        self.top("--view", "exchanges")
        self.until(lambda: self.warren("publish", "--exchange", "news", "x")
                   and re.search("news fanout 0 [1-9].*▇", self.screen()))

    def test_it_outlives_its_broker(self):
        self.top()
        self.daemon.terminate()
        self.daemon.wait()
        shutil.rmtree(self.dir)
        self.sees("there is no broker")

    def test_any_size_of_terminal_will_do(self):
        self.fill("jobs", b"a")
        self.top()
        for size in ((1, 1), (3, 20), (14, 79), (200, 500), (24, 80)):
            self.terminal.resize(*size)
            self.terminal.process.send_signal(signal.SIGWINCH)
            self.terminal.output = b""
            self.terminal.type("G\t\t\t\f")
            self.terminal.expect("\x1b[J")
        self.sees("jobs 1 0")

    def test_leaving_gives_the_terminal_back(self):
        for leave in (lambda: self.terminal.type("q"),
                      lambda: self.terminal.process.send_signal(signal.SIGINT)):
            self.top()
            self.assertFalse(termios.tcgetattr(self.terminal.fd)[3] & termios.ECHO)
            leave()
            self.terminal.finish()
            self.assertTrue(termios.tcgetattr(self.terminal.fd)[3] & termios.ECHO)

    def test_an_unknown_terminal_is_named(self):
        self.env["TERM"] = "nonesuch"
        self.env["LSAN_OPTIONS"] = "detect_leaks=0"  # ncurses leaks a block when it refuses.
        self.assertIn('"nonesuch" is unknown', self.on_terminal("top").finish(1))


class Once(BrokerTest):
    def test_a_pipe_gets_one_plain_table_with_whole_names(self):
        self.fill("n" * 255, b"a")
        self.fill("other", b"a")
        text = self.warren("top", "--interval", "10ms", "--filter", "NN").stdout.decode()
        self.assertRegex(text, r"\Adaemon up .*\nNAME +READY .*\nn{255} +1 .* no consumer\n\Z")
