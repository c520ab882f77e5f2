import cv2
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from PIL import Image
from pydantic import TypeAdapter, ValidationError
from skimage import data

from sequester.errors import Refusal
from sequester.spec.judges import AnyJudge
from sequester_worker.judges.runtimes.foreign import OnnxFile
from tests.support.judging import assert_same_boxes, photos

CAFFE = {"channels": "bgr", "pixel_max": 255, "mean": [103.939, 116.779, 123.68], "layout": "nhwc"}
TORCH = {"channels": "rgb", "pixel_max": 1, "mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
CLASSIFIER = {"kind": "onnx", "task": "classification"}


def save(path, shape, nodes, outputs, constants=None, **options):
    graph = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info("input", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        [numpy_helper.from_array(np.float32(value), name) for name, value in (constants or {}).items()],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), path, **options)
    return path


def linear(folder, shape, classes=1000, **options):
    nodes = [helper.make_node("Flatten", ["input"], ["flat"]), helper.make_node("MatMul", ["flat", "w"], ["scores"])]
    weights = np.random.default_rng(0).normal(0, 0.01, (32 * 40 * 3, classes))
    return save(folder / "model.onnx", shape, nodes, ["scores"], {"w": weights}, **options)


def constant(path, shape, **outputs):
    nodes = [helper.make_node("Identity", [f"{name}.value"], [name]) for name in outputs]
    return save(path, shape, nodes, outputs, {f"{name}.value": value for name, value in outputs.items()})


@pytest.mark.parametrize(
    ("settings", "shape", "by_hand"),
    [
        (CAFFE, ["n", 32, 40, 3], lambda rgb: rgb[..., ::-1] - CAFFE["mean"]),
        (
            TORCH | {"input_size": [40, 32]},
            [1, 3, "h", "w"],
            lambda rgb: ((rgb / 255 - TORCH["mean"]) / TORCH["std"]).transpose(2, 0, 1),
        ),
    ],
)
def test_a_classifier_gets_the_stated_input(settings, shape, by_hand, tmp_path, judge_of, judged):
    path, image = linear(tmp_path, shape), photos()[0]
    tensor = by_hand(np.asarray(Image.fromarray(image).resize((40, 32), Image.Resampling.BILINEAR)))
    [expected] = ReferenceEvaluator(str(path)).run(None, {"input": np.float32(tensor[None])})
    np.testing.assert_allclose(
        judged(judge_of(**CLASSIFIER, weights=path, **settings), image).scores, expected, atol=1e-3
    )


DETECTORS = {
    "rows": {"out": [[[16, 24, 32, 40, 0.8, 1], [0, 0, 0, 0, 0, -1]]]},
    "boxes-scores-labels": {"labels": [1, 0], "boxes": [[16, 24, 32, 40], [0, 0, 9, 9]], "scores": [0.8, 0.001]},
    "yolov5": {"out": [[[24, 32, 16, 16, 0.8, 0, 1], [25, 32, 16, 16, 0.9, 0, 0.5]]]},
    "yolov8": {"out": np.array([[[24, 32, 16, 16, 0, 0.8], [25, 32, 16, 16, 0, 0.5]]]).swapaxes(1, 2)},
}


def detector(folder, output, names="drone\nkite"):
    (folder / "names").write_text(names)
    files = {
        "weights": constant(folder / "model.onnx", [1, 3, 64, 64], **DETECTORS[output]),
        "class_names": folder / "names",
    }
    return {"kind": "onnx", "task": "detection", "channels": "rgb", "pixel_max": 1, "output": output, **files}


@pytest.mark.parametrize("output", DETECTORS)
@pytest.mark.parametrize(("resize", "box"), [("stretch", [64, 48, 128, 80]), ("letterbox", [64, 32, 128, 96])])
def test_a_detectors_boxes_come_back_in_the_images_pixels(output, resize, box, tmp_path, judge_of, judged):
    found = judged(judge_of(**detector(tmp_path, output), resize=resize), np.zeros((128, 256, 3), np.uint8))
    assert_same_boxes(found, [box], [0.8], [1], at_least=1)


