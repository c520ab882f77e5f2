"""A TCP relay in front of a test's server, which counts bytes and breaks connections on request."""

import socket
import subprocess
import sys
import threading
from pathlib import Path

from tests.support.forwarder import CHUNK, Forwarder

# Brings up the loopback of the namespace that it runs in, and hands back a socket that listens there.
LISTEN = """
import fcntl, socket, struct, sys
listener = socket.socket()
fcntl.ioctl(listener, 0x8914, struct.pack("16sH22x", b"lo", 0x41))  # SIOCSIFFLAGS: up, running
listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
listener.bind(("127.0.0.1", int(sys.argv[1])))
listener.listen()
socket.send_fds(socket.socket(fileno=0), [b"."], [listener.fileno()])
"""


class Relay(Forwarder):
    def __init__(self, port, listener=None):
        super().__init__(listener or socket.create_server(("127.0.0.1", 0)), ("127.0.0.1", port))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        self.sent = 0  # by clients
        self.cut_at = None  # the connection that passes this count of bytes breaks
        self.lose_answers_to = []  # for each, the first request that holds these bytes gets no answer
        self.broke = threading.Event()
        self.stay_broken = False  # whether, after that, every connection breaks

    @classmethod
    def inside(cls, engine, port):
        """Lets a private engine, which has a network namespace of its own, reach the server at the same address."""
        pid = Path(engine.removeprefix("unix://")).with_name("pid").read_text().strip()
        rootless = Path(f"/proc/{pid}/ns/user").readlink() != Path("/proc/self/ns/user").readlink()
        enter = ["nsenter", f"--target={pid}", "--net", *(["--user", "--preserve-credentials"] * rootless)]
        ours, theirs = socket.socketpair()
        with ours, theirs:
            subprocess.run([*enter, sys.executable, "-c", LISTEN, str(port)], stdin=theirs, check=True)
            return cls(port, socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0]))

    def requests(self, client, server, deaf):
        while not (self.stay_broken and self.broke.is_set()) and (data := client.recv(CHUNK)):
            if mark := next((mark for mark in self.lose_answers_to if mark in data), None):
                self.lose_answers_to.remove(mark)
                deaf.set()
            self.sent += len(data)
            server.sendall(data)
            if self.cut_at and self.sent >= self.cut_at:
                self.cut_at = None
                self.broke.set()
                return
