from contextlib import ExitStack

import pytest

from sequester.errors import Unavailable
from sequester_worker.sandbox.engine import private_engine
from sequester_worker.sandbox.removal import remove
from tests.support import unavailable


@pytest.fixture(scope="session")
def engine(tmp_path_factory):
    """The URL of a private container engine."""
    folder = tmp_path_factory.mktemp("engine")
    with ExitStack() as stack:
        try:
            url = stack.enter_context(private_engine(folder))
        except Unavailable as reason:
            unavailable(str(reason))
        yield url
    remove(folder)
