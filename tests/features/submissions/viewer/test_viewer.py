import io
import zipfile

import numpy as np
import pytest
from PIL import Image

from sequester.errors import Refusal
from tests.support.browser import check_page
from tests.support.challenges import BOX, COPY, ITEMS, Small, when_hidden
from tests.support.datasets import noise, write

# One frame gets another's pixels, with text after the end of the PNG.
SPOIL = when_hidden(
    f"{COPY}; f=/output/$(ls /input | head -1); rm $f; (cat /input/$(ls /input | tail -1); echo SMUGGLED) > $f"
)


def frames(client, submission, path="", **params):
    return client.get(f"/submissions/{submission['id']}/frames{path}", **params)


def picture(client, submission, number, kind):
    return client.request("GET", f"/submissions/{submission['id']}/frames/{number}/{kind}").content


def pixels(png):
    return np.asarray(Image.open(io.BytesIO(png)))


def test_a_team_finds_the_frame_that_it_hurt_and_sees_the_difference(small, browse):
    team = small.apply(dataset={"release": "everything"}).team()
    done = small.enter(team, small.restore, SPOIL)
    hurt, *others = frames(team, done, order="hurt")["items"]
    assert hurt["gain"] < 0 and {other["gain"] for other in others} == {0}
    assert frames(team, done, order="helped")["items"][-1] == hurt
    given, output, clean = (picture(team, done, hurt["number"], kind) for kind in ("input", "output", "reference"))
    assert b"SMUGGLED" not in output
    assert (pixels(clean) == noise(small.names.index(hurt["name"]))).all()
    error = np.mean((pixels(output) - pixels(clean).astype(float)) ** 2)
    assert hurt["value"] == pytest.approx(10 * np.log10(255**2 / error), abs=1e-4)

    page = browse(small.server, team.token)
    page.goto(f"/submissions/{done['id']}/viewer?order=hurt")
    page.locator("#name", has_text=hurt["name"]).wait_for()
    check_page(page)
    page.get_by_label("Difference").check()
    page.locator("#truth").uncheck()
    page.get_by_label("Amplify").fill("2")
    drawn = Image.open(io.BytesIO(page.locator(".canvas").screenshot())).convert("RGB").resize((64, 48), Image.NEAREST)
    expected = np.minimum(2 * abs(pixels(output) - pixels(given).astype(int)), 255)
    assert np.median(abs(np.asarray(drawn) - expected)) <= 1
    width = page.locator(".canvas").bounding_box()["width"]
    page.get_by_label("Zoom").fill("4")
    assert page.locator(".canvas").bounding_box()["width"] == pytest.approx(4 * width, rel=0.05)

    small.server.sql("UPDATE runs SET outputs = NULL WHERE submission_id = :id", id=done["id"])
    with pytest.raises(Refusal, match="no output picture"):
        picture(team, done, 0, "output")
    page.reload()
    page.get_by_text("removed to save space").wait_for()
    page.get_by_alt_text("The input").wait_for()


def test_hidden_data_is_shown_to_organizers_only_even_after_the_reveal(small):
    team, admin = small.apply().team(), small.server.admin
    done = small.enter(team, small.restore, COPY)
    admin.reveal(small.restore)
    for client, status in ((team, 403), (small.team("Other"), 404), (small.server.client(), 401), (admin, 200)):
        for path in ("", "/0", "/0/input", "/0/output", "/0/reference"):
            assert client.http.get(f"/submissions/{done['id']}/frames{path}").status_code == status
    assert [frame["name"] for frame in frames(admin, done)["items"]] == small.names
    with pytest.raises(Refusal, match="numbered 0 to 11"):
        frames(admin, done, f"/{ITEMS}")


def test_images_released_under_random_names_keep_them_and_tell_nothing_of_the_truth(small):
    team = small.apply(dataset={"release": "images"}).team()
    done = small.enter(team, small.restore, SPOIL)
    small.server.admin.reveal(small.restore)
    listed = frames(team, done, order="hurt")
    names = [frame["name"] for frame in listed["items"]]
    assert names == sorted(names) and not set(names) & set(small.names)
    assert listed == frames(team, done, order="helped") and {frame["value"] for frame in listed["items"]} == {None}
    one = frames(team, done, "/3")
    assert (one["truth"], one["detections"], one["pictures"]) == (None, None, ["input", "output"])
    for refused in (lambda: picture(team, done, 3, "reference"), lambda: frames(team, done, judge="reference")):
        with pytest.raises(Refusal, match=r"no (reference picture|judge)"):
            refused()
    team.download(small.slug, "photos", small.folder / "release.zip")
    assert zipfile.ZipFile(small.folder / "release.zip").read(f"images/{names[3]}.png") == picture(
        team, done, 3, "input"
    )


def test_a_sealed_score_cannot_be_added_up_from_frames_and_terms_come_first(small):
    team = small.apply(dataset={"release": "everything"}, phase={"results": "sealed"}).team()
    done = small.predict(team, names=small.names[5:])
    assert [(f["name"], f["value"]) for f in frames(team, done, order="helped")["items"]] == [
        (n, None) for n in small.names
    ]
    small.server.admin.reveal(small.detect, anyway=True)
    assert [frame["value"] for frame in frames(team, done, order="helped")["items"]] == [1] * 7 + [0] * 5
    small.apply(terms="Research only.")
    with pytest.raises(Refusal, match="Accept the terms"):
        picture(team, done, 0, "input")


def test_boxes_are_drawn_where_they_lie_and_a_sequence_plays_in_order(server, tmp_path, browse):
    small = Small(server, tmp_path, 60)
    write(
        tmp_path, {"items.csv": "name,sequence\n" + "".join(f"{n},s{at // 3:02}\n" for at, n in enumerate(small.names))}
    )
    team = small.apply(dataset={"release": "everything", "table": "items.csv"}, tracks={"restore": None}).team()
    done = small.predict(team, names=small.names[4:5])
    second = frames(team, done, page=2)
    assert (second["total"], second["pages"], len(second["items"])) == (60, 2, 10)
    page = browse(server, team.token)
    page.goto(f"/submissions/{done['id']}/viewer")
    canvas, (x, y) = page.locator(".canvas"), BOX[:2]
    page.locator("#name", has_text=small.names[4]).wait_for()
    for kind in ("truth", "found"):
        box, frame = page.locator(f"#boxes .{kind} rect").bounding_box(), canvas.bounding_box()
        corner = [(box[axis] - frame[axis]) * 64 / frame["width"] for axis in "xy"]
        assert corner == pytest.approx([x, y], abs=0.3)
    page.evaluate(
        "seen = []; new MutationObserver(([{target}]) => seen.push(target.textContent))"
        ".observe(document.getElementById('name'), {childList: true})"
    )
    page.get_by_role("button", name="Play").click()
    page.wait_for_function("() => seen.length >= 3")
    assert page.evaluate("seen")[:3] == [small.names[at] for at in (5, 3, 4)]
