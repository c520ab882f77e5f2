import math
import re
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.nn import functional
from torchvision.ops import batched_nms

from sequester.datasets.image_files import decode
from sequester.errors import Refusal
from sequester.tasks.detection.models.letterbox import darknet_letterbox
from tests.support.judging import DARKNETS, assert_same_boxes, darknet_table, photos, yolo


def by_opencv(case):
    """Return the boxes, scores and labels that opencv4/remake.py stored."""
    rows = np.load(Path(__file__).parent / "opencv4" / f"{case}.npy")
    return rows[:, :4], rows[:, 4], rows[:, 5]


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("name", DARKNETS)
def test_boxes_equal_opencvs_with_its_floor(name, plain, tmp_path, judge_of, judged):
    table = darknet_table(tmp_path, name) | {"min_score": 0.1, "yolo_floor": 0.2, "max_detections": 10_000}
    nms_iou = 0.4 if name.startswith("yolov2") else 0.45  # OpenCV's [region] layer suppresses at 0.4 by itself
    assert_same_boxes(judged(judge_of(plain, **table, nms_iou=nms_iou), photos()[0]), *by_opencv(name), at_least=20)
    assert len(list(tmp_path.glob("exports/*.onnx"))) == (not plain)


def test_a_trained_model_gives_opencvs_boxes(shared, judge_of, judged):
    """The note beside the model lists OpenCV 4's boxes for its photo, in whole pixels."""
    folder = shared / "data/model_yolo_fastest"
    table = {"config": folder / "yolo-fastest-1.1-xl.cfg", "weights": folder / "yolo-fastest-1.1-xl.weights"}
    judge = judge_of(kind="darknet", class_names=folder / "coco.names", min_score=0.3, **table)
    found = judged(judge, decode(folder / "dog.jpg"))
    noted = np.array(re.findall(r"(\w+) (0\.\d+) (\d+) (\d+) (\d+) (\d+)", (folder / "SOURCE.txt").read_text()))
    assert [found.classes[label] for label in found.label] == noted[:, 0].tolist()
    assert found.score == pytest.approx(noted[:, 1].astype(float), abs=0.001)
    assert found.xyxy == pytest.approx(noted[:, 2:].astype(float), abs=1)


def test_low_scores_are_kept_by_default(tmp_path, judge_of, judged):
    found = judged(judge_of(**darknet_table(tmp_path), min_score=0.1, max_detections=10_000), photos()[0])
    assert_same_boxes(found, *by_opencv("no-floor"))
    assert found.score.min() < 0.2


def test_input_size_replaces_the_configs(tmp_path, judge_of, judged):
    found = judged(judge_of(**darknet_table(tmp_path), input_size=32, yolo_floor=0.2), photos()[0])
    assert_same_boxes(found, *by_opencv("input-32"))


def letterboxed(image, inner):
    """Return a 96x64 input with the image at the size `inner`. Torch's align_corners is Darknet's sampling."""
    planes = torch.from_numpy(image).permute(2, 0, 1)[None].double()
    planes = functional.interpolate(planes, inner[::-1], mode="bilinear", align_corners=True)
    left, top = (96 - inner[0]) // 2, (64 - inner[1]) // 2
    planes = functional.pad(planes, (left, 96 - inner[0] - left, top, 64 - inner[1] - top), value=127.5)
    return planes[0].permute(1, 2, 0).numpy()


def noise(width, height):
    return np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)


# An image's size, and its size in a 96x64 input. Darknet rounds 37.9 and 41.8 down, which leaves odd margins.
SHAPES = [((200, 79), (96, 37)), ((98, 150), (41, 64)), ((24, 16), (96, 64)), ((1, 1), (64, 64)), ((500, 2), (96, 1))]


@pytest.mark.parametrize(("size", "inner"), SHAPES)
def test_a_letterbox_is_darknets_to_the_nearest_level(size, inner):
    pixels, _ = darknet_letterbox(noise(*size), (96, 64))
    assert np.abs(pixels - letterboxed(noise(*size), inner)).max() < 0.501


@pytest.mark.parametrize(("size", "inner"), SHAPES[:2])
@pytest.mark.parametrize("name", ["yolov3-tiny", "yolov2"])
def test_boxes_are_mapped_back_from_a_letterbox_as_darknet_does(name, size, inner, tmp_path, judge_of, judged):
    table, image = darknet_table(tmp_path, name), noise(*size)
    in_the_input = judged(judge_of(True, **table), darknet_letterbox(image, (96, 64))[0])
    margins = np.tile(np.subtract((96, 64), inner) / 2, 2)
    xyxy = (in_the_input.xyxy - margins) * np.tile(np.divide(size, inner), 2)
    found = judged(judge_of(True, **table, resize="letterbox"), image)
    assert_same_boxes(found, xyxy, in_the_input.score, in_the_input.label)


def test_the_config_chooses_the_letterbox_unless_resize_is_given(tmp_path, judge_of, judged):
    table = darknet_table(tmp_path)
    text = table["config"].read_text()

    def boxes(line, **keys):
        table["config"].write_text(text.replace("[net]", f"[net]\n{line}"))
        return judged(judge_of(True, **table, **keys), photos()[1]).xyxy.tolist()

    stretched, padded = boxes("letter_box=1", resize="stretch"), boxes("letter_box=0", resize="letterbox")
    assert boxes("") == boxes("letter_box=0") == stretched != padded == boxes("letter_box=1")


