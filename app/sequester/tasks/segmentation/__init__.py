"""Semantic segmentation: which class does each pixel show?"""

from functools import partial
from pathlib import Path

from sequester.plugins.metrics import Metric, Reference
from sequester.plugins.tasks import Kit, Task
from sequester.tasks.segmentation import display, evidence, judges, metrics, offline, reference, truth

TASK = Task(
    name="segmentation",
    evidence=evidence.Confusion,
    metrics=[
        Metric(
            name=name,
            task="segmentation",
            scorer=metrics.scorer,
            reference=Reference("scikit-learn", partial(reference.value, name)),
            leads=name == "miou",
        )
        for name in ("miou", "pixel-accuracy")
    ],
    protocols={"segmentation": {"outputs": "masks", "metrics": ["miou"]}},
    formats={"masks": truth.FORMAT},
    needs="masks (format masks)",
    outputs="masks",
    pass_on=evidence.pass_on,
    models={
        "transformers": judges.TransformersSegmenter,
        "torchvision": judges.TorchvisionSegmenter,
        "onnx": judges.OnnxSegmenter,
    },
    examine=evidence.examine,
    rename=evidence.renamed,
    item_worth=metrics.item_worth,
    item_values=display.item_values,
    draw_truth=display.draw_truth,
    score_files=offline.read_files,
    score_options=offline.OPTIONS,
    kits={"segmenter": Kit("Write a working container that segments images.", Path(__file__).parent / "kit")},
)
