from itertools import count, islice

import numpy as np
import pytest

from sequester.datasets.image_files import decode, keep, pixels_hash
from sequester.errors import Failure, Refusal, RunFailed
from sequester.spec.baselines import needs_sequences, scale_of, steps
from sequester.values import Item, StoredImage
from sequester_worker.baselines.run import CLIP_FRAMES, FILTERS, enhance, run_baseline


def grain(frames, seed=0):
    return list(np.random.default_rng(seed).integers(100, 130, (frames, 20, 24, 3), np.uint8))


def stills(frames, store):
    return [Item(str(n), 24, 20, str(n)) for n in range(len(frames))], [keep(frame, store) for frame in frames]


def test_identity_reads_no_file(store):
    pictures = [StoredImage("absent", "absent", 1, 1)]
    assert run_baseline("identity", [Item("a", 1, 1, "a")], pictures, store) == pictures


def test_chain_runs_left_to_right_and_keeps_the_order_of_items(store):
    frames = grain(9)
    outputs = run_baseline("gamma+identity+bicubic+equalize", *stills(frames, store), store)
    for frame, output in zip(frames, outputs, strict=True):
        assert (output.width, output.height) == (48, 40)
        expected = FILTERS["equalize"](FILTERS["bicubic"](FILTERS["gamma"](frame)))
        assert np.array_equal(decode(store.path(output.blob)), expected)


@pytest.mark.parametrize("baseline", ["temporal", "temporal+unsharp+temporal"])
def test_each_sequence_is_filtered_whole_in_frame_order_and_apart_from_the_others(baseline, store):
    videos = {"long": grain(2 * CLIP_FRAMES + 1), "short": grain(3, seed=1)}
    items = [Item(f"{name}/{n}", 24, 20, name, "all", name, n) for name in videos for n in range(len(videos[name]))]
    items.sort(key=lambda item: item.name)
    pictures = [keep(videos[item.sequence][item.frame], store) for item in items]
    whole = {name: list(enhance(steps(baseline), frames)) for name, frames in videos.items()}
    outputs = run_baseline(baseline, items, pictures, store)
    assert [output.pixels for output in outputs] == [pixels_hash(whole[item.sequence][item.frame]) for item in items]
    assert not set(outputs) & set(pictures)


def test_temporal_never_mixes_stills(store):
    items, pictures = stills(grain(3), store)
    assert run_baseline("temporal", items, pictures, store) == pictures


def test_long_sequence_is_streamed():
    frames = iter(grain(50))
    assert len(list(islice(enhance(["gamma", "temporal"], frames), 10))) == 10
    assert len(list(frames)) == 38


def test_stop_cancels_the_run(store):
    items, pictures = stills(grain(40), store)
    before, asked = len(list(store.folder.glob("??/*"))), count()
    with pytest.raises(RunFailed) as raised:
        run_baseline("gamma", items, pictures, store, stop=lambda: next(asked) >= 5)
    assert raised.value.failure == Failure.CANCELLED
    assert len(list(store.folder.glob("??/*"))) == before and not list(store.incoming.iterdir())


@pytest.mark.parametrize(
    ("baseline", "message"),
    [
        ("clahe+unsharpen", "Did you mean 'unsharp'"),
        ("CLAHE", "Did you mean 'clahe'"),
        ("clahe + unsharp", "a chain such as 'clahe\\+unsharp'"),
        ("clahe+", "no built-in baseline ''"),
        ("gamma+" * 8 + "gamma", "at most 8"),
    ],
)
def test_unknown_baseline_is_refused_with_a_suggestion(baseline, message):
    with pytest.raises(Refusal, match=message):
        steps(baseline)


def test_chain_states_its_scale_and_its_need_for_sequences():
    assert [scale_of(name) for name in ("clahe", "bicubic+clahe", "bicubic+bicubic")] == [1, 2, 4]
    assert [needs_sequences(name) for name in ("clahe", "clahe+temporal")] == [False, True]
