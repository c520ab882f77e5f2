"""A limit that is lowered holds for the entries that are already on the board."""

from tests.support.challenges import COPY, detector, when_hidden
from tests.support.datasets import noise, write
from tests.support.images import shell_image
from tests.support.judging import darknet_table


def teams(small, phase):
    return [row["team"] for row in small.server.client().leaderboard(phase)["rows"] if row["team"]]


def test_an_entry_over_a_lowered_time_limit_is_named_and_leaves_until_the_limit_is_raised(small):
    server, slow = small.server, small.apply(tracks={"restore": None}).team("Slow")
    entry = small.enter(slow, small.detect, when_hidden(f"sleep 4; {detector()}", detector()))
    small.enter(small.team("Quick"), small.detect, detector())

    preview = server.run("apply", small.edit(track={"time_limit": 3.9}).file, "--preview", token=server.admin.token)
    assert "would leave their board" in preview.stderr and "time_limit is 3.9 s" in preview.stderr
    assert teams(small, small.detect) == ["Slow", "Quick"]
    assert [each["submission"] for each in small.apply().revision["removed"]] == [entry["id"]]
    assert teams(small, small.detect) == ["Quick"]
    assert slow.submission(entry["id"])["failure"] == "time-limit"

    assert teams(small.apply(track={"time_limit": 60}), small.detect) == ["Slow", "Quick"]
    server.admin.reveal(small.detect)
    assert small.apply(track={"time_limit": 3.9}).revision["removed"] == []
    assert '"time_limit":60' in server.admin.commitments(small.detect)[-1]["statement"].replace(" ", "")
    assert teams(small, small.detect) == ["Slow", "Quick"]


def test_an_entry_over_a_lowered_max_scale_leaves(small):
    judge = {key: str(value) for key, value in darknet_table(small.folder).items()}
    track = {"protocol": "ug2-2019-detection", "judges": ["net"], "sample": "photos"}
    small.apply(dataset={"release": "images"}, judges={"net": judge}, tracks={"restore": track, "detect": None})
    small.enter(small.team("Plain"), small.restore, COPY)
    doubled = write(small.folder, {"large.png": noise(0, (128, 96))}) / "large.png"
    script = "for f in /input/*.png; do cp /large.png /output/$(basename $f); done"
    team = small.team("Large")
    image = team.send_image(small.slug, shell_image(small.folder / "large.tar", script, {"/large.png": doubled}))
    team.wait(team.submit(small.restore, name="entry", external_data="none", image=image)["id"])

    assert small.apply(track={"max_scale": 2}).revision["removed"] == []
    [removed] = small.apply(track={"max_scale": 1.9}).revision["removed"]
    assert (removed["team"], removed["reason"]) == ("Large", "It enlarges images beyond max_scale = 1.9.")
    assert teams(small, small.restore) == ["Plain"]


def test_a_file_with_more_boxes_than_a_lowered_max_detections_leaves(small):
    team = small.apply(dataset={"release": "everything"}, tracks={"restore": None}).team("Many")
    upload = team.send_predictions(
        small.slug, write(small.folder / "two", {"original00.txt": "cat 0.9 8 8 30 30\n" * 2})
    )
    team.wait(team.submit(small.detect, name="entry", external_data="none", predictions=upload)["id"])
    small.predict(small.team("Few"))
    assert [each["team"] for each in small.apply(track={"max_detections": 1}).revision["removed"]] == ["Many"]
    assert teams(small, small.detect) == ["Few"]
