"""Passes connections on to a test's own server, service or engine. Subclasses break them."""

import socket
import threading
from contextlib import suppress

CHUNK = 1 << 16


def new_socket(address):
    """An address is the path of a Unix socket, or a host and port."""
    return socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET)


class Forwarder:
    def __init__(self, listener, target):
        self.listener, self.target = listener, target

    def requests(self, client, server, deaf):
        """Copies from the client to the server. Once `deaf` is set, no answer gets back."""
        raise NotImplementedError

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def _accept(self):
        with suppress(OSError):
            while client := self.listener.accept()[0]:
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with client, new_socket(self.target) as server, suppress(OSError):
            server.connect(self.target)
            for end in (client, server):
                if end.family == socket.AF_INET:
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            deaf = threading.Event()
            answers = threading.Thread(target=_answers, args=[server, client, deaf], daemon=True)
            answers.start()
            with suppress(OSError):
                self.requests(client, server, deaf)
            with suppress(OSError):
                server.shutdown(socket.SHUT_WR)
            answers.join()


def _answers(server, client, deaf):
    with suppress(OSError):
        while (data := server.recv(CHUNK)) and not deaf.is_set():
            client.sendall(data)
    with suppress(OSError):
        client.shutdown(socket.SHUT_RDWR)
