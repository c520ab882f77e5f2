from importlib import resources

import pytest
import tomlkit

from sequester.errors import Refusal
from sequester.features.challenges.drafts import text
from sequester.spec.load import parse_challenge
from sequester_web.spec_forms import forms_of

KITS = [resources.files("sequester").joinpath(f"cli/kits/ug2-{year}.toml").read_text() for year in (2018, 2019)]
YOLOV8 = {"kind": "onnx", "task": "detection", "output": "yolov8", "channels": "rgb", "pixel_max": 1}
YOLOV8 |= {"weights": "yolo.onnx", "class_names": "names.txt"}


@pytest.mark.parametrize("kit", KITS, ids=["2018", "2019"])
def test_a_challenge_reads_back_the_same_even_where_it_overrules_its_protocol(kit):
    tables = text.read(kit)
    for track in tables["tracks"].values():
        track |= {"must_beat_baseline": True, "max_scale": 4, "memory": 12_345_678_901, "cpus": 1.5}
    spec = parse_challenge(tables | {"rules": 'Two\nlines, "quoted" \\'})
    assert parse_challenge(text.read(tomlkit.dumps(text.tables_of(spec)))) == spec


@pytest.mark.parametrize(
    "given", [{}, {"resize": "stretch", "nms_iou": 0.45, "min_score": 0.005, "max_detections": 1000}]
)
def test_a_stored_judge_reads_back_the_same_even_where_it_overrules_its_familys_defaults(given):
    tables = text.read(KITS[1])
    tables["judges"]["yolov3"] = YOLOV8 | given
    stored = parse_challenge(parse_challenge(tables).model_dump(mode="json"))
    written = text.read(tomlkit.dumps(text.tables_of(stored)))
    assert written["judges"]["yolov3"] == YOLOV8 | given
    assert parse_challenge(written) == stored


@pytest.mark.parametrize(
    ("output", "shown"),
    [("yolov8", ("letterbox", "0.7")), ("rows", ("stretch", "0.45")), (["yolov8"], ("stretch", "0.45"))],
)
def test_a_form_shows_the_defaults_that_follow_from_its_table(output, shown):
    tables = {"judges": {"yolo": YOLOV8 | {"output": output}}, "tracks": {"a": {"protocol": "restoration"}}}
    forms = forms_of(tomlkit.dumps(tables))
    judge, track = ({each.key: each.default for each in form.fields} for form in (forms.judges[0], forms.tracks[0][0]))
    assert (judge["resize"], judge["nms_iou"]) == shown
    assert track["metrics"] == "psnr, ssim"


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
