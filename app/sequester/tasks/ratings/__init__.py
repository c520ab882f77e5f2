"""Ratings: do people find each output better than its input? A study asks them."""

from sequester.plugins.metrics import Metric
from sequester.plugins.tasks import Judged, Task
from sequester.stats.estimates import item_means
from sequester.storage.packing import unpack
from sequester.tasks.ratings.metrics import RATERS, RATING, UNRATED, scorer
from sequester.values import Floats, Ratings


def _item_values(judged: Judged, metric: str) -> Floats:
    ratings = unpack(judged.file.read_bytes(), Ratings)
    return item_means(ratings.item, ratings.rating * ratings.weight, len(judged.truth.items))


TASK = Task(
    name="ratings",
    evidence=Ratings,
    metrics=[
        Metric(name=RATING, task="ratings", scorer=scorer, beside=("unweighted-rating",)),
        Metric(name="unweighted-rating", task="ratings", scorer=scorer),
    ],
    protocols={
        "ug2-2018-inspection": {
            "outputs": "images",
            "metrics": [RATING],
            "analysis_metrics": ["contrast", "resolution", "delta-e"],
        }
    },
    judge=RATERS,
    examine=lambda _: UNRATED,  # until a study has closed
    by_people=True,
    # Ratings that are still to come have their cells, with no value.
    judged_items=lambda ratings, truth: sorted(set(ratings.item.tolist())) or truth.scenes,
    item_values=_item_values,
)
