import os
import threading

import numpy as np
import pytest

from sequester.datasets.image_files import keep
from sequester.errors import Refusal
from sequester.values import Truth
from sequester_worker.judges.examine import PUT_CHUNK, MemoryCache
from sequester_worker.judges.model import Judge, Model
from tests.support.judging import darknet_table, examined, photos, truth_of


def spy(seen, key="spy", batch=1):
    """A classifier whose scores are the mean of what it saw."""

    def infer(images):
        seen.extend(images)
        return [np.full(1000, image.mean()) for image in images]

    return Judge(key, Model(lambda pixels: pixels, infer, batch=batch), "classification")


def greys(levels):
    return [np.full((4, 6, 3), level, np.uint8) for level in levels]


def run(judge, images, store, cache=None, truth=None):
    pictures = [keep(image, store) for image in images]
    return examined(judge, pictures, truth or truth_of(images), store, min_crop=20, cache=cache or MemoryCache())


@pytest.mark.parametrize("batch", [1, 2, 16])
def test_a_repeated_image_is_judged_once(batch, store):
    seen = []
    evidence = run(spy(seen, batch=batch), greys([5, 9, 5, 1, 9]), store)
    assert evidence.scores[:, 0].tolist() == [5, 9, 5, 1, 9]
    assert len(seen) == 3


def test_known_pixels_need_neither_the_model_nor_the_file(store):
    seen, cache, images = [], MemoryCache(), greys([1, 2, 3])
    run(spy([]), images[:2], store, cache)
    pictures = [keep(image, store) for image in images]
    store.path(pictures[0].blob).unlink()
    evidence = examined(spy(seen), pictures, truth_of(images), store, min_crop=20, cache=cache)
    assert evidence.scores[:, 0].tolist() == [1, 2, 3]
    assert len(seen) == 1


def test_judges_share_no_evidence(store):
    seen, cache = [], MemoryCache()
    run(spy(seen, "one"), greys([1]), store, cache)
    run(spy(seen, "other"), greys([1]), store, cache)
    assert len(seen) == 2


def test_a_failure_keeps_what_was_judged_and_only_the_caller_touches_the_cache(store):
    threads, seen = set(), []

    class Watched(MemoryCache):
        def put(self, judge_key, entries):
            threads.add(threading.current_thread())
            super().put(judge_key, entries)

    images, cache = greys(range(200)), Watched()
    pictures = [keep(image, store) for image in images]
    store.path(max(pictures, key=lambda picture: picture.pixels).blob).unlink()
    with pytest.raises((Refusal, OSError)):
        examined(spy([]), pictures, truth_of(images), store, min_crop=20, cache=cache)
    assert run(spy(seen), images, store, cache).scores[:, 0].tolist() == list(range(200))
    assert 0 < len(seen) <= PUT_CHUNK
    assert threads == {threading.current_thread()}


@pytest.mark.parametrize("scale", [1, 3])
@pytest.mark.parametrize(
    ("box", "crop"),
    [
        ((40, 20, 70, 30), (40, 10, 70, 40)),
        ((50, 30, 52, 32), (41, 21, 61, 41)),
        ((-3, 55, 4, 64), (0, 40, 20, 60)),
        ((10, 20, 90, 30), (10, 0, 90, 60)),
    ],
    ids=["longer side", "min_crop", "shifted inside", "taller than the frame"],
)
def test_crops_are_squares_inside_the_frame_at_any_scale(box, crop, scale, store):
    seen, frame = [], np.random.default_rng(0).integers(0, 256, (60, 100, 3), np.uint8)
    enlarged = frame.repeat(scale, 0).repeat(scale, 1)
    run(spy(seen), [enlarged], store, truth=truth_of([frame], [0], [box]))
    left, top, right, bottom = np.array(crop) * scale
    assert np.array_equal(seen[0], enlarged[top:bottom, left:right])


def test_each_object_of_a_frame_gets_its_own_scores(store):
    frame = np.hstack([np.full((40, 40, 3), level, np.uint8) for level in (10, 200)])
    truth = truth_of([frame, frame], [1, 1, 0], [(50, 5, 60, 15), (5, 5, 15, 15), (50, 5, 60, 15)])
    assert run(spy([], batch=4), [frame, frame], store, truth=truth).scores[:, 0].tolist() == [200, 10, 200]


def test_boxes_of_an_enlarged_picture_are_in_the_items_pixels(store):
    judge = Judge(
        "box",
        Model(np.mean, lambda means: [np.array([[0, 0.5, 0.5, 1, 0.9, 1]] * int(means[0])).reshape(-1, 6)], ["a", "b"]),
        "detection",
    )
    images = greys([2, 0, 1])
    found = run(judge, [image.repeat(4, 0).repeat(4, 1) for image in images], store, truth=truth_of(images))
    assert found.item.tolist() == [0, 0, 2]
    assert found.xyxy.tolist() == [[0, 2, 3, 4]] * 3
    assert found.label.tolist() == [1] * 3


def test_scores_that_are_not_finite_are_refused(store):
    judge = Judge("nan", Model(np.mean, lambda _: [np.full(1000, np.nan)]), "classification")
    with pytest.raises(Refusal, match="not finite"):
        run(judge, greys([1]), store)


def test_a_classifier_needs_objects(store):
    with pytest.raises(Refusal, match="superclasses"):
        run(spy([]), greys([1]), store, truth=Truth(truth_of(greys([1])).items))


@pytest.mark.parametrize("plain", [False, True])
def test_evidence_has_the_same_bits_in_any_company_and_on_any_cores(plain, tmp_path, judge_of, store, monkeypatch):
    table, images, cache = darknet_table(tmp_path), photos(), MemoryCache()
    judge = judge_of(plain, **table)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(5), raising=False)
    together, cached = run(judge, images, store, cache), run(judge, images, store, cache)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(1))
    other_worker = judge_of(plain, **table)
    alone = [run(other_worker, [image], store) for image in images]
    for column in ("xyxy", "score", "label"):
        expected = np.concatenate([getattr(found, column) for found in alone])
        assert len(expected)
        assert getattr(together, column).tobytes() == getattr(cached, column).tobytes() == expected.tobytes()
