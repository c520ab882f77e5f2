from tests.support.challenges import OTHER_BOX, Small, detector, when_hidden
from tests.support.servers import eventually


def test_the_checklist_follows_the_challenge(small):
    def lacking():
        checks = small.server.admin.get(f"/challenges/{small.slug}/checklist")
        return " ".join(problem for check in checks for problem in check["problems"])

    small.apply(tracks={"restore": None})
    mendable = ("Write the rules", "detect/test never closes", "--baseline")
    assert all(words in lacking() for words in (*mendable, "photos has 12")) and "worker" not in lacking()
    small.apply(description="d", rules="r", phase={"closes": "2090-01-01T00:00:00Z"})
    small.enter(small.server.admin, small.detect, detector(), baseline=True)
    assert not any(words in lacking() for words in mendable)


def test_the_queue_shows_a_challenge_only_its_own_jobs(small_on_either, tmp_path):
    small = small_on_either.apply(tracks={"restore": None})
    admin, team = small.server.admin, small.team()
    other = Small(small.server, tmp_path / "other").apply(tracks={"restore": None})
    running = small.send(team, small.detect, when_hidden("sleep 60", detector()))
    eventually(lambda: team.submission(running["id"])["status"] == "running")
    waiting = small.send(team, small.detect, "true")
    queue = admin.get(f"/challenges/{small.slug}/queue")
    elsewhere = admin.get(f"/challenges/{other.slug}/queue")
    for each in (waiting, running):
        team.cancel(each["id"])
    jobs = [(job["submission"], job["team"], job["place"]) for job in queue["jobs"] if job["submission"]]
    assert jobs == [(running["id"], "Team", None), (waiting["id"], "Team", 1)]
    assert not any(job["submission"] for job in elsewhere["jobs"]) and "name" not in elsewhere["workers"][0]


def test_submissions_are_found_by_team_status_and_twin(small):
    small.apply(dataset={"release": "everything"}, tracks={"restore": None})
    first, copy = (small.predict(small.team(name)) for name in ("100% Über", "Copier"))
    small.predict(small.team("Third"), box=OTHER_BOX)

    def found(**filters):
        return [each["id"] for each in small.server.admin.pages(f"/challenges/{small.slug}/submissions", **filters)]

    assert found(only="twins") == [copy["id"]] and found(team="%") == found(team="über") == [first["id"]]
    assert found(status="failed") == found(phase="detect/other") == [] and len(found(status="")) == 3
    events = small.server.admin.get(f"/challenges/{small.slug}/events", about="submission.created")["items"]
    assert [event["actor"] for event in events] == ["Third", "Copier", "100% Über"]
