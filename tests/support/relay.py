"""A network between a browser and the server, which a test can break."""

import socket
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Thread
from urllib.parse import urlsplit


class Relay(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, server_url):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.target = ("127.0.0.1", urlsplit(server_url).port)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.lost = ()

    @contextmanager
    def losing(self, *kinds):
        """A connection breaks when one of these passes: "requests", "pictures" or "replies"."""
        self.lost = kinds
        try:
            yield
        finally:
            self.lost = ()


class _Connection(BaseRequestHandler):
    def handle(self):
        with socket.create_connection(self.server.target) as upstream:
            replying = Thread(target=self.forward, args=(upstream, self.request, "replies"))
            replying.start()
            self.forward(self.request, upstream, "requests")
            replying.join()

    def forward(self, source, target, direction):
        with suppress(OSError):
            while data := source.recv(2**16):
                is_picture = data.startswith(b"GET /tiles/")
                if direction in self.server.lost or (is_picture and "pictures" in self.server.lost):
                    break
                target.sendall(data)
        for end in (source, target):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


@contextmanager
def relayed(server_url):
    with Relay(server_url) as relay:
        Thread(target=relay.serve_forever).start()
        try:
            yield relay
        finally:
            relay.shutdown()
