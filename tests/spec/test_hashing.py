from typing import get_args

import pytest

from sequester.commitments.statement import statement
from sequester.pinning import source_key
from sequester.spec import hashing
from sequester.spec.datasets import DatasetSpec
from sequester.spec.judges import JudgeSpec
from sequester.spec.load import parse_challenge
from sequester.spec.tracks import PhaseSpec, TrackSpec

TABLES = {
    "slug": "c",
    "title": "C",
    "datasets": {"d": {"format": "images", "images": "a", "reference": "b"}},
    "tracks": {"t": {"protocol": "restoration", "phases": {"p": {"dataset": "d"}}}},
}


@pytest.mark.parametrize("table", [DatasetSpec, TrackSpec, PhaseSpec, *get_args(get_args(JudgeSpec)[0])])
def test_each_field_is_listed_once_as_hashed_or_not(table):
    added = [field for tables in hashing.ADDED.values() for field in tables.get(table, {})]
    listed = [*hashing.FIRST[table].split(), *added, *hashing.NOT_HASHED.get(table, "").split()]
    assert sorted(listed) == sorted(table.model_fields)


def test_a_field_that_is_not_listed_changes_no_key_and_no_commitment():
    def hashes(**keys):
        spec = parse_challenge(TABLES | {"datasets": {"d": TABLES["datasets"]["d"] | keys}})
        return source_key(spec.datasets["d"], {}), statement(spec, "t", "p", {"datasets.d": {}})

    assert hashes(allow_overlap=True) == hashes()
    assert all(one != other for one, other in zip(hashes(unlabelled="skip"), hashes(), strict=True))
