"""A TCP relay in front of a test's server, which counts bytes and breaks connections on request."""

import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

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


class Relay:
    def __init__(self, port, listener=None):
        self.target, self.listener = port, listener or socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        self.sent = 0  # by clients
        self.cut_at = None  # the connection that passes this count of bytes breaks
        self.lose_answers_to = []  # for each, the first request that holds these bytes gets no answer
        self.broke = threading.Event()
        self.stay_broken = False  # whether, after that, every connection breaks
        threading.Thread(target=self._accept, daemon=True).start()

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

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def _accept(self):
        with suppress(OSError):
            while client := self.listener.accept()[0]:
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with client, socket.create_connection(("127.0.0.1", self.target)) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            deaf = threading.Event()
            answers = threading.Thread(target=self._answers, args=[server, client, deaf], daemon=True)
            answers.start()
            with suppress(OSError):
                self._requests(client, server, deaf)
            with suppress(OSError):
                server.shutdown(socket.SHUT_WR)
            answers.join()

    def _requests(self, client, server, deaf):
        while not (self.stay_broken and self.broke.is_set()) and (data := client.recv(1 << 16)):
            if mark := next((mark for mark in self.lose_answers_to if mark in data), None):
                self.lose_answers_to.remove(mark)
                deaf.set()
            self.sent += len(data)
            server.sendall(data)
            if self.cut_at and self.sent >= self.cut_at:
                self.cut_at = None
                self.broke.set()
                return

    def _answers(self, server, client, deaf):
        with suppress(OSError):
            while (data := server.recv(1 << 16)) and not deaf.is_set():
                client.sendall(data)
        with suppress(OSError):
            client.shutdown(socket.SHUT_RDWR)
