import pytest

from tests.support.challenges import Small
from tests.support.pushing import Sender


@pytest.fixture(scope="session")
def challenge(server, tmp_path_factory):
    return Small(server, tmp_path_factory.mktemp("challenge")).apply(wait=False)


@pytest.fixture
def team(challenge):
    return Sender(challenge)


@pytest.fixture
def rival(challenge):
    return Sender(challenge)
