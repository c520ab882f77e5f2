"""A protocol is a named set of defaults for a track."""

from typing import Any

PROTOCOLS: dict[str, dict[str, Any]] = {
    "ug2-2019-detection": {
        "outputs": "images",
        "metrics": ["map@0.15", "map@0.25", "map@0.5", "map@0.75", "map@0.9"],
        "rule": "points",
        "must_beat_baseline": False,
    },
    "ug2-2019-classification": {"outputs": "images", "sequences": True, "metrics": ["lrap"], "rule": "points"},
    "ug2-2019-poor-visibility": {"outputs": "boxes", "metrics": ["map@0.5", "map@0.6", "map@0.7", "map@0.8"]},
    "ug2-2018-recognition": {"outputs": "images", "max_scale": 1, "metrics": ["m1", "m2"], "rule": "points"},
    "ug2-2018-inspection": {
        "outputs": "images",
        "metrics": ["rating"],
        "analysis_metrics": ["contrast", "resolution", "delta-e"],
    },
    "restoration": {"outputs": "images", "max_scale": 1, "metrics": ["psnr", "ssim"]},
}
