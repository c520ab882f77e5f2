"""Stands before a test's own engine or service, and drops connections on demand."""

import re
import socket

from tests.support.forwarder import CHUNK, Forwarder, new_socket


class Proxy(Forwarder):
    def __init__(self, address, target):
        super().__init__(new_socket(address), target)
        self.listener.bind(address)
        self.listener.listen()
        self.mend()

    def drop(self, pattern="", times=float("inf")):
        """Hangs up on so many requests that match."""
        self.pattern, self.left = re.compile(pattern.encode()), times

    def mend(self):
        self.drop(times=0)

    def requests(self, client, server, deaf):
        while data := client.recv(CHUNK):
            if self.left and self.pattern.search(data):
                self.left -= 1
                break
            server.sendall(data)
        # An engine goes on streaming to a client that has closed only its own half.
        server.shutdown(socket.SHUT_RDWR)
