from pathlib import Path

import pytest

from sequester.datasets.pinning import check_names
from sequester.errors import Refusal
from sequester.spec.datasets import DatasetSpec
from sequester.spec.load import load_challenge

GOOD = """
slug = "c"
title = "C"
[datasets.d]
format = "voc"
images = "images"
truth = "../labels"
[judges.j]
kind = "darknet"
config = "a"
weights = "b"
class_names = "c"
[tracks.t]
protocol = "ug2-2019-detection"
judges = ["j"]
[tracks.t.phases.p]
dataset = "d"
"""


def load(tmp_path, text):
    (tmp_path / "challenge.toml").write_text(text)
    return load_challenge(tmp_path / "challenge.toml")


def test_a_protocol_gives_defaults_and_paths_start_at_the_file(tmp_path):
    spec = load(tmp_path, "\ufeff" + GOOD.replace("\n", "\r\n"))
    assert spec.datasets["d"].truth == tmp_path.parent / "labels"
    track, phase = spec.find("t", "p")
    assert (track.rule, len(track.metrics), spec.is_live(phase)) == ("points", 5, False)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("title", "titel", "titel: unknown key. Did you mean 'title'?"),
        ("weights", "weight", "judges.j.weight: unknown key. Did you mean 'weights'?"),
        ('dataset = "d"', 'dataset = "d"\nclose = 1', "tracks.t.phases.p.close: unknown key. Did you mean 'closes'?"),
        ('"voc"', '"VOC"', "datasets.d.format: 'VOC' is unknown. Did you mean 'voc'?"),
        ('"darknet"', '"darknett"', "judges.j: there is no kind 'darknett'. Did you mean 'darknet'?"),
        ("2019-detection", "2019-detect", "Did you mean 'ug2-2019-detection'?"),
        ('["j"]', '"j"', 'tracks.t.judges: this is a list. Write ["j"].'),
        ('["j"]', '["jj"]', "tracks.t.judges: there is no judge 'jj'. Did you mean 'j'?"),
        ('["j"]', "[]", "needs a detection model"),
        ('["j"]', '["j"]\nmemory = 8', 'Give a unit, as in "8GB"'),
        ('["j"]', '["j"]\nmemory = 8192', "tracks.t.memory: that is only 8,192 bytes"),
        ('["j"]', '["j"]\nmemory = "16"', "only 16 bytes"),
        ('["j"]', '["j"]\nmax_output = "2000000,5 MB"', "is not a size"),
        ('["j"]', '["j"]\nmemory = "1,5GB"', 'Write "512MB", "1.5GB"'),
        ('weights = "b"', 'weights = "b"\ninput_size = "416"', "input_size: this is a number. Write it without quotes"),
        ('slug = "c"', 'slug =\xa0"c"', "That line is 'slug =\\xa0"),
        ('["j"]', '["j"]\ntime_limit = "soon"', 'Write "90s"'),
        ('["j"]', '["j"]\nmetrics = ["mAP@50"]', "Write 'map@0.5'"),
        ('["j"]', '["j"]\nsample = "d"', "'d' is secret"),
        ('["j"]', '["j"]\nbaselines = ["clahee"]', "clahe"),
        ('["j"]', '["j"]\nanalysis_metrics = ["psnr"]', "psnr needs clean images"),
        ('dataset = "d"', 'dataset = "dd"', "tracks.t.phases.p.dataset: there is no dataset 'dd'"),
        ('dataset = "d"', 'dataset = "d"\ncloses = 2027-03-05', "2027-03-05T23:59:59-12:00"),
        ('dataset = "d"', 'dataset = "d"\ncloses = 2027-03-05T12:00:00', "Give a time and an offset"),
        ("phases.p", 'phases."Dry Run"', "tracks.t.phases.Dry Run: 'Dry Run' cannot be part of a URL"),
        ('slug = "c"', "slug = c", "line 2"),
    ],
)
def test_an_error_names_the_key_and_the_fix(tmp_path, old, new, message):
    with pytest.raises(Refusal) as refusal:
        load(tmp_path, GOOD.replace(old, new))
    assert message in str(refusal.value)


@pytest.mark.parametrize("name", ["images/x/../../../a", "/etc/passwd", "images/y/a", "truth/x/a", "images/x//a"])
def test_an_uploaded_name_cannot_lead_out_of_its_folder(name):
    spec = DatasetSpec(format="images", images=Path("x"))
    check_names(spec, {"images/x/a.png": ""})
    with pytest.raises(Refusal):
        check_names(spec, {name: ""})
