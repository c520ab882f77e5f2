import pytest

from sequester.errors import Failure


def test_boxes_go_to_the_item_that_they_were_written_for(bench):
    script = f"""
        name=$(sha256sum /input/* | grep {bench.pictures[1].blob} | cut -d/ -f3)
        echo "dog 0.5 3 4 20 21" > /output/${{name%.png}}.txt
    """
    found = bench.sh(script, outputs="boxes").outputs
    assert (found.item.tolist(), found.label.tolist(), found.xyxy.tolist()) == ([1], [1], [[3, 4, 20, 21]])


@pytest.mark.parametrize("script", ["true", "mkdir /output/results"])
def test_a_detector_that_writes_no_file_has_failed(bench, script):
    assert bench.sh(script, outputs="boxes").failure == Failure.MISSING_OUTPUT


def test_a_detector_that_finds_nothing_says_so_in_a_file(bench):
    result = bench.sh("echo [] > /output/results.json", outputs="boxes")
    assert (result.failure, result.files, result.outputs.xyxy.shape) == (None, 1, (0, 4))


@pytest.mark.parametrize("rows", ["cat nan 3 4 20 21", "cat 1 3 4 20 21\\n" * 3])
def test_bad_boxes_are_a_bad_output(bench, rows):
    script = f"cd /input; for name in *; do printf '{rows}' > /output/${{name%.png}}.txt; done"
    assert bench.sh(script, outputs="boxes", max_detections=2).failure == Failure.BAD_OUTPUT
