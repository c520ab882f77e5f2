"""The judges of timm, transformers and torchvision, each against its library's own inference."""

import json
import socket

import numpy as np
import pytest
import timm
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file, save_file
from torchvision import transforms
from torchvision.models import get_model

from sequester.datasets.hub import pinned
from sequester.errors import Refusal
from sequester.tasks.classification.judges import TimmSpec
from sequester.tasks.detection.judges import TransformersDetector
from tests.support.judging import assert_same_boxes, on_the_hub, photos


@pytest.fixture
def no_network(monkeypatch):
    attempts = []

    def refuse(*address, **_):
        attempts.append(address)
        raise OSError("no network")

    def cut():
        monkeypatch.setattr(socket, "getaddrinfo", refuse)
        monkeypatch.setattr(socket.socket, "connect", refuse)
        monkeypatch.setattr(socket.socket, "send", refuse)

    yield cut
    assert not attempts


def by_timm(model, images):
    settings = model.pretrained_cfg
    steps = [transforms.Resize(settings["input_size"][1:]), transforms.ToTensor()]
    transform = transforms.Compose([*steps, transforms.Normalize(settings["mean"], settings["std"])])
    with torch.no_grad():
        return model.eval()(torch.stack([transform(Image.fromarray(image)) for image in images])).numpy()


def test_a_hub_classifier_equals_timms_with_the_same_bits_in_any_company(judge_of, judged, no_network):
    on_the_hub("timm/resnet18.a1_in1k")
    expected = by_timm(timm.create_model("resnet18.a1_in1k", pretrained=True), photos())
    spec = pinned(TimmSpec(kind="timm", model="resnet18.a1_in1k"))
    no_network()
    judge = judge_of(**dict(spec))
    scores = judged(judge, *photos()).scores
    np.testing.assert_allclose(scores, expected, atol=1e-4)
    assert judged(judge, photos()[1]).scores.tobytes() == scores[1].tobytes()


@pytest.mark.parametrize("name", ["mobilenetv2_050", "test_vit"])
def test_a_classifier_from_a_file_equals_timms(name, tmp_path, judge_of, judged, no_network):
    no_network()
    torch.manual_seed(0)
    model = timm.create_model(name)
    model(torch.randn(2, *model.pretrained_cfg["input_size"]))
    save_file(model.state_dict(), tmp_path / "tuned.safetensors")
    scores = judged(judge_of(kind="timm", model=name, weights=tmp_path / "tuned.safetensors"), *photos()).scores
    expected = by_timm(model, photos())
    np.testing.assert_allclose(scores, expected, atol=1e-4 * np.abs(expected).max())
    assert list(tmp_path.glob("exports/*.onnx"))


def test_a_transformer_is_built_for_the_size_in_its_config(tmp_path, judge_of, judged):
    model = timm.create_model("test_vit", pretrained_cfg_overlay={"input_size": (3, 64, 64)})
    save_file(model.state_dict(), tmp_path / "weights")
    (tmp_path / "config").write_text(json.dumps({"pretrained_cfg": {"input_size": [3, 64, 64]}}))
    judge = judge_of(True, kind="timm", model="test_vit", weights=tmp_path / "weights", config=tmp_path / "config")
    np.testing.assert_allclose(judged(judge, *photos()).scores, by_timm(model, photos()), atol=1e-4)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"architecture": "resnet1800"}, "timm has no model 'resnet1800'"),
        ({"architecture": "local-dir:test_vit"}, "timm has no model"),
        ({"architecture": "test_resnet"}, "does not fit test_resnet: Missing key"),
        ({"num_classes": 46}, "has 46 classes"),
        ({"model_args": {"checkpoint_path": "weights.pth"}}, "checkpoint_path, which is not supported"),
        ({"pretrained_cfg": {"input_size": 224}}, "timm cannot build"),
        ({"pretrained_cfg": {"mean": [0.5, 0.5]}}, "timm cannot build"),
    ],
)
def test_a_classifier_that_cannot_be_right_is_refused(config, message, tmp_path, judge_of):
    save_file(timm.create_model("test_vit").state_dict(), tmp_path / "weights")
    (tmp_path / "config").write_text(json.dumps(config))
    with pytest.raises(Refusal, match=message):
        judge_of(kind="timm", model="test_vit", weights=tmp_path / "weights", config=tmp_path / "config")


