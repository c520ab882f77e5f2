"""The version of each method but the metrics, which have their own.

Raise one with any change that can move a result, and it is computed again. A plan records the versions that it was made
under. One that it does not name is 1.
"""

from collections.abc import Collection, Mapping

from sequester.plugins.metrics import metric_named
from sequester.spec.tracks import TrackSpec

READERS = 2  # of datasets. What is stored stays as it was read, and the next revision reads it again
METHODS = {
    "judges": 1,  # all that model judges do, from the pixels to the evidence
    "intervals": 2,
    "ranking": 2,  # the rules, the rank ranges, and which entries stand on a board
}
MOVE_NO_VALUE = ("intervals", "ranking")


def of_track(track: TrackSpec) -> dict[str, int]:
    """Return today's version of each method that the track uses."""
    methods = {name: version for name, version in METHODS.items() if name != "judges" or track.model_judges}
    return methods | {name_of(metric): metric_named(metric).version for metric in track.all_metrics}


def name_of(metric: str) -> str:
    return f"metric {metric}"


def newer(versions: Mapping[str, int], than: Mapping[str, int]) -> list[str]:
    """Name the methods whose version is the higher one in `versions`."""
    return [name for name, version in versions.items() if version > than.get(name, 1)]


def in_key(versions: Mapping[str, int], names: Collection[str] | None = None) -> list[dict[str, int]]:
    """Return what these versions add to a key. First versions add nothing, so that stored keys stay valid."""
    raised = {name: versions[name] for name in newer(versions, {}) if names is None or name in names}
    return [raised] if raised else []
