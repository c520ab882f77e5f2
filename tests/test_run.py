"""`./run` on a miniature project, with the real venv and pip and no network."""

import ast
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.wheels import PYPROJECT, versions_in, write_project, write_wheel

RUN = Path(__file__).parents[1] / "run"
PROGRAM = """
import json, os, sys

def main():
    call = [os.path.basename(sys.argv[0]), *sys.argv[1:]]
    print(json.dumps(call))
    return 3 if os.environ.get("FAILING") in call else 0
"""
PROGRAMS = ["sequester", "ruff", "mypy", "lint-imports", "pytest"]


class Checkout:
    """Its PATH has a shell and nothing else, so that no test can install a system package."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "path").mkdir(parents=True)
        (folder / "path/sh").symlink_to(shutil.which("sh"))
        shutil.copy(RUN, folder)
        (folder / "constraints.txt").write_text("torch==2.0\nopencv==4\n")
        (folder / "benchmarks.py").write_text(PROGRAM + "main()")
        scripts = "[console_scripts]\n" + "".join(f"{name} = program:main\n" for name in PROGRAMS)
        files = {"program.py": PROGRAM, "sequester-1.dist-info/entry_points.txt": scripts}
        write_project(folder, ["torch", "opencv"], files)
        write_wheel(folder, "torch", "2.0", {"torch.py": ""})
        for version in ("4", "5", "6"):
            write_wheel(folder, "opencv", version)

    def start(self, *arguments, **variables):
        pip = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": self.folder.as_uri(), "PIP_CONFIG_FILE": os.devnull}
        env = {"PATH": str(self.folder / "path"), **pip, **variables}
        command = [sys.executable, self.folder / "run", *arguments]
        return subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def run(self, *arguments, **variables):
        return finish(self.start(*arguments, **variables))


def finish(process):
    stdout, stderr = process.communicate(timeout=300)
    return process.returncode, [json.loads(line) for line in stdout.splitlines()], stderr


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    checkout = Checkout(tmp_path_factory.mktemp("run") / "a checkout")
    assert checkout.run("bench", "judging")[:2] == (0, [["benchmarks.py", "judging"]])
    return checkout


def test_two_first_runs_at_once_install_once_and_keep_stdout_clean(tmp_path):
    checkout = Checkout(tmp_path)
    results = [finish(process) for process in [checkout.start("score", "--json") for _ in range(2)]]
    assert [result[:2] for result in results] == [(0, [["sequester", "score", "--json"]])] * 2
    [announced] = [stderr for *_, stderr in results if "Installing sequester" in stderr]
    assert announced.startswith("./run: Installing sequester[worker] with the versions in constraints.txt")
    assert "Installing sequester[dev]" in checkout.run("test")[2]


def test_the_locked_versions_are_installed_and_follow_a_change_of_the_lock(tmp_path):
    checkout = Checkout(tmp_path)
    for version in ("4", "5"):
        (tmp_path / "constraints.txt").write_text(f"torch==2.0\nopencv=={version}\nnot-needed==1\n")
        assert checkout.run("--help")[0] == 0
        assert versions_in(tmp_path / ".venv") == {"sequester": "1", "torch": "2.0", "opencv": version}


def test_later_run_is_silent_and_passes_on_arguments_and_exit_code(installed):
    assert installed.run("submit", "a b", "$x", FAILING="submit") == (3, [["sequester", "submit", "a b", "$x"]], "")


def test_failed_install_is_resumed_and_mends_a_half_written_package(installed):
    [packages] = installed.folder.glob(".venv/lib/*/site-packages")
    (packages / "torch.py").unlink()
    (packages / "torch-2.0.dist-info/INSTALLER").unlink()
    (installed.folder / "pyproject.toml").write_text(PYPROJECT + "# changed\n")
    code, calls, stderr = installed.run("bench", PIP_FIND_LINKS="")
    assert (code, calls) == (1, [])
    assert "run this again" in stderr
    assert installed.run("bench")[0] == 0
    assert (packages / "torch.py").exists()


def test_every_check_runs_and_one_failure_fails_the_whole(installed):
    code, calls, stderr = installed.run("test", "-k", "a or b", FAILING="mypy")
    checks = [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]]
    checks.append(["pytest", "-n", "2", "--dist", "loadfile", "--no-loadscope-reorder", "-k", "a or b"])
    assert (code, calls) == (1, checks)
    assert stderr.endswith("Failed: mypy\n")


def test_package_that_cannot_be_installed_is_named_and_the_run_goes_on(installed):
    code, _, stderr = installed.run("test")
    assert code == 0
    assert "redis-server is missing; going on without it. As root, run: apt-get install redis-server" in stderr


def test_old_python_can_read_the_script():
    assert ast.parse(RUN.read_text(), feature_version=(3, 6)).body
