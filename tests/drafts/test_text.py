from importlib import resources

import pytest
import tomlkit

from sequester.drafts import text
from sequester.errors import Refusal
from sequester.spec.load import parse_challenge

KITS = [resources.files("sequester").joinpath(f"cli/kits/ug2-{year}.toml").read_text() for year in (2018, 2019)]


@pytest.mark.parametrize("kit", KITS, ids=["2018", "2019"])
def test_a_challenge_reads_back_the_same_even_where_it_overrules_its_protocol(kit):
    tables = text.read(kit)
    for track in tables["tracks"].values():
        track |= {"must_beat_baseline": True, "max_scale": 4, "memory": 12_345_678_901, "cpus": 1.5}
    spec = parse_challenge(tables | {"rules": 'Two\nlines, "quoted" \\'})
    assert parse_challenge(text.read(tomlkit.dumps(text.tables_of(spec)))) == spec


@pytest.mark.parametrize("kit", KITS, ids=["2018", "2019"])
def test_an_edit_changes_what_it_names_and_keeps_the_comments(kit):
    expected = text.read(kit)
    edits = [((), {"rules": "Be fair."}), (("datasets", "more"), {"format": "voc"})]
    expected["rules"], expected["datasets"]["more"] = "Be fair.", {"format": "voc"}
    for name, track in expected["tracks"].items():
        edits += [(("tracks", name), {"decimals": 3}), (("tracks", name, "phases", "late.1"), {"dataset": "more"})]
        edits.append((("tracks", name, "phases", first := next(iter(track["phases"]))), None))
        track["decimals"], track["phases"]["late.1"] = 3, {"dataset": "more"}
        del track["phases"][first]
    changed = kit
    for edit in edits:
        changed = text.edited(changed, edit)
    assert text.read(changed) == expected and changed.startswith(kit.splitlines()[0])


@pytest.mark.parametrize("edit", [(("slug", "x"), {"a": 1}), ((), None), ((), {"a": [None]}), ((), {"a": {"b": None}})])
def test_an_edit_that_toml_cannot_hold_is_refused(edit):
    with pytest.raises(Refusal):
        text.edited('slug = "a"', edit)