@pytest.mark.parametrize(
    ("save", "message"), [(torch.save, "Pickled weights"), (save_file, "head holds numbers that are not finite")]
)
def test_pickled_or_diverged_weights_are_refused(save, message, tmp_path, judge_of):
    save({"head": torch.tensor([1, torch.inf])}, tmp_path / "model.safetensors")
    with pytest.raises(Refusal, match=message):
        judge_of(kind="timm", model="test_vit", weights=tmp_path / "model.safetensors")


def by_transformers(source, image, min_score, **resizing):
    processor = transformers.AutoImageProcessor.from_pretrained(source)
    with torch.no_grad():
        model = transformers.AutoModelForObjectDetection.from_pretrained(source)
        outputs = model(**processor(images=image, return_tensors="pt", **resizing))
    [found] = processor.post_process_object_detection(outputs, min_score, [image.shape[:2]])
    return found["boxes"], found["scores"], found["labels"]


def test_detr_equals_transformers_with_the_same_bits_in_any_company(judge_of, judged, no_network):
    name, image = on_the_hub("facebook/detr-resnet-50"), photos()[0]
    expected = by_transformers(name, image, 0.01, size={"shortest_edge": 240, "longest_edge": 400})
    spec = pinned(TransformersDetector(kind="transformers", model=name, input_size=240, min_score=0.01))
    no_network()
    judge = judge_of(**dict(spec))
    found = judged(judge, image)
    assert_same_boxes(found, *expected)
    assert found.classes[found.label[0]] == "cat"
    slivers = [np.zeros(shape, np.uint8) for shape in [(1, 1, 3), (3, 900, 3)]]
    together = judged(judge, *photos(), *slivers)
    assert together.xyxy[together.item == 0].tobytes() == found.xyxy.tobytes()


