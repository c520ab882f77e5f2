"""Restoration: how close is each output to its clean reference?"""

from functools import partial
from pathlib import Path

from sequester.plugins.metrics import Metric, Reference
from sequester.plugins.tasks import Kit, Task
from sequester.storage.packing import unpack
from sequester.tasks.restoration import evidence, metrics, reference
from sequester.values import ItemValues

TASK = Task(
    name="restoration",
    evidence=ItemValues,
    metrics=[
        Metric(
            name=name,
            task="restoration",
            compare=compare,
            reference=Reference("scikit-image", partial(reference.mean, name)),
        )
        for name, compare in (("psnr", metrics.psnr), ("ssim", metrics.ssim))
    ],
    protocols={"restoration": {"outputs": "images", "max_scale": 1, "metrics": ["psnr", "ssim"]}},
    truth_key="reference",
    needs="clean images (the key reference)",
    judge="reference",
    examine=evidence.examine,
    depends_on=("references", "metrics"),
    full_reference=True,
    item_worth=reference.item_worth,
    item_values=lambda judged, metric: unpack(judged.file.read_bytes(), ItemValues).values[metric],
    kits={"enhancer": Kit("Write a working container that enhances images.", Path(__file__).parent / "kit")},
)
