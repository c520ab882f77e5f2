from collections import Counter

import pytest

from sequester.errors import Refusal
from sequester.stats.split import split
from sequester.values import Item, Truth


def videos(**counts):
    """Three frames of each, by collection."""
    named = [(collection, f"{collection}{at}") for collection, count in counts.items() for at in range(count)]
    return [Item(f"{group}/{frame}", 8, 8, group, collection) for collection, group in named for frame in range(3)]


def private_groups(items, share=0.7, seed="seed"):
    parts = split(Truth(items), share, seed)
    assert sorted([*parts["public"], *parts["private"]]) == list(range(len(items)))
    public, private = ({items[at].group for at in parts[part]} for part in ("public", "private"))
    assert not public & private
    return private


def test_each_collection_is_split_at_the_share_with_its_videos_whole():
    assert Counter(group[:3] for group in private_groups(videos(uav=20, car=10))) == {"uav": 14, "car": 7}


def test_a_video_in_two_collections_is_on_one_side():
    items = [Item(f"{haze}/{at}", 8, 8, f"scene{at}", haze) for haze in ("thin", "thick") for at in range(10)]
    assert len(private_groups(items)) == 7


def test_the_draw_follows_the_seed_and_not_the_order_or_the_other_collections():
    items = videos(uav=40)
    assert private_groups(items) == private_groups(items[::-1]) != private_groups(items, seed="other")
    assert private_groups(items) < private_groups(videos(car=5, uav=40))
    assert len(private_groups(items) ^ private_groups(videos(uav=41))) <= 2


@pytest.mark.parametrize(("share", "part"), [(0.1, "private"), (0.9, "public")])
def test_a_part_with_nothing_of_a_collection_is_refused(share, part):
    with pytest.raises(Refusal, match=f"the {part} part with nothing of the collection 'car'"):
        split(Truth(videos(uav=20, car=3)), share, "seed")