@pytest.fixture
def tuned(tmp_path):
    """A small detector as save_pretrained leaves it."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    config = transformers.YolosConfig(**sizes, image_size=[64, 64], id2label={0: "drone", 1: "kite"})
    transformers.YolosForObjectDetection(config).save_pretrained(tmp_path)
    transformers.YolosImageProcessor(size={"shortest_edge": 64, "longest_edge": 128}).save_pretrained(tmp_path)
    files = {"config": "config.json", "preprocessor": "preprocessor_config.json", "weights": "model.safetensors"}
    return {key: tmp_path / name for key, name in files.items()}


def amend(path, **settings):
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))


def test_a_fine_tuned_detector_needs_its_files_only_while_loading(tuned, tmp_path, judge_of, judged, no_network):
    no_network()
    expected = by_transformers(tmp_path, photos()[0], 0.005)
    amend(tuned["config"], auto_map={"AutoConfig": "own.Config"}, attn_implementation="own/kernel")
    judge = judge_of(kind="transformers", **tuned)
    for path in tuned.values():
        path.write_bytes(bytes(path.stat().st_size))
    assert judge.classes == ["drone", "kite"]
    assert_same_boxes(judged(judge, photos()[0]), *expected)


@pytest.mark.parametrize("resizing", [{}, {"input_size": 128}])
def test_a_box_that_was_learnt_on_a_padded_input_comes_back_on_its_object(resizing, tuned, judge_of, judged):
    amend(tuned["preprocessor"], size={"max_height": 64, "max_width": 64}, pad_size={"height": 64, "width": 64})
    image, box = np.zeros((64, 128, 3), np.uint8), {"bbox": [16, 8, 48, 40], "area": 1, "category_id": 0}
    processor = transformers.AutoImageProcessor.from_pretrained(tuned["preprocessor"].parent)
    [target] = processor(image, {"image_id": 0, "annotations": [box]}, return_tensors="pt")["labels"]
    weights = load_file(tuned["weights"])
    weights["bbox_predictor.layers.2.weight"].zero_()
    weights["bbox_predictor.layers.2.bias"] = target["boxes"][0].logit()
    save_file(weights, learnt := tuned["weights"].with_name("learnt.safetensors"))
    found = judged(judge_of(kind="transformers", **tuned | {"weights": learnt}, **resizing), image)
    assert found.xyxy[0] == pytest.approx([16, 8, 64, 48], abs=0.01)


def test_only_max_detections_caps_a_detectors_boxes(tuned, tmp_path, judge_of, judged):
    backbone = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1], out_features=["stage1"])
    sizes = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32}
    config = transformers.ConditionalDetrConfig(backbone_config=backbone, **sizes)
    transformers.ConditionalDetrForObjectDetection(config).save_pretrained(tmp_path)
    transformers.ConditionalDetrImageProcessor().save_pretrained(tmp_path)
    judge = judge_of(kind="transformers", **tuned, input_size=64, min_score=0, max_detections=250)
    assert len(judged(judge, photos()[0]).score) == 250


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}, "do not describe a detection model"),
        ({"model_type": "vit"}, "do not describe a detection model"),
        ({"model_type": "detr", "backbone": "own/backbone", "use_timm_backbone": False}, "offline|does not fit"),
        ({"model_type": "detr", "backbone": "hf-hub:own/backbone"}, "fetched from elsewhere"),
        ({"id2label": {"0": "drone"}, "label2id": {"drone": 0}}, "does not fit config.json"),
    ],
)
def test_a_detector_that_cannot_be_right_is_refused(settings, message, tuned, judge_of, no_network):
    no_network()
    amend(tuned["config"], **settings)
    with pytest.raises(Refusal, match=message):
        judge_of(kind="transformers", **tuned)


def test_no_weight_is_left_at_random(tuned, tmp_path, judge_of):
    weights = load_file(tuned["weights"])
    del weights["bbox_predictor.layers.0.bias"]
    save_file(weights, tmp_path / "partial.safetensors")
    with pytest.raises(Refusal, match=r"bbox_predictor\.layers\.0\.bias"):
        judge_of(kind="transformers", **tuned | {"weights": tmp_path / "partial.safetensors"})


@pytest.mark.parametrize(
    "name",
    ["fasterrcnn_mobilenet_v3_large_fpn", "maskrcnn_resnet50_fpn", "retinanet_resnet50_fpn", "ssd300_vgg16"],
)
def test_a_torchvision_detector_equals_its_own_inference(name, tmp_path, judge_of, judged, no_network):
    no_network()
    torch.manual_seed(0)
    table = {"kind": "torchvision", "model": name, "min_score": 0.005, "max_detections": 8}
    settings = {"score_thresh": 0.005, "detections_per_img": 8}
    settings = {f"box_{key}" if "rcnn" in name else key: value for key, value in settings.items()}
    if not name.startswith("ssd"):
        table["input_size"] = 64
        settings |= {"min_size": 64, "max_size": 107}
    model, image = get_model(name, weights_backbone=None, num_classes=3, **settings), photos()[0]
    with torch.no_grad():
        # Untrained statistics would let the activations vanish or overflow.
        for layer in model.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.momentum = 1
        model.backbone(torch.randn(1, 3, 300, 300))
        torch.set_num_threads(1)
        [expected] = model.eval()([transforms.ToTensor()(image)])
    save_file(model.state_dict(), tmp_path / "weights")
    (tmp_path / "names").write_text("drone\nkite\n")
    found = judged(judge_of(**table, weights=tmp_path / "weights", class_names=tmp_path / "names"), image)
    assert found.classes == ["__background__", "drone", "kite"]
    assert_same_boxes(found, expected["boxes"], expected["scores"], expected["labels"])


def test_torchvision_weights_for_other_classes_are_refused(tmp_path, judge_of):
    name = "ssdlite320_mobilenet_v3_large"
    save_file(get_model(name, weights_backbone=None, num_classes=3).state_dict(), tmp_path / "weights")
    with pytest.raises(Refusal, match="with 90 classes and the background: size mismatch"):
        judge_of(kind="torchvision", model=name, weights=tmp_path / "weights")
