"""How long the command takes to start."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, medians


def rows() -> Iterator[Row]:
    commands = (
        [str(Path(sys.executable).with_name("sequester")), "--help"],
        [sys.executable, "-c", "import typer, httpx"],
    )
    ours, theirs = medians(21, *(lambda c=c: subprocess.run(c, check=True, capture_output=True) for c in commands))
    yield Row("`sequester --help`", "importing typer and httpx", ours, theirs, 1 / 1.5)