@pytest.mark.parametrize(
    ("output", "usual"),
    [
        ("yolov5", ["letterbox", 0.6, 0.001, 300]),
        ("yolov8", ["letterbox", 0.7, 0.001, 300]),
        ("rows", ["stretch", 0.45, 0.005, 1000]),
        ("boxes-scores-labels", ["stretch", 0.45, 0.005, 1000]),
    ],
)
def test_a_stored_detector_holds_the_defaults_of_its_output(output, usual, tmp_path):
    stored = TypeAdapter(AnyJudge).validate_python(detector(tmp_path, output)).model_dump()
    assert [stored[key] for key in ("resize", "nms_iou", "min_score", "max_detections")] == usual


@pytest.mark.parametrize(("output", "kept"), [("yolov5", [0, 1, 4]), ("yolov8", [0, 1, 2, 4])])
def test_ultralytics_files_are_judged_as_it_validates_them(output, kept, tmp_path, judge_of, judged):
    # Boxes 1 to 3 lie inside box 0 and overlap it by 0.55, 0.65 and 0.75. Boxes 4 and 5 lie around the lowest score.
    xyxy = np.array([[0, 20, 40, 40], [0, 20, 22, 40], [14, 20, 40, 40], [0, 20, 40, 35], [44, 20, 50, 40]], float)
    xyxy, score = np.vstack([xyxy, [54, 20, 60, 40]]), np.array([0.9, 0.8, 0.7, 0.6, 0.002, 0.0005])
    boxes = [(xyxy[:, :2] + xyxy[:, 2:]) / 2, xyxy[:, 2:] - xyxy[:, :2]]
    out = np.column_stack([*boxes, np.ones(6), score]) if output == "yolov5" else np.column_stack([*boxes, score]).T
    table = detector(tmp_path, output, "drone")
    constant(table["weights"], [1, 3, 64, 64], out=out[None])
    found = judged(judge_of(**table), np.zeros((128, 256, 3), np.uint8))
    assert_same_boxes(found, (xyxy[kept] - [0, 16, 0, 16]) * 4, score[kept], [0] * len(kept), at_least=3)


def test_a_detectors_letterbox_is_centred_on_grey_114(tmp_path, judge_of, monkeypatch):
    image = photos()[0][:88, :150]  # 37.5 rows in the input, which round up
    expected = cv2.copyMakeBorder(cv2.resize(image, (64, 38)), 13, 13, 0, 0, cv2.BORDER_CONSTANT, value=(114,) * 3)
    judge, seen, run = judge_of(**detector(tmp_path, "yolov8")), [], OnnxFile.run
    monkeypatch.setattr(OnnxFile, "run", lambda file, pixels, names: seen.append(pixels) or run(file, pixels, names))
    judge.model.infer([image])
    np.testing.assert_array_equal(seen, [expected])


@pytest.mark.parametrize(
    ("output", "change", "message"),
    [
        ("yolov5", {}, "has 6 numbers a box"),
        ("rows", {}, "a class outside 0 to 0"),
        ("rows", {"output": "boxes-scores-labels"}, "outputs named"),
        ("rows", {"layout": "nhwc"}, "Check `layout`"),
        ("rows", {"input_size": 96}, "`input_size` is 96x96"),
    ],
)
def test_a_detector_that_is_not_as_stated_is_refused(output, change, message, tmp_path, judge_of):
    with pytest.raises(Refusal, match=message):
        judge_of(**detector(tmp_path, output, "drone") | change)


def in_a_subgraph(folder):
    tensor = numpy_helper.from_array(np.zeros(1000, np.float32), "outside")
    onnx.external_data_helper.set_external_data(tensor, "other.bin")
    branch = helper.make_graph([helper.make_node("Constant", [], ["x"], value=tensor)], "branch", [], [])
    node = helper.make_node("If", ["input"], ["scores"], then_branch=branch, else_branch=branch)
    return save(folder / "model.onnx", [1, 3, 32, 40], [node], ["scores"])


def own_operator(folder):
    node = helper.make_node("EPContext", ["input"], ["scores"], domain="com.microsoft")
    return save(folder / "model.onnx", [1, 3, 32, 40], [node], ["scores"])


