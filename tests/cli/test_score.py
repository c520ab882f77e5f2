import json
import subprocess
import sys

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from sequester.cli.score import WithTaskOptions, score
from tests.support.datasets import refusal, voc, write

app = typer.Typer()
app.command(cls=WithTaskOptions)(score)


def values(truth, format, predictions, *options, metrics=("map@0.5",)):
    arguments = ["--truth", truth, "--format", format, "--predictions", predictions, "--json", *options]
    arguments += [f"--metric={metric}" for metric in metrics]
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    cells = json.loads(result.stdout)["cells"]
    assert [(cell["judge"], cell["collection"], cell["metric"]) for cell in cells] == [
        (None, "all", m) for m in metrics
    ]
    return [cell["value"] for cell in cells]


def test_padillas_vectors_give_the_published_values(shared):
    data = shared / "data/vectors_padilla"
    found = values(data / "groundtruths", "boxes", data / "detections", "--boxes=xywh", metrics=("map@0.3", "map@0.1"))
    assert found == [pytest.approx(0.2456866804, abs=1e-9), pytest.approx(0.337198, abs=1e-6)]


def test_the_toy_vectors_give_the_published_values(shared):
    data = shared / "data/vectors_toy"
    found = values(
        data / "gts_vocpascal_format", "voc", data / "dets_classname_abs_xyx2y2", metrics=("map@0.5", "map@0.75")
    )
    assert found == pytest.approx([0.8958, 0.5097], abs=5e-5)


def test_coco_labels_and_results_keep_their_own_ids_and_equal_pycocotools(tmp_path):
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    random = np.random.default_rng(0)
    truth = [
        {
            "id": number + 1,
            "image_id": 1 + number % 5,
            "category_id": (1, 3, 13)[number % 3],
            "iscrowd": int(number == 4),
        }
        | {"bbox": random.uniform(10, 90, 4).tolist(), "area": 900}
        for number in range(40)
    ]
    results = [
        {"image_id": box["image_id"], "category_id": box["category_id"], "score": random.random()}
        | {"bbox": (box["bbox"] + random.normal(0, 3, 4)).tolist()}
        for box in truth
    ]
    labels = {
        "info": {},
        "images": [{"id": number, "file_name": f"{6 - number}.jpg"} for number in range(1, 6)],
        "categories": [{"id": number, "name": f"kind {number}"} for number in (1, 2, 3, 13)],
        "annotations": truth,
    }
    write(tmp_path, {"truth.json": json.dumps(labels), "results.json": json.dumps(results)})
    coco = COCO(str(tmp_path / "truth.json"))
    reference = COCOeval(coco, coco.loadRes(results), "bbox")
    reference.evaluate()
    reference.accumulate()
    reference.summarize()
    assert 0.1 < reference.stats[0] < 0.9
    found = values(tmp_path / "truth.json", "coco", tmp_path / "results.json", metrics=("coco-ap",))
    assert found == pytest.approx([reference.stats[0]])


def test_no_detections_score_0(tmp_path):
    write(tmp_path, {"truth/a.xml": voc(("car", 1, 1, 9, 9)), "none.json": "[]"})
    assert values(tmp_path / "truth", "voc", tmp_path / "none.json", metrics=("map@0.5", "coco-ap")) == [0, 0]


def test_a_class_with_no_truth_is_a_typo_until_it_is_listed(tmp_path):
    files = {"truth/a.xml": voc(("car", 1, 1, 9, 9)), "found/a.txt": "bus 0.9 1 1 9 9\ncar 0.5 1 1 9 9"}
    write(tmp_path, files | {"names": "bus\ncar"})
    arguments = (tmp_path / "truth", "voc", tmp_path / "found")
    assert "--class-names" in refusal(values, *arguments)
    assert values(*arguments, "--class-names", tmp_path / "names") == [1]


def test_yolo_labels_need_the_images_and_those_without_labels_count(tmp_path):
    files = {"images/a.png": None, "images/b.png": None, "truth/a.txt": "0 0.5 0.5 0.5 0.5", "truth/classes.txt": "car"}
    write(tmp_path, files | {"found/a.txt": "car 0.5 16 12 48 36", "found/b.txt": "car 0.9 16 12 48 36"})
    arguments = (tmp_path / "truth", "yolo", tmp_path / "found")
    assert "--images" in refusal(values, *arguments)
    assert values(*arguments, "--images", tmp_path / "images") == [0.5]


def test_a_metric_of_another_task_is_refused(tmp_path):
    assert "not a metric of boxes" in refusal(values, tmp_path, "voc", tmp_path, metrics=("psnr",))


def test_scoring_needs_only_the_base_install():
    program = "import sys, sequester.cli, sequester.stats.cells as cells; cells.tasks(); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert "numpy" in loaded
    assert not loaded & {"torch", "cv2", "skimage", "sqlalchemy", "docker"}
