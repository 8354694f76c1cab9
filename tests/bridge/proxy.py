"""A link between two ports of 127.0.0.1 that a test can break."""

import contextlib
import socket
import threading


class Proxy:
    def __init__(self, target=None):
        self.target = target
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.url = f"amqp://127.0.0.1:{self.port}"
        self._sockets = []
        self._silenced = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        """Ends the connections that are open."""
        for end in list(self._sockets):
            self._end(end)

    def silence(self):
        """From now on those connections lose all that is sent, and neither end is told."""
        self._silenced.update(self._sockets)

    def close(self):
        for end in self._listener, *self._sockets:
            self._end(end)
            end.close()

    @staticmethod
    def _end(end):
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, far = self._listener.accept()[0], socket.socket()
                if self.target is None or far.connect_ex(("127.0.0.1", self.target)) != 0:
                    near.close()
                    far.close()
                    continue
                self._sockets += near, far
                for ends in (near, far), (far, near):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if source not in self._silenced:
                    sink.sendall(data)
        if source not in self._silenced:
            self._end(source)
            self._end(sink)
