import pytest

from sequester.errors import Refusal
from sequester.features.challenges.plan import Plan
from tests.support.challenges import BOX, COPY, OTHER_BOX, detector, values
from tests.support.datasets import noise, write
from tests.support.judging import darknet_table
from tests.support.servers import eventually


def order(client, phase):
    return [row["team"] for row in client.leaderboard(phase)["rows"]]


def runs(small, submission):
    return small.server.sql("SELECT id FROM runs WHERE submission_id = :id", id=submission["id"])


def evidence_keys(small):
    """What the judges of `restore` would be asked, for any one run."""
    [(body,)] = small.server.sql(
        "SELECT body FROM plans JOIN phases ON current_id = plans.id JOIN challenges ON challenge_id = challenges.id "
        "WHERE slug = :slug AND track = 'restore'",
        slug=small.slug,
    )
    plan = Plan.model_validate_json(body)
    return {judge: plan.evidence_key(judge, "outputs") for judge in plan.track.all_judges}


def test_corrected_labels_are_previewed_and_then_rescored_from_stored_outputs(small_on_either):
    small = small_on_either.apply()
    server, first, second = small.server, small.team("First"), small.team("Second")
    superseded = small.enter(second, small.detect, detector(BOX))
    entries = [small.enter(first, small.detect, detector(BOX)), small.enter(second, small.detect, detector(OTHER_BOX))]
    before = [runs(small, entry) for entry in entries], second.quota(small.detect)

    small.label(OTHER_BOX)
    preview = server.json("apply", small.file, "--preview", token=server.admin.token)
    assert [(move["team"], move["before"], move["after"]) for move in preview["moves"]] == [
        ("Second", 2, 1),
        ("First", 1, 2),
    ]
    assert (
        order(first, small.detect) == ["First", "Second"] and values(first.submission(entries[0]["id"]))["map@0.5"] == 1
    )

    applied = server.run("apply", small.file, token=server.admin.token)
    assert "These ranks would move" in applied.stderr
    assert "change the labels of datasets.photos: 12 files changed" in applied.stderr
    assert (
        order(first, small.detect) == ["Second", "First"] and values(first.submission(entries[0]["id"]))["map@0.5"] == 0
    )
    assert eventually(lambda: second.submission(superseded["id"])["cells"])[0]["value"] == 0
    assert ([runs(small, entry) for entry in entries], second.quota(small.detect)) == before


def test_a_new_judge_runs_no_container_and_a_fixed_label_no_judge(small):
    team = small.apply().team()
    entry = small.enter(team, small.restore, COPY)
    ran = runs(small, entry)
    judge = {key: str(value) for key, value in darknet_table(small.folder).items()}
    track = {"analysis_judges": ["net"], "analysis_metrics": ["map@0.15"]}
    small.apply(judges={"net": judge}, tracks={"restore": track})
    assert {cell["judge"] for cell in team.submission(entry["id"])["cells"]} == {"net", "reference"}
    keys = evidence_keys(small)
    small.label(OTHER_BOX)
    assert small.apply().revision["rescored"]
    assert runs(small, entry) == ran and evidence_keys(small) == keys and set(keys) == {"net", "reference"}


def test_apply_names_the_classes_that_a_judge_cannot_output(small):
    judge = {key: str(value) for key, value in darknet_table(small.folder).items()}
    (small.folder / "net.names").write_text("kitten\nlight\ncup\n")
    small.apply(judges={"net": judge}, tracks={"detect": {"baseline_judges": ["net"]}})
    assert any("never output" in warning and ": cat." in warning for warning in small.revision["warnings"])
    small.apply(judges={"net": {"aliases": {"kitten": "cat"}}})
    assert small.revision["warnings"] == []


def test_a_broken_judge_is_refused_at_apply(small):
    judge = {key: str(value) for key, value in darknet_table(small.folder).items()}
    (small.folder / "net.weights").write_bytes(b"\0" * 100)
    with pytest.raises(Refusal, match=r"judges\.net: .*net\.weights") as refusal:
        small.apply(judges={"net": judge})
    assert str(small.server.home) not in str(refusal.value)
    assert small.slug not in [challenge["slug"] for challenge in small.server.client().pages("/challenges")]


