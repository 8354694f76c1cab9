"""The web page, in a browser."""

from browser import Browser
from harness import DEVNULL
from stage import ODD_NAMES, DaemonTest, needs

QUEUE_NAMES = "#queues td:first-child"


@needs("chromium")
class Page(DaemonTest):
    def setUp(self):
        super().setUp()
        self.daemon = self.launch("--http", "0")

    def shows(self, selector, expected):
        try:
            self.until(lambda: self.page.each(selector) == expected)
        except AssertionError:
            self.assertEqual(self.page.each(selector), expected)

    def assert_self_contained(self):
        self.assertEqual(self.page.seen("Runtime.exceptionThrown"), [])
        self.assertEqual(self.page.seen("Log.entryAdded"), [])
        for sent in self.page.seen("Network.requestWillBeSent"):
            self.assertTrue(sent["request"]["url"].startswith((self.url, "data:")), sent)

    def test_it_follows_the_broker_and_names_a_stuck_consumer(self):
        self.page = Browser(self, self.url)
        self.shows("#status", ["live"])
        self.shell("warren bind logs alerts '*.error' --type topic;"
                   "seq 1200 | warren publish jobs --lines")
        worker = self.start("consume", "jobs", "--name", "resizer", "--", "sleep", "600",
                            stdout=DEVNULL, stderr=DEVNULL)
        self.shows("#totals .ready, #totals .held", ["1,199", "1"])
        self.shows("#topology .name", ["logs", "alerts", "jobs", "resizer"])
        self.shows("#queues .badge", [f"held up by resizer, pid {worker.pid}"])
        self.assertIn("*.error", self.page.each("#topology .keys title"))
        self.assertEqual(len(self.page.each("#topology .edge")), 2)
        [rise] = self.page.each("#depth .ready .trace", "e.getBBox().height")
        self.assertGreater(rise, 50)
        self.assert_self_contained()

        self.stop(self.daemon)
        self.shows("main.stale #totals .ready", ["1,199"])
        self.launch("--http", str(self.port))
        self.shows("#status", ["live"])

    def test_it_sorts_filters_and_shows_a_part_of_many(self):
        self.warren("apply", self.write("".join(f"[queues.q{n:03}]\n" for n in range(300))))
        self.shell("warren publish q250 x; warren bind x q299 --type fanout")
        self.page = Browser(self, self.url)
        self.shows(QUEUE_NAMES, ["q250"] + [f"q{n:03}" for n in range(49)])
        self.page.click("[data-sort=name]")
        self.shows(QUEUE_NAMES, [f"q{n:03}" for n in range(50)])
        self.page.click("#exchanges button")
        self.shows(QUEUE_NAMES, ["q299"])
        self.shows("#topology .name", ["x", "q299"])
        self.page.click("#focus button")
        self.page.click("#filter")
        self.page.call("Input.insertText", text="Q12")
        self.shows(QUEUE_NAMES, [f"q12{n}" for n in range(10)])
        self.assert_self_contained()

    def test_it_draws_chains_of_exchanges_and_alternates(self):
        self.shell("""warren exchange declare in --type topic --alternate strays
                      warren bind files print --type headers --header format=pdf
                      warren bind in --to-exchange files 'file.#'
                      warren bind strays lost --type fanout; warren queue declare apart""")
        self.page = Browser(self, self.url)
        self.shows("#topology .edge title", ["file.#", "alternate"])
        self.assertIn("format=pdf", self.page.each("#topology .keys title"))
        self.assertIn("alternate strays", self.page.each("#exchanges td"))
        self.page.click("#exchanges [data-key=in]")
        self.shows(QUEUE_NAMES, ["lost", "print"])
        self.assert_self_contained()

    def test_names_stay_text(self):
        for name in *ODD_NAMES, b"\xff":
            self.warren("bind", name, name, name, "--type", "direct")
        self.page = Browser(self, self.url)
        self.shows("#status", ["live"])
        names = self.page.each(QUEUE_NAMES)
        self.assertEqual(len(set(names)), len(ODD_NAMES) + 1)
        for name in ODD_NAMES[0], "</script><img src=x onerror=alert(1)>", '"\\xff"', "__proto__":
            self.assertIn(name, names)
        self.assertEqual(self.page.each("img"), [])
        self.assert_self_contained()
