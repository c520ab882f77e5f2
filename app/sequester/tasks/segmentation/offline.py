"""Truth and masks as `sequester score` takes them: straight from their files."""

import tempfile
from pathlib import Path

from sequester.datasets import folders
from sequester.datasets.findings import Findings
from sequester.datasets.frames import UNKNOWN, SourceFrame, find_frames
from sequester.datasets.orientation import shape_of
from sequester.datasets.reading import Reading
from sequester.outputs.masks.files import scene_of
from sequester.outputs.masks.reading import read_masks
from sequester.plugins.tasks import ScoreFiles
from sequester.storage.store import Store
from sequester.tasks.segmentation import evidence
from sequester.tasks.segmentation.truth import MaskDataset, mask_paths, read
from sequester.values import Truth

OPTIONS = {
    "ignore": "A number or a class of the masks that is not scored. Repeat it for more.",
    "colours": "A table with each class's colour, where the true masks are in colour.",
}


def read_files(given: ScoreFiles) -> tuple[evidence.Confusion, Truth, list[str]]:
    colours = next(map(Path, given.options["colours"]), None)
    keys = {
        "truth": given.truth,
        "class_names": given.class_names,
        "colours": colours,
        "ignore": given.options["ignore"],
    }
    spec, findings = MaskDataset.model_validate({"format": "masks", "images": given.truth} | keys), Findings()
    frames = find_frames(given.images, {}, findings) if given.images else _frames_of_masks(given.truth, findings)
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder))
        truth = read(Reading(spec, store, findings, frames))
        findings.stop_at_problems()
        masks = read_masks(given.predictions, [item.name for item in truth.items], truth.images, truth.classes, store)
        return evidence.compare(masks, truth, store), truth, []


def _frames_of_masks(root: Path, findings: Findings) -> list[SourceFrame]:
    found, frames = folders.files(root), []
    for path in mask_paths(found):
        shape = UNKNOWN
        with findings.at(where := folders.place(root, path)):
            shape = shape_of(found[path])
        frames.append(SourceFrame(scene_of(path[:-4]), where, found[path], shape))
    return frames
