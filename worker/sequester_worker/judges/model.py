"""What every kind of judge is loaded into."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from sequester.errors import Refusal
from sequester.values import Floats, Pixels


@dataclass(frozen=True)
class Model:
    """`prepare` takes one image, and `infer` up to `batch` of its results. Both are called from several threads.

    docs/judges.md says what each task expects of the results.
    """

    prepare: Callable[[Pixels], Any]
    infer: Callable[[Sequence[Any]], Sequence[Floats]]
    classes: list[str] = field(default_factory=list)
    batch: int = 1


def one_at_a_time(judge: Callable[[Pixels], Floats], classes: list[str]) -> Model:
    return Model(lambda pixels: pixels, lambda images: [*map(judge, images)], classes)


def finite(result: Floats) -> Floats:
    """Return one image's result in float32, unless it could not be scored."""
    if not np.isfinite(result := np.asarray(result, np.float32)).all():
        raise Refusal("The judge gave numbers that are not finite. Check its weights.")
    return result


@dataclass(frozen=True)
class Judge:
    key: str
    model: Model
    task: str

    @property
    def classes(self) -> list[str]:
        """Return the judge's own class names. Aliases apply when evidence is scored."""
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
