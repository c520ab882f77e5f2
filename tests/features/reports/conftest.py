import shutil
import subprocess

import pytest

from tests.support import unavailable


@pytest.fixture
def typeset():
    """Compiles a LaTeX file, and gives its text and its log."""
    for program in ("pdflatex", "pdftotext"):
        if not shutil.which(program):
            unavailable(f"{program} is not installed")

    def run(file):
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", file.name]
        done = subprocess.run(command, cwd=file.parent, capture_output=True, text=True, errors="replace", timeout=200)
        assert done.returncode == 0, done.stdout[-2000:]
        command = ["pdftotext", "-layout", file.with_suffix(".pdf"), "-"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout, done.stdout

    return run
