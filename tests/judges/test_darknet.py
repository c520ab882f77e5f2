import cv2
import numpy as np
import pytest

from sequester.errors import Refusal
from sequester.formats.pictures import decode
from tests.support import unavailable
from tests.support.judging import DARKNETS, assert_same_boxes, darknet_table, photos


def by_opencv(table, image, size, min_score):
    if not hasattr(cv2.dnn, "readNetFromDarknet"):
        unavailable("OpenCV 5 has no Darknet reader")
    net = cv2.dnn.readNetFromDarknet(str(table["config"]), str(table["weights"]))
    net.setInput(cv2.dnn.blobFromImage(image, 1 / 255, size))
    cells = np.vstack(net.forward(net.getUnconnectedOutLayersNames()))
    cell, label = np.nonzero(cells[:, 5:] > min_score)
    centre, extent = cells[cell, :2] * image.shape[1::-1], cells[cell, 2:4] * image.shape[1::-1]
    xywh, score, kept = np.hstack([centre - extent / 2, extent]), cells[cell, 5 + label], []
    for one in np.unique(label):
        [rows] = np.nonzero(label == one)
        kept += list(rows[cv2.dnn.NMSBoxes(xywh[rows].tolist(), score[rows].tolist(), min_score, 0.45)])
    return np.hstack([centre - extent / 2, centre + extent / 2])[kept], score[kept], label[kept]


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("name", DARKNETS)
def test_boxes_equal_opencvs(name, plain, tmp_path, judge_of, judged):
    table, image = darknet_table(tmp_path, name), photos()[0]
    nms_iou = 0.4 if name.startswith("yolov2") else 0.45  # OpenCV's [region] layer suppresses at 0.4 by itself
    found = judged(judge_of(plain, **table, min_score=0.1, nms_iou=nms_iou, max_detections=10_000), image)
    assert_same_boxes(found, *by_opencv(table, image, (96, 64), 0.1), at_least=20)
    assert len(list(tmp_path.glob("exports/*.onnx"))) == (not plain)


def test_a_trained_model_gives_opencvs_boxes(shared, judge_of, judged):
    folder = shared / "data/model_yolo_fastest"
    table = {"config": folder / "yolo-fastest-1.1.cfg", "weights": folder / "yolo-fastest-1.1.weights"}
    image = decode(folder / "dog.jpg")
    found = judged(judge_of(kind="darknet", class_names=folder / "coco.names", **table), image)
    assert_same_boxes(found, *by_opencv(table, image, (320, 320), 0.005), at_least=3)


def test_without_the_floor_low_scores_are_kept(tmp_path, judge_of, judged):
    table, image = darknet_table(tmp_path), photos()[0]
    found = judged(judge_of(**table, min_score=0.1, yolo_floor=0, max_detections=10_000), image)
    table["config"].write_text(table["config"].read_text().replace("[yolo]", "[yolo]\nthresh=0"))
    assert_same_boxes(found, *by_opencv(table, image, (96, 64), 0.1))
    assert found.score.min() < 0.2


def test_input_size_replaces_the_configs(tmp_path, judge_of, judged):
    table, image = darknet_table(tmp_path), photos()[0]
    found = judged(judge_of(**table, input_size=32), image)
    table["config"].write_text(table["config"].read_text().replace("=96\nheight=64", "=32\nheight=32"))
    assert_same_boxes(found, *by_opencv(table, image, (32, 32), 0.005))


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
        ("config", (b"[yolo]", b"[yolo]\nnew_coords=1"), "new_coords=1 is not supported"),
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
