"""Classification: which of ImageNet's classes does a model see in each object?"""

from functools import partial

from sequester.plugins.metrics import Metric, Reference
from sequester.plugins.tasks import Task
from sequester.tasks.classification import display, evidence, judges, metrics, reference, truth
from sequester.values import ClassScores

_metric = partial(Metric, task="classification", scorer=metrics.scorer)

TASK = Task(
    name="classification",
    evidence=ClassScores,
    metrics=[
        _metric(name="lrap", reference=Reference("scikit-learn", reference.lrap)),
        _metric(name="m1", reference=Reference("plain loop", partial(reference.top_five_rate, "m1"))),
        _metric(name="m2", reference=Reference("plain loop", partial(reference.top_five_rate, "m2"))),
    ],
    protocols={
        "ug2-2019-classification": {"outputs": "images", "sequences": True, "metrics": ["lrap"], "rule": "points"},
        "ug2-2018-recognition": {"outputs": "images", "max_scale": 1, "metrics": ["m1", "m2"], "rule": "points"},
    },
    formats=truth.FORMATS,
    needs="classified objects (format vatic or classes)",
    models={"timm": judges.TimmSpec, "onnx": judges.OnnxClassifier},
    models_name_classes=False,
    examine=evidence.examine,
    depends_on=("truth", "min_crop"),
    item_worth=reference.item_worth,
    item_values=display.item_values,
    draw_truth=display.draw_truth,
)
