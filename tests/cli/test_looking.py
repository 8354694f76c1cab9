"""The verbs that look at messages and routes, and change neither."""

from harness import BrokerTest


class Graph(BrokerTest):
    def setUp(self):
        super().setUp()
        self.warren("bind", "sites", "shops", "*.com", "--type", "topic")
        self.warren("bind", "sites", "shops", "www.#")
        self.warren("bind", "news", '<b>"\\N&\n', "--type", "fanout")
        self.warren("queue", "declare", "alone")

    def test_dot(self):
        self.assertEqual(self.warren("graph").stdout.decode().splitlines(), [
            'digraph warren {',
            '  rankdir=LR;',
            r'  x0 [shape=hexagon, label="news\nfanout"];',
            r'  x1 [shape=hexagon, label="sites\ntopic"];',
            r'  q0 [shape=box, style=rounded, label="&#34;<b>\\&#34;\\\\N&#38;\\n&#34;"];',
            '  x0 -> q0;',
            '  q1 [shape=box, style=rounded, label="shops"];',
            r'  x1 -> q1 [label="*.com\nwww.#"];',
            '  q2 [shape=box, style=rounded, label="alone"];',
            '}'])

    def test_mermaid_of_one_exchange(self):
        self.assertEqual(self.warren("graph", "sites", "--format", "mermaid").stdout.decode(),
                         'flowchart LR\n  x0{{"sites<br>topic"}}\n  q0("shops")\n'
                         '  x0 -->|"#42;.com<br>www.#35;"| q0\n')
        self.assertIn(b'q0("#34;#60;b#62;#92;#34;#92;#92;N#38;#92;n#34;")',
                      self.warren("graph", "news", "--format", "mermaid").stdout)
        self.refused(1, ["nope"], "graph", "nope")

    def test_an_edge_names_only_its_first_keys(self):
        for key in "abcdefghi":
            self.warren("bind", "sites", "shops", key)
        self.assertIn(rb'\nf\ng\nand 3 more"', self.warren("graph").stdout)
