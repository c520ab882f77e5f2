"""The published and independently computed values, through the server."""

import pytest
from PIL import Image

from tests.support.challenges import Small, values
from tests.support.judging import on_the_hub

SIDES = ("width", "height")
TOLERANCE = 0.0005


def judged(server, phase, name="identity"):
    row = next(row for row in server.client().leaderboard(phase)["rows"] if row["name"] == name)
    return {(cell["judge"], cell["metric"]): cell["value"] for cell in row["cells"]}


@pytest.mark.parametrize(
    ("slug", "line", "expected"),
    [("haze-default", "", [0.8181, 0.4501]), ("haze-floor", "yolo_floor = 0.2", [0.7705, 0.3869])],
)
def test_yolo_gives_its_values_with_and_without_opencvs_floor(slug, line, expected, server, shared, tmp_path):
    text = (shared / "challenges/haze.toml").read_text().replace('"../data', f'"{shared}/data')
    text = text.replace('slug = "haze"', f'slug = "{slug}"').replace("[judges.yolo]", f"[judges.yolo]\n{line}")
    (tmp_path / "haze.toml").write_text(text)
    server.json("apply", tmp_path / "haze.toml", "--wait", token=server.admin.token)
    found = [judged(server, f"{slug}/enhance/{phase}")["yolo", "map@0.5"] for phase in ("test", "dry-run")]
    assert found == pytest.approx(expected, abs=TOLERANCE)


def test_faces_give_yunets_value_and_a_grid_of_baselines(server, shared):
    server.json("apply", shared / "challenges/faces.toml", "--wait", token=server.admin.token)
    assert judged(server, "faces/detect/test", "identity+yunet")["yunet", "map@0.5"] == pytest.approx(
        0.4509, abs=TOLERANCE
    )
    rows = server.client().leaderboard("faces/detect/test")["rows"]
    assert {row["name"] for row in rows} == {"identity+yunet", "clahe+yunet", "msrcr+yunet"}
    assert [row["reference"] for row in rows] == [True, False, False]
    grid = server.json("leaderboard", "faces/detect/test", "--per-class", token=server.admin.token)["rows"]
    assert [round(row["cells"][0]["per_class"]["face"], 4) for row in grid] == [values(r)["map@0.5"] for r in rows]


def test_recognition_gives_the_values_of_plain_torch_and_scikit_learn(server, shared, tmp_path):
    for model in ("vgg16", "resnet50", "inception_v3"):
        on_the_hub(f"timm/{model}.tv_in1k")
    # The published file leaves out two of the table's rows, which a further track supplies.
    text = (shared / "challenges/recognition.toml").read_text()
    more = """
[tracks.all]
protocol = "ug2-2018-recognition"
judges = ["inception"]
metrics = ["lrap"]
phases.crops = { dataset = "crops", results = "live" }
[tracks.photos]
protocol = "ug2-2018-recognition"
judges = ["vgg16"]
phases.photos = { dataset = "photos", results = "live" }
"""
    (tmp_path / "more.toml").write_text(text.replace('"../data', f'"{shared}/data') + more)
    for file in (shared / "challenges/recognition.toml", tmp_path / "more.toml"):
        server.json("apply", file, "--wait", token=server.admin.token)
    expected = {
        "top5/test": {
            ("vgg16", "m1"): 0.60,
            ("resnet50", "m1"): 0.55,
            ("inception", "m1"): 0.60,
            ("vgg16", "m2"): 0.35,
            ("resnet50", "m2"): 0.30,
            ("inception", "m2"): 0.35,
        },
        "lrap/crops": {("vgg16", "lrap"): 0.3509, ("resnet50", "lrap"): 0.3481},
        "all/crops": {("inception", "lrap"): 0.3934},
        "lrap/photos": {("vgg16", "lrap"): 0.7415},
        "photos/photos": {("vgg16", "m1"): 0.9948, ("vgg16", "m2"): 0.2812},
    }
    for phase, cells in expected.items():
        found = judged(server, f"recognition/{phase}")
        assert {key: found[key] for key in cells} == pytest.approx(cells, abs=TOLERANCE), phase


def test_the_metric_vectors_give_their_published_values(server, shared, tmp_path):
    """They come with no images, so blank ones stand in."""
    padilla, toy = shared / "data/vectors_padilla", shared / "data/vectors_toy"
    for kind, lead in (("groundtruths", 1), ("detections", 2)):
        (tmp_path / kind).mkdir()
        for file in (padilla / kind).iterdir():
            rows = [(line.split()[:lead], *map(int, line.split()[lead:])) for line in file.read_text().splitlines()]
            corners = [f"{' '.join(start)} {x} {y} {x + w} {y + h}" for start, x, y, w, h in rows]
            (tmp_path / kind / file.name).write_text("\n".join(corners))
    cases = [
        ("boxes", tmp_path / "groundtruths", tmp_path / "detections", {"map@0.3": 0.2457, "map@0.1": 0.3372}),
        (
            "voc",
            toy / "gts_vocpascal_format",
            toy / "dets_classname_abs_xyx2y2",
            {"map@0.5": 0.8958, "map@0.75": 0.5097},
        ),
    ]
    for format, truth, predictions, expected in cases:
        small = Small(server, tmp_path / format)
        (small.folder / "blank").mkdir()
        for shade, file in enumerate(truth.iterdir()):
            sides = [int(file.read_text().split(f"<{s}>")[1].split("<")[0]) if format == "voc" else 250 for s in SIDES]
            Image.new("L", sides, shade).save(small.folder / "blank" / f"{file.stem}.png")
        dataset = {"format": format, "images": "blank", "truth": str(truth), "reference": None, "release": "everything"}
        small.apply(dataset=dataset, track={"metrics": list(expected)}, tracks={"restore": None})
        arguments = ("--name", "published", "--external-data", "none", "--wait")
        assert (
            values(server.json("submit", small.detect, predictions, *arguments, token=small.team().token)) == expected
        )
