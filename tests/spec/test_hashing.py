import pytest

from sequester.datasets.pinning import source_key
from sequester.datasets.statement import statement
from sequester.spec.datasets import DatasetSpec
from sequester.spec.load import parse_challenge

TABLES = {
    "slug": "c",
    "title": "C",
    "datasets": {"d": {"format": "images", "images": "a", "reference": "b"}},
    "tracks": {"t": {"protocol": "restoration", "phases": {"p": {"dataset": "d"}}}},
}


def test_a_table_must_say_of_each_field_whether_it_is_hashed():
    with pytest.raises(TypeError, match="whether these are hashed: depth"):

        class Deep(DatasetSpec):
            depth: int = 8


def test_a_field_that_is_not_listed_changes_no_key_and_no_commitment():
    def hashes(**keys):
        spec = parse_challenge(TABLES | {"datasets": {"d": TABLES["datasets"]["d"] | keys}})
        return source_key(spec.datasets["d"], {}), statement(spec, "t", "p", {"datasets.d": {}})

    assert hashes(allow_overlap=True) == hashes()
    assert all(one != other for one, other in zip(hashes(unlabelled="skip"), hashes(), strict=True))
