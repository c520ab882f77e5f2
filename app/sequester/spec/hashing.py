"""The fields of each table that go into its hashes. A field that is added to a spec changes no hash by itself.

Stored sources, evidence and published commitments rest on these lists, so a released one is never edited.
"""

from collections.abc import Collection
from typing import Any

from sequester.spec.base import Spec
from sequester.spec.datasets import DatasetSpec
from sequester.spec.judges import (
    DarknetSpec,
    OnnxSpec,
    PluginSpec,
    TimmSpec,
    TorchvisionSpec,
    TransformersSpec,
    YunetSpec,
)
from sequester.spec.tracks import PhaseSpec, TrackSpec

_JUDGE = "kind aliases"
_DETECTOR = f"{_JUDGE} min_score max_detections"

# Format version 1. These are always hashed.
FIRST: dict[type[Spec], str] = {
    DatasetSpec: "format images truth class_names superclasses reference charts folders table unlabelled boxes_drawn "
    "release",
    DarknetSpec: f"{_DETECTOR} config weights class_names input_size nms_iou yolo_floor",
    TransformersSpec: f"{_DETECTOR} model revision config preprocessor weights input_size",
    TorchvisionSpec: f"{_DETECTOR} model weights class_names input_size nms_iou",
    YunetSpec: f"{_DETECTOR} weights input_size nms_iou",
    TimmSpec: f"{_JUDGE} model revision config weights",
    OnnxSpec: f"{_DETECTOR} task weights channels pixel_max mean std layout input_size resize output class_names "
    "nms_iou",
    PluginSpec: f"{_JUDGE} plugin task config weights class_names options",
    TrackSpec: "protocol outputs sequences sample judges analysis_judges secret_judges metrics analysis_metrics "
    "min_crop baselines baseline_judges rule must_beat_baseline points_per decimals max_algorithms time_limit memory "
    "cpus gpu max_scale max_detections max_output",
    PhaseSpec: "dataset opens closes results private_share requires submissions_per_day submissions_total max_failures",
}

# By the format version that added them. Each has the value that an earlier table meant, and at which it is left out.
ADDED: dict[int, dict[type[Spec], dict[str, Any]]] = {
    2: {DarknetSpec: {"resize": "stretch"}},
}

# These change no score and no rule.
NOT_HASHED: dict[type[Spec], str] = {DatasetSpec: "allow_overlap", TrackSpec: "title phases"}


def hashed_fields(spec: Spec, *, without: Collection[str] = (), nulls: bool = True) -> dict[str, Any]:
    """Return the fields to hash, as JSON values. With no `nulls`, those of version 1 are left out when not set."""
    first = set(FIRST[type(spec)].split()).difference(without)
    added = {key: meant for tables in ADDED.values() for key, meant in tables.get(type(spec), {}).items()}
    later = {
        key: value for key, value in spec.model_dump(mode="json", include=set(added)).items() if value != added[key]
    }
    return spec.model_dump(mode="json", include=first, exclude_none=not nulls) | later