@pytest.mark.parametrize("plain", [False, True])
def test_new_coords_are_decoded_as_darknet_does(plain, tmp_path, judge_of, judged):
    """The network is one 1x1 convolution that looks at every 16th pixel, so plain loops can follow it."""
    head = yolo("1,2", "new_coords=1\nscale_x_y=2.0", "logistic").replace("stride=1", "stride=16")
    table, image = darknet_table(tmp_path, sections=[head]), noise(96, 64)
    numbers = np.fromfile(table["weights"], "<f4", offset=20)
    bias, kernel, rows = numbers[:16], numbers[16:].reshape(16, 3), []
    for row, column, (anchor, (across, down)) in product(range(4), range(6), enumerate([(12, 10), (20, 30)])):
        sums = kernel @ (image[16 * row, 16 * column] / 255) + bias
        x, y, w, h, objectness, *classes = (1 / (1 + math.exp(-value)) for value in sums[8 * anchor :][:8])
        x, y = 16 * (column + 2 * x - 0.5), 16 * (row + 2 * y - 0.5)
        w, h = (2 * w) ** 2 * across, (2 * h) ** 2 * down
        box = [x - w / 2, y - h / 2, x + w / 2, y + h / 2]
        rows += [[*box, objectness * score, label] for label, score in enumerate(classes)]
    rows = torch.tensor(rows)
    rows = rows[batched_nms(rows[:, :4], rows[:, 4], rows[:, 5], 0.45)].numpy()
    assert_same_boxes(judged(judge_of(plain, **table), image), rows[:, :4], rows[:, 4], rows[:, 5], at_least=50)


def test_pools_and_routes_have_no_activation(tmp_path, judge_of, judged):
    table, image = darknet_table(tmp_path, "yolov3-tiny"), photos()[0]
    clean, text = judged(judge_of(**table), image), table["config"].read_text()
    for kind in ("[maxpool]", "[route]"):
        text = text.replace(kind, f"{kind}\nactivation=relu")
    table["config"].write_text(text)
    assert np.array_equal(judged(judge_of(**table), image).xyxy, clean.xyxy)


@pytest.mark.parametrize("line", ["classfix=-1", "mask=1,0", "scale_x_y=1.1"])
def test_a_region_layer_that_darknet_would_decode_otherwise_is_refused(line, tmp_path, judge_of):
    table = darknet_table(tmp_path, "yolov2")
    table["config"].write_text(table["config"].read_text().replace("[region]", f"[region]\n{line}"))
    with pytest.raises(Refusal, match=f"{line} is not supported"):
        judge_of(**table)


def test_files_saved_on_windows_read_the_same(tmp_path, judge_of, judged):
    table, image = darknet_table(tmp_path), photos()[0]
    clean = judged(judge_of(**table), image)
    for key, line_end in [("config", " # note\r\n\r\n"), ("class_names", " \r\n")]:
        text = table[key].read_text().replace("=", " = ").replace("\n", line_end) + "\r\n"
        table[key].write_bytes(text.encode("utf-8-sig"))
    found = judged(judge_of(**table), image)
    assert found.classes == ["cat", "traffic light", "cup"]
    assert np.array_equal(found.xyxy, clean.xyxy)


@pytest.mark.parametrize(
    ("key", "change", "message"),
    [
        ("config", (b"[upsample]", b"[sam]"), r"net.cfg, line \d+, \[sam\]: this layer is not supported"),
        ("config", (b"=leaky", b"=selu"), "activation=selu is not supported"),
        ("config", (b"[yolo]", b"[yolo]\nnew_coords=1"), "new_coords=1 needs activation=logistic"),
        ("config", (b"[net]", b"[net]\nletter_box=yes"), "letter_box=yes is not a number"),
        ("config", (b"classes=3", b"classes=4"), "need filters=18"),
        ("config", (b"from=-3", b"from=30"), "does not come before it"),
        ("config", (b"[route]", b"[dropout]\n[route]"), "reading the output of a"),
        ("config", (b"mask=2,3", b"mask=3,4"), "among anchors 0 to 3"),
        ("config", (b"width=96", b"width=100"), "multiple of 32"),
        ("config", (b"width=96", b"width=nan"), "width=nan is not a number"),
        ("config", (b"=96\nheight=64", b"=96000\nheight=64000"), "its output would be"),
        ("config", (b"stride=2", b"stride=0"), "`stride` must be a whole number from 1"),
        ("config", (b"[net]", b"net"), "line 1"),
        ("class_names", (b"cup\n", b""), "classes=3, but net.names names 2"),
        ("class_names", (b"cup", b"\ncup"), "net.names: Line 3 is empty"),
        ("weights", lambda content: content[:-4], "net.weights has .* bytes, but"),
        ("weights", lambda content: content + bytes(4), "net.weights has .* bytes, but"),
        ("weights", lambda content: b"", "net.weights has 0 bytes"),
        ("weights", lambda content: content[:-4] + np.float32("nan").tobytes(), "not finite"),
    ],
)
def test_bad_files_are_refused_by_name(key, change, message, tmp_path, judge_of):
    table = darknet_table(tmp_path)
    content = table[key].read_bytes()
    table[key].write_bytes(change(content) if callable(change) else content.replace(*change))
    with pytest.raises(Refusal, match=message):
        judge_of(**table)
