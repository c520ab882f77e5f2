"""Stands before a test's own engine or service, and drops connections on demand."""

import re
import socket
import threading
from contextlib import suppress


def _socket(address):
    return socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET)


class Proxy:
    """An address is the path of a Unix socket, or a host and port."""

    def __init__(self, address, target):
        self.target, self.listener = target, _socket(address)
        self.listener.bind(address)
        self.listener.listen()
        self.mend()

    def drop(self, pattern="", times=float("inf")):
        """Hangs up on so many requests that match."""
        self.pattern, self.left = re.compile(pattern.encode()), times

    def mend(self):
        self.drop(times=0)

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, far = self.listener.accept()[0], _socket(self.target)
                far.connect(self.target)
                threading.Thread(target=self._carry, args=(near, far, True), daemon=True).start()
                threading.Thread(target=self._carry, args=(far, near, False), daemon=True).start()

    def _carry(self, source, sink, requests):
        with suppress(OSError):
            while chunk := source.recv(1 << 16):
                if requests and self.left and self.pattern.search(chunk):
                    self.left -= 1
                    break
                sink.sendall(chunk)
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        source.close()
