from pathlib import Path

import pytest

from sequester.store import Store
from tests.support import unavailable

pytest_plugins = ["tests.support.engine", "tests.support.services"]

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        unavailable("the real photos and models in ../shared are absent")
    return SHARED


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")
