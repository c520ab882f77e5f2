"""The lock file agrees with pyproject.toml and with the environment that runs the tests."""

import re
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]


def lock_lines():
    return [line for line in (ROOT / "constraints.txt").read_text().splitlines() if not line.startswith("#")]


def applies(requirement, **environment):
    return requirement.marker is None or requirement.marker.evaluate(environment)


def locked(**environment):
    """Return the locked version of each package, for this machine or the one described."""
    pins = [pin for pin in map(Requirement, lock_lines()) if applies(pin, **environment)]
    return {canonicalize_name(pin.name): Version(str(pin.specifier).removeprefix("==")) for pin in pins}


def declared():
    lines = [*PROJECT["dependencies"], *(line for extra in EXTRAS.values() for line in extra)]
    return [requirement for requirement in map(Requirement, lines) if requirement.name != PROJECT["name"]]


def installed():
    """Return the installed version of all that the project needs, directly or not, without a suffix like +cpu."""
    seen, waiting = set(), [requirement for requirement in declared() if applies(requirement)]
    while waiting:
        requirement = waiting.pop()
        name = canonicalize_name(requirement.name)
        for extra in ("", *requirement.extras):
            if (name, extra) not in seen:
                seen.add((name, extra))
                waiting += [
                    need for need in map(Requirement, metadata.requires(name) or []) if applies(need, extra=extra)
                ]
    return {name: Version(Version(metadata.version(name)).public) for name, _ in seen}


def test_the_tests_run_on_the_locked_versions():
    lock = locked()
    differences = {
        name: (version, lock.get(name)) for name, version in installed().items() if version != lock.get(name)
    }
    assert differences == {}, "Installed and locked versions differ. See Dependencies in docs/contributing.md."


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13", "3.14"])
def test_the_lock_satisfies_every_requirement(python, machine):
    environment = {"python_version": python, "python_full_version": f"{python}.0", "platform_machine": machine}
    lock = locked(**environment)
    unmet = [
        str(requirement)
        for requirement in declared()
        if applies(requirement, **environment)
        and not ((version := lock.get(canonicalize_name(requirement.name))) and version in requirement.specifier)
    ]
    assert unmet == [], "Refresh the lock. See Dependencies in docs/contributing.md."


def test_the_lock_has_only_exact_versions_and_names_no_host_or_path():
    assert [line for line in lock_lines() if not re.fullmatch(r"[\w.-]+==[\w.]+( ; .+)?", line)] == []
    assert "/" not in (ROOT / "constraints.txt").read_text()


def test_the_manual_gives_the_command_that_wrote_the_lock():
    [command] = re.findall(r"uv pip compile .*", (ROOT / "constraints.txt").read_text())
    assert command in (ROOT / "docs/contributing.md").read_text().splitlines()


def test_the_dev_extra_does_not_narrow_what_users_get():
    for_users = [*PROJECT["dependencies"], *(line for name in EXTRAS.keys() - {"dev"} for line in EXTRAS[name])]
    names = {canonicalize_name(Requirement(line).name) for line in for_users} - {PROJECT["name"]}
    assert [line for line in EXTRAS["dev"] if canonicalize_name(Requirement(line).name) in names] == []