def cut_short(folder):
    path = linear(folder, [1, 3, 32, 40])
    path.write_bytes(path.read_bytes()[:999])
    return path


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda folder: linear(folder, [1, 3, 32, 40], save_as_external_data=True), "weights in other files"),
        (in_a_subgraph, "weights in other files"),
        (own_operator, "com.microsoft.EPContext"),
        (cut_short, "is not an ONNX model"),
        (lambda folder: linear(folder, [1, 3, 32, 40], classes=1001), "gave 1001 scores"),
        (lambda folder: linear(folder, [1, 3, "h", "w"]), "Give `input_size`"),
        (lambda folder: linear(folder, [1, 3840]), "one input: a batch of float32 images"),
    ],
)
def test_a_file_that_cannot_judge_is_refused(make, message, tmp_path, judge_of):
    with pytest.raises(Refusal, match=message):
        judge_of(**CLASSIFIER, **TORCH, weights=make(tmp_path))


@pytest.mark.parametrize("settings", [TORCH | {"pixel_max": 255}, CAFFE | {"pixel_max": 1}])
def test_a_mean_on_the_wrong_scale_is_refused(settings, judge_of):
    with pytest.raises(ValidationError, match="not on the scale"):
        judge_of(**CLASSIFIER, **settings, weights="model.onnx")


def test_yunet_finds_opencvs_faces(shared, judge_of, judged):
    weights = shared / "data/model_yunet/yunet_n_640_640.onnx"
    image = np.tile(data.astronaut()[:256, 64:384], (2, 3, 1))
    reference = cv2.FaceDetectorYN.create(str(weights), "", (640, 640), 0.3, 0.45)
    _, faces = reference.detect(cv2.resize(image, (640, 640))[..., ::-1].copy())
    xyxy = np.hstack([faces[:, :2], faces[:, :2] + faces[:, 2:4]]) * (image.shape[1::-1] * 2) / 640
    assert_same_boxes(judged(judge_of(kind="yunet", weights=weights), image), xyxy, faces[:, -1], [0] * len(faces))


def test_yunet_compares_small_faces_in_whole_pixels_as_opencv_does(tmp_path, judge_of, judged):
    widths = {"cls": 1, "obj": 1, "bbox": 4}
    outputs = {f"{name}_{s}": np.zeros((1, (64 // s) ** 2, widths[name])) for name in widths for s in (8, 16, 32)}
    outputs["cls_8"][0, :2] = outputs["obj_8"][0, :2] = 1
    # Sides of 2.9 from x = 3.9 and 4.1 overlap by 0.87. Cut to 2 from 3 and 4, they overlap by a third.
    side = np.log(2.9 / 8)
    outputs["bbox_8"][0, :2] = (5.35 / 8, 0.5, side, side), (5.55 / 8 - 1, 0.5, side, side)
    judge = judge_of(kind="yunet", weights=constant(tmp_path / "yunet.onnx", [1, 3, 64, 64], **outputs), input_size=64)
    assert judged(judge, np.zeros((64, 64, 3), np.uint8)).xyxy[:, 0] == pytest.approx([3.9, 4.1])


def test_yunets_cells_are_read_row_by_row(tmp_path, judge_of, judged):
    widths = {"cls": 1, "obj": 1, "bbox": 4}
    outputs = {f"{name}_{s}": np.zeros((1, (64 // s) ** 2, widths[name])) for name in widths for s in (8, 16, 32)}
    outputs["cls_16"][0, 6], outputs["obj_16"][0, 6], outputs["bbox_16"][0, 6] = 1, 0.25, (0.5, 0, 0, np.log(2))
    table = {"kind": "yunet", "weights": constant(tmp_path / "yunet.onnx", [1, 3, 64, 64], **outputs)}
    found = judged(judge_of(**table, input_size=64), np.zeros((64, 64, 3), np.uint8))
    assert_same_boxes(found, [[32, 0, 48, 32]], [0.5], [0], at_least=1)
    with pytest.raises(Refusal, match="takes only 64x64, but `input_size` is 640"):
        judge_of(**table)
