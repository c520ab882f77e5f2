"""The process that runs a private engine until its last user has gone, whether that user ended or was killed."""

import signal
import subprocess
import sys
import threading
from pathlib import Path

from sequester.storage.locks import locked
from sequester_worker.sandbox.removal import remove, unmount_under

STOP_SECONDS = 20


def keep(folder: Path, sockets: Path, command: list[str]) -> None:
    engine = subprocess.Popen(command)

    def stop_when_unused() -> None:
        with locked(folder / "users.lock"):
            engine.terminate()
            threading.Event().wait(STOP_SECONDS)
            engine.kill()
            # The lock is kept to the end, so that a new user waits for this engine to be gone.
            threading.Event().wait()

    signal.signal(signal.SIGTERM, lambda *_: engine.terminate())
    threading.Thread(target=stop_when_unused, daemon=True).start()
    engine.wait()
    unmount_under(folder)
    remove(sockets)


if __name__ == "__main__":
    keep(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
