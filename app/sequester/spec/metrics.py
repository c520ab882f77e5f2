"""The names of metrics, and the evidence that each one needs."""

from typing import Literal

from sequester.errors import Refusal

Task = Literal["detection", "classification", "reference"]
REFERENCE = "reference"  # the judge that compares outputs with a dataset's clean images


def task_of(metric: str) -> Task:
    if metric.startswith("map@") or metric == "coco-ap":
        return "detection"
    if metric in ("lrap", "m1", "m2"):
        return "classification"
    if metric in ("psnr", "ssim"):
        return "reference"
    raise Refusal(f"There is no metric {metric!r}.")
