from pathlib import Path

import pytest

from sequester.storage.store import Store
from tests.support import unavailable
from tests.support.challenges import Small

pytest_plugins = [
    "tests.support.engine",
    "tests.support.services",
    "tests.support.servers",
    "tests.support.people",
    "tests.support.browser",
    "tests.support.furnished",
    "tests.support.judges",
]

SHARED = Path(__file__).parents[2] / "shared"
SLOW = ("tests/journeys/", "tests/upgrades/", "tests/worker/test_", "tests/web/", "tests/server/", "tests/docs/")


def pytest_collection_modifyitems(items):
    """The slow files go first, so that no process is left alone with one at the end."""
    items.sort(key=lambda item: not item.nodeid.startswith(SLOW))


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        unavailable("the real photos and models in ../shared are absent")
    return SHARED


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


@pytest.fixture
def small(server, tmp_path):
    """A challenge on the embedded server, not yet applied."""
    return Small(server, tmp_path)


@pytest.fixture
def small_on_either(either, tmp_path):
    return Small(either, tmp_path)
