"""Counts, for each image, the pixels of each true class that were given each class. No mask is kept."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from sequester.datasets.aliases import new_labels
from sequester.datasets.written_images import THREADS
from sequester.errors import Refusal
from sequester.outputs.masks import files
from sequester.outputs.masks.reading import Masks
from sequester.plugins.tasks import Examination, View
from sequester.storage.store import Store
from sequester.values import Floats, Ints, StoredImage, Truth


@dataclass(frozen=True)
class Confusion:
    """One row for each cell of an image's confusion matrix that is not zero."""

    classes: list[str]
    item: Ints
    true: Ints  # into the truth's classes
    found: Ints  # into `classes`. -1 is a class that the dataset does not have
    pixels: Ints


def count(true: Ints, found: Ints, classes: int) -> Ints:
    """Return rows of the true class, the found class and the number of pixels, without the ignored pixels."""
    true, found = true.ravel(), found.ravel()
    # Masks are mostly long runs of one class, so runs are counted and not pixels.
    starts = np.r_[0, np.flatnonzero((true[1:] != true[:-1]) | (found[1:] != found[:-1])) + 1]
    width, lengths = int(found[starts].max()) + 1, np.diff(starts, append=len(true))
    counts = np.bincount(true[starts].astype(np.int64) * width + found[starts], lengths)[: classes * width]
    pairs = np.flatnonzero(counts)
    return np.column_stack([*np.divmod(pairs, width), counts[pairs].astype(np.int64)])


def plain_count(true: Ints, found: Ints, classes: int) -> Ints:
    """Do the same with scikit-learn."""
    from sklearn.metrics.cluster import contingency_matrix

    true, found = true[true < classes], found[true < classes]
    matrix = contingency_matrix(true, found)
    rows, columns = np.nonzero(matrix)
    return np.column_stack([np.unique(true)[rows], np.unique(found)[columns], matrix[rows, columns]])


def compare(masks: Masks, truth: Truth, store: Store, counter: Callable[..., Ints] = count) -> Confusion:
    def rows(true: StoredImage, found: StoredImage) -> Ints:
        return counter(*(files.load(store.path(mask.blob)) for mask in (true, found)), len(truth.classes))

    store.fetch(mask.blob for mask in [*truth.images, *masks.images])
    with ThreadPoolExecutor(THREADS) as pool:
        return _joined(masks.classes, list(pool.map(rows, truth.images, masks.images)))


def pass_on(given: Examination) -> Confusion:
    return compare(given.outputs, given.dataset.truth, given.store, plain_count if given.plain else count)


def examine(given: Examination) -> Confusion:
    """Show each image to a model. Its mask is brought to the truth's size, so an enlarged image is scored alike."""
    truth, counter = given.dataset.truth, plain_count if given.plain else count

    def keep(view: View, result: Floats) -> bytes:
        true = files.load(given.store.path(cast(StoredImage, view.given).blob))
        found = checked(result, len(given.classes))
        down, across = (
            (2 * np.arange(new) + 1) * old // (2 * new) for new, old in zip(true.shape, found.shape, strict=True)
        )
        # The ignored pixels are counted too, so that what is cached does not depend on the number of classes.
        return counter(true, found[down][:, across], int(true.max()) + 1).astype("<i8").tobytes()

    stored = given.run_model([*map(View.whole, given.outputs, truth.images)], keep)
    each = (np.frombuffer(rows, "<i8").reshape(-1, 3) for rows in stored)
    return _joined(given.classes, [rows[rows[:, 0] < len(truth.classes)] for rows in each])


def checked(result: Floats, classes: int) -> Ints:
    if result.ndim != 2 or not result.size:
        raise Refusal(f"The judge gave an array of shape {result.shape}. It must give a class number for each pixel.")
    numbers = result.astype(np.int32)
    if numbers.min() < 0 or numbers.max() >= classes or (numbers != result).any():
        raise Refusal(f"The judge gave a class outside 0 to {classes - 1}. `class_names` needs a line for each class.")
    return numbers


def _joined(classes: Sequence[str], each: list[Ints]) -> Confusion:
    true, found, pixels = np.concatenate(each).astype(np.int64).T.copy()
    return Confusion(list(classes), np.arange(len(each)).repeat([len(rows) for rows in each]), true, found, pixels)


def renamed(confusion: Confusion, aliases: Mapping[str, str], classes: Sequence[str]) -> Confusion:
    found = new_labels(confusion.classes, aliases, classes)[confusion.found]
    return replace(confusion, classes=list(classes), found=found)
