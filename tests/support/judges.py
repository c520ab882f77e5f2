from uuid import uuid4

import pytest
from pydantic import TypeAdapter

from sequester.datasets.hub import pinned
from sequester.spec.judges import AnyJudge
from sequester_worker.judges.load import load
from tests.support.judging import whole_images


@pytest.fixture
def judge_of(tmp_path):
    """Loads a judge afresh from the keys of its table."""

    def judge_of(plain=False, **table):
        spec = pinned(TypeAdapter(AnyJudge).validate_python(table))
        return load(spec, uuid4().hex, "cpu", tmp_path / "exports", plain=plain)

    return judge_of


@pytest.fixture
def judged(store):
    return lambda judge, *images: whole_images(judge, images, store)
