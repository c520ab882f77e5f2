"""Each kind of model against its own library. The weights are random, as no trained model was at hand."""

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from safetensors.torch import save_file
from torchvision.models import get_model, segmentation

from sequester.errors import Refusal
from tests.support.judging import photos
from tests.support.masks import CLASSES, NAMES
from tests.support.segmenters import brightest_channel

PHOTO = photos()[0]


def assert_same(judge, expected):
    [found] = judge.model.infer([judge.model.prepare(PHOTO)])
    assert len(np.unique(expected)) > 1 and found.shape == PHOTO.shape[:2]
    assert (found == np.asarray(expected)).mean() > 0.9995


def segformer():
    sizes = {"hidden_sizes": [8, 16, 24, 32], "num_attention_heads": [1] * 4, "decoder_hidden_size": 16}
    config = transformers.SegformerConfig(id2label=dict(enumerate(CLASSES)), initializer_range=0.5, **sizes)
    return transformers.SegformerForSemanticSegmentation(config), transformers.SegformerImageProcessor(size=96)


def mask2former():
    backbone = transformers.SwinConfig(embed_dim=16, depths=[1] * 4, num_heads=[1] * 4, out_indices=[1, 2, 3, 4])
    sizes = {"encoder_layers": 1, "decoder_layers": 2, "num_queries": 6, "init_std": 0.5}
    config = transformers.Mask2FormerConfig(backbone_config=backbone, id2label=dict(enumerate(CLASSES)), **sizes)
    processor = transformers.Mask2FormerImageProcessor(size={"height": 96, "width": 96})
    return transformers.Mask2FormerForUniversalSegmentation(config), processor


@pytest.mark.parametrize("build", [segformer, mask2former])
def test_transformers_gives_the_librarys_own_mask(build, tmp_path, judge_of):
    torch.manual_seed(0)
    model, processor = build()
    model.eval().save_pretrained(tmp_path), processor.save_pretrained(tmp_path)
    files = {"config": "config.json", "preprocessor": "preprocessor_config.json", "weights": "model.safetensors"}
    judge = judge_of(kind="transformers", task="segmentation", **{key: tmp_path / name for key, name in files.items()})
    with torch.inference_mode():
        outputs = model(**processor(images=Image.fromarray(PHOTO), return_tensors="pt"))
    assert judge.classes == CLASSES
    assert_same(judge, processor.post_process_semantic_segmentation(outputs, target_sizes=[PHOTO.shape[:2]])[0])


@pytest.mark.parametrize(("name", "options"), [("lraspp_mobilenet_v3_large", {}), ("fcn_resnet50", {"aux_loss": True})])
def test_torchvision_gives_the_mask_of_its_own_preprocessing(name, options, tmp_path, judge_of):
    torch.manual_seed(0)
    model = get_model(name, weights=None, weights_backbone=None, num_classes=21, **options)
    given = segmentation.FCN_ResNet50_Weights.DEFAULT.transforms(resize_size=96)(Image.fromarray(PHOTO))[None]
    for layer in model.modules():  # so that random weights give more than one class
        layer.momentum = 1
    with torch.no_grad():
        model(torch.cat([given, given.flip(3)]))
        scores = torch.nn.functional.interpolate(model.eval()(given)["out"], PHOTO.shape[:2], mode="bilinear")
    save_file(model.state_dict(), weights := tmp_path / "weights.safetensors")
    judge = judge_of(kind="torchvision", task="segmentation", model=name, weights=weights, input_size=96)
    assert judge.classes[15] == "person"
    assert_same(judge, scores[0].argmax(0))


@pytest.mark.parametrize(("layout", "chooses"), [("nchw", False), ("nhwc", False), ("nchw", True)])
def test_onnx_reads_scores_in_either_layout_and_class_numbers(layout, chooses, tmp_path, judge_of):
    judge = judge_of(**brightest_channel(tmp_path, PHOTO.shape[1::-1], layout, chooses))
    assert_same(judge, PHOTO.argmax(axis=2))


def test_a_wrong_number_of_classes_is_refused_when_the_judge_loads(tmp_path, judge_of):
    table = brightest_channel(tmp_path)
    table["class_names"].write_text(NAMES + "\nbus")
    with pytest.raises(Refusal, match="each of the 4 classes"):
        judge_of(**table)
