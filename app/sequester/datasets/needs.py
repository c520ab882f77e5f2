"""A rough idea of the disk and the time that a phase will take, from stated assumptions and nothing measured."""

from dataclasses import dataclass

from sequester.spec.tracks import TrackSpec
from sequester.storage.store import Store
from sequester.values import Dataset

IMAGE_BYTES = 10 * 10**9
CONTAINER_SECONDS = 1.0  # for an item
JUDGE_SECONDS = 0.03  # for an item and a judge, on a GPU
ASSUMPTIONS = (
    f"one {IMAGE_BYTES // 10**9} GB image and one run for each algorithm, outputs as large as the inputs, "
    f"{CONTAINER_SECONDS:g} s an item in the container and {JUDGE_SECONDS:g} s in each judge"
)


@dataclass(frozen=True)
class Needs:
    data_bytes: int
    output_bytes: int
    image_bytes: int
    gpu_hours: float
    gpu_hours_at_limit: float  # if every container takes the whole time limit


def estimate(track: TrackSpec, dataset: Dataset, store: Store, teams: int) -> Needs:
    size = sum(store.path(image.blob).stat().st_size for image in dataset.pictures)
    items, runs = len(dataset.pictures), teams * track.max_algorithms
    judged = len(track.all_baselines) + (runs if track.judged else 0)
    judging = judged * items * len(track.model_judges) * JUDGE_SECONDS
    return Needs(
        data_bytes=size,
        output_bytes=max(judged - 1, 0) * size,
        image_bytes=runs * IMAGE_BYTES,
        gpu_hours=(judging + runs * min(items * CONTAINER_SECONDS, track.time_limit)) / 3600,
        gpu_hours_at_limit=(judging + runs * track.time_limit) / 3600,
    )
