"""Simulated test sets whose frames are correlated within a video, and whose classes are far from equally common."""

import numpy as np

from sequester.values import ClassScores, Detections, Item, Objects, Truth, TruthBoxes

FRAMES = 5


def _videos(rng, videos, classes):
    """Class k is 1/k as common as the first. How hard a frame is depends on its class, its video and itself."""
    common = 1 / np.arange(1, classes + 1)
    label = rng.choice(classes, videos, p=common / common.sum())
    ease = (0.6 * np.cos(2.4 * label) + rng.normal(0, 1, videos)).repeat(FRAMES) + rng.normal(0, 0.5, videos * FRAMES)
    items = [Item(f"{at:07}", 200, 200, str(at // FRAMES)) for at in range(videos * FRAMES)]
    return items, label.repeat(FRAMES), ease, [str(at) for at in range(classes)]


def detected(rng, videos, classes, skills=(0,)):
    """The truth, and detections for each skill. Each video also has a distractor that lasts through its frames."""
    items, label, ease, names = _videos(rng, videos, classes)
    item, box = np.arange(len(items)), np.tile([10.0, 10, 50, 50], (len(items), 1))
    mistaken = rng.permutation(label[::FRAMES]).repeat(FRAMES)
    lure = rng.normal(-0.5, 1, videos).repeat(FRAMES) + rng.normal(0, 0.5, len(items))
    evidence = []
    for skill in skills:
        score = ease + skill + rng.normal(0, 0.4, videos).repeat(FRAMES)
        off = np.where(score > -0.5, 0, 30)[:, None]
        rows = np.tile(item, 2), np.r_[label, mistaken], np.vstack([box + off, box + 100]), np.r_[score, lure]
        evidence.append(Detections(names, *rows))
    return Truth(items, boxes=TruthBoxes(names, item, label, box, np.zeros(len(items), bool))), evidence


def classified(rng, videos, classes, skills=(0,)):
    """The truth, and class scores for each skill."""
    items, label, ease, names = _videos(rng, videos, classes)
    item = np.arange(len(items))
    evidence = []
    for skill in skills:
        scores = rng.normal(0, 1, (len(items), 30))
        scores[item, label] = 1.5 + ease + skill + rng.normal(0, 0.4, videos).repeat(FRAMES)
        evidence.append(ClassScores(scores))
    return Truth(items, objects=Objects(names, np.eye(classes, 30, dtype=bool), item, label, item // FRAMES)), evidence
