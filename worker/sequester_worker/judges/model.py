"""What every kind of judge is loaded into."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from sequester.errors import Refusal
from sequester.values import Floats, Pixels

IMAGENET_CLASSES = 1000


@dataclass(frozen=True)
class Model:
    """`prepare` takes one image, and `infer` up to `batch` of its results. Both are called from several threads.

    For each image a classifier gives 1,000 scores, and a detector gives rows of x1, y1, x2, y2, score and an index
    into `classes`, with the corners as fractions of the image's width and height.
    """

    prepare: Callable[[Pixels], Any]
    infer: Callable[[Sequence[Any]], Sequence[Floats]]
    classes: list[str] = field(default_factory=list)
    batch: int = 1

    def checked(self, result: Floats) -> Floats:
        """One image's result as it is stored. What could not be scored is refused before it reaches the cache."""
        result = np.asarray(result, "<f4")
        if not np.isfinite(result).all():
            raise Refusal("The judge gave numbers that are not finite. Check its weights.")
        if not self.classes:
            if result.size != IMAGENET_CLASSES:
                raise Refusal(f"The judge gave {result.size} scores. A classifier must give ImageNet's 1,000.")
        elif result.ndim != 2 or result.shape[1] != 6:
            raise Refusal(f"The judge gave an array of shape {result.shape}. A detector must give rows of six numbers.")
        elif not np.isin(result[:, 5], np.arange(len(self.classes))).all():
            raise Refusal(
                f"The judge gave a class outside 0 to {len(self.classes) - 1}. "
                "`class_names` needs a line for each of its classes, the background too if it has a number."
            )
        return result


@dataclass(frozen=True)
class Judge:
    key: str
    model: Model

    @property
    def classes(self) -> list[str]:
        """In the judge's own words: aliases apply when evidence is scored."""
        return self.model.classes


@dataclass(frozen=True)
class Network:
    """Takes images of one size, and gives each image's outputs."""

    run: Callable[[Sequence[Pixels]], list[Sequence[Floats]]]
    size: tuple[int, int]  # width, height
    batch: int


@dataclass(frozen=True)
class Runtime:
    """Where a model runs."""

    device: str
    exported: Path | None  # the place of its ONNX export; None to run it in torch


Loader: TypeAlias = Callable[[Any, Runtime], Model]