def test_new_images_run_containers_again_and_are_sealed_again(small):
    team = small.apply(phase={"results": "sealed"}).team()
    entry = small.enter(team, small.restore, COPY)
    small.server.admin.reveal(small.restore, anyway=True)
    old = values(team.submission(entry["id"]))
    write(small.folder, {"images/original00.png": noise(0)})
    assert small.apply().revision["changes"] == ["change the images of datasets.photos: 1 file changed"]
    assert team.submission(entry["id"])["cells"] is None
    assert values(small.server.admin.submission(entry["id"]))["psnr"] > old["psnr"]


def test_a_phase_with_submissions_cannot_be_removed(small):
    small.enter(small.apply().team(), small.detect, detector())
    small.apply(tracks={"restore": None})
    with pytest.raises(Refusal, match="no track 'restore'"):
        small.server.client().leaderboard(small.restore)
    with pytest.raises(Refusal, match="Teams have submitted"):
        small.apply(tracks={"detect": None})


def test_applying_the_same_file_again_changes_nothing(small):
    small.apply()
    assert small.apply().revision["changes"] == small.revision["rescored"] == []
    assert len(small.server.admin.submissions(small.restore)) == 1


def test_baselines_follow_the_file_and_an_organizers_container_is_one_too(small):
    small.apply(tracks={"restore": {"baselines": ["gamma", "clahe+unsharp"]}})
    small.enter(small.server.admin, small.restore, COPY, "ours", baseline=True)
    small.apply(tracks={"restore": {"baselines": ["gamma"]}})
    rows = small.server.client().leaderboard(small.restore)["rows"]
    assert {(row["name"], row["rank"]) for row in rows} == {("gamma", None), ("identity", None), ("ours", None)}


def test_super_resolved_outputs_are_judged_where_the_track_allows_them(small):
    judge = {key: str(value) for key, value in darknet_table(small.folder).items()}
    track = {"protocol": "ug2-2019-detection", "judges": ["net"], "baselines": ["bicubic"]}
    small.apply(judges={"net": judge}, tracks={"restore": track})
    assert {row["name"] for row in small.server.client().leaderboard(small.restore)["rows"]} == {"identity", "bicubic"}
    with pytest.raises(Refusal, match="beyond max_scale"):
        small.apply(tracks={"restore": {"max_scale": 1}})


def test_every_change_is_in_the_audit_log(small):
    team = small.apply(dataset={"release": "everything"}, tracks={"restore": None}).team()
    small.predict(team)
    team.retire(small.detect, "entry")
    small.server.admin.grant(small.detect, "Team", submissions=1)
    small.server.admin.reveal(small.detect)
    actions = [event["action"] for event in small.server.admin.pages(f"/challenges/{small.slug}/events")]
    assert set(actions) >= {
        *("challenge.created", "organizer.added", "source.added", "revision.proposed", "revision.applied"),
        *("team.created", "member.added", "submission.created", "submission.scored", "algorithm.retired"),
        *("quota.granted", "phase.revealed"),
    }


def test_a_dry_run_reports_statistics_or_all_problems_and_needs_no_server(small):
    report = small.server.json("apply", small.edit().file, "--dry-run", "--teams", 10)
    assert report["datasets"]["photos"]["classes"] == {"cat": 12}
    assert report["estimates"]["detect/test"]["gpu_hours_at_limit"] == 30
    assert "boxes of 16-31 px" in small.server.run("apply", small.file, "--dry-run").stdout
    (small.folder / "labels/original01.xml").unlink()
    (small.folder / "labels/original02.xml").write_text("<annotation>")
    done = small.server.run(
        "apply", small.edit(datasets={"more": {"format": "images", "images": "gone"}}).file, "--dry-run"
    )
    assert done.returncode == 1 and all(word in done.stderr for word in ("original01", "original02", "gone"))
