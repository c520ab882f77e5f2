"""A private part and secret judges, from the first entry to the reveal."""

import pytest

from sequester.errors import Refusal
from sequester.features.challenges.models import Challenge
from sequester.features.challenges.plan import Plan
from sequester.features.challenges.sources import release
from sequester.storage.store import Store
from sequester.values import Dataset
from tests.features.reports.test_report import built
from tests.features.submissions.test_visibility import all_that_is_told
from tests.features.submissions.verification.test_verify import verified
from tests.support.boards import path_of
from tests.support.browser import check_page
from tests.support.challenges import COPY, values
from tests.support.judging import darknet_table

JUDGE = "hush-net"


def told(small, client, number):
    pages = [f"/c/{small.restore}?view={view}" for view in ("history", "classes", "judges", "moves")]
    pages += [f"/team/{small.restore}", f"/c/{small.slug}/team", f"/submissions/{number}"]
    pages += [f"/submissions/{number}/viewer", f"/api/v1/submissions/{number}/frames/0?judge=none"]
    for query in ("?outside_data=without", "?public=false", ".csv?outside_data=without"):
        pages.append(f"/api/v1{path_of(small.restore)}/leaderboard{query}")
    texts = [client.http.get(small.server.url + page).text for page in pages]
    return "\n".join([all_that_is_told(small, client, number), *texts])


def reported(small):
    return str([text for name, text in built(small)[1].items() if not name.endswith(".pdf")])


def released_names(small):
    """Of each part's images."""
    query = (
        "SELECT body, secret FROM challenges c JOIN phases ON challenge_id = c.id JOIN plans ON plans.id = current_id"
    )
    [(body, secret)] = small.server.sql(f"{query} WHERE slug = :slug", slug=small.slug)
    plan = Plan.model_validate_json(body)
    dataset = Store(small.server.home / "blobs").load(plan.dataset.content, Dataset)
    names = release.names(Challenge(secret=secret), dataset, "images")
    return ([names[at] for at in each.scored_items(dataset.truth)] for each in (plan.public, plan))


def test_a_private_score_is_in_no_response_before_the_reveal(small):
    team = small.apply(phase={"private_share": 0.7}, track={"decimals": 7}, tracks={"detect": None}).team()
    admin, done = small.server.admin, small.enter(team, small.restore, COPY)
    whole = admin.submission(done["id"])
    assert (done["part"], whole["part"]) == ("public", "private")
    public, private = (f"{values(each)['psnr']:.7f}"[:8] for each in (done, whole))
    assert public != private
    assert all(
        score in told(small, admin, done["id"]) + str(admin.leaderboard(small.restore, public=True))
        for score in (public, private)
    )
    for seen in (told(small, team, done["id"]), told(small, small.server.client(), done["id"]), reported(small)):
        assert public in seen and private not in seen and whole["provenance"]["truth"][:12] not in seen

    findings = verified(small.server, done["id"])
    assert findings["agrees"]
    assert {cell["part"] for cell in findings["cells"]} == {"public", "private"}
    admin.reveal(small.restore)
    assert private in told(small, small.server.client(), done["id"])
    assert team.submission(done["id"])["provenance"] == whole["provenance"]


def test_a_team_that_fits_the_public_part_falls_at_the_reveal(small, browse):
    small.apply(dataset={"release": "images"}, phase={"private_share": 0.7}, tracks={"restore": None})
    admin, visitor = small.server.admin, small.server.client()
    public, private = released_names(small)
    assert (len(public), len(private)) == (4, 8)
    assert values(small.predict(small.team("Fitted"), names=public + private[:2]))["map@0.5"] == 1
    assert values(small.predict(small.team("Sound"), names=public[:2] + private))["map@0.5"] == 0.5
    small.label((8, 8, 30, 31))
    small.apply(phase={"closes": "2020-01-01T00:00:00Z"})
    assert small.revision["rescored"] == [small.detect] and small.revision["moves"] == []

    def scores():
        return [(row["team"], values(row)["map@0.5"]) for row in visitor.leaderboard(small.detect)["rows"]]

    assert scores() == [("Fitted", 1), ("Sound", 0.5)]
    assert visitor.get(f"{path_of(small.detect)}/leaderboard/winners")["winner"] is None
    with pytest.raises(Refusal, match="wait for the reveal"):
        visitor.moves(small.detect)
    admin.reveal(small.detect)
    assert scores() == [("Sound", 1), ("Fitted", 0.25)]
    shown = small.server.run("leaderboard", small.detect, "--moves", token=admin.token).stdout
    assert [line.split() for line in shown.splitlines()[-2:]] == [["Sound", "2", "1", "+1"], ["Fitted", "1", "2", "-1"]]
    page = browse(small.server)
    page.goto(f"{small.server.url}/c/{small.detect}?view=moves")
    assert "down 1" in page.get_by_role("row", name="Fitted").inner_text()
    check_page(page)


def test_a_secret_judge_is_in_no_response_before_the_reveal(small):
    small.tables["judges"] = {JUDGE: {key: str(value) for key, value in darknet_table(small.folder).items()}}
    small.tables["tracks"]["restore"]["phases"]["next"] = {"dataset": "photos", "results": "live"}
    track = {"secret_judges": [JUDGE], "analysis_metrics": ["map@0.5"]}
    team = small.apply(dataset={"release": "everything"}, track=track, tracks={"detect": None}).team()
    admin, done = small.server.admin, small.enter(team, small.restore, COPY)
    assert {cell["judge"] for cell in done["cells"]} == {"reference"}
    made_by = admin.submission(done["id"])["provenance"]
    assert [(judge["name"], judge["device"]) for judge in made_by["judges"]] == [(JUDGE, "cpu"), ("reference", "cpu")]
    assert made_by["image"] and made_by["metrics"] == ["psnr", "ssim", "map@0.5"]
    for client in (team, small.server.client()):
        assert JUDGE not in told(small, client, done["id"])
    assert JUDGE not in reported(small)

    with pytest.raises(Refusal, match=r"secret judges of .*next"):
        admin.reveal(small.restore)
    small.apply(tracks={"restore": {"phases": {"next": {"closes": "2020-01-01T00:00:00Z"}}}})
    admin.reveal(small.restore)
    cells = team.leaderboard(small.restore)["rows"][0]["cells"]
    assert [cell["ranked"] for cell in cells if cell["judge"] == JUDGE] == [False]
    assert team.get(f"/challenges/{small.slug}")["tracks"]["restore"]["secret_judges"] == [JUDGE]


def test_a_split_that_cannot_be_kept_is_refused(small):
    with pytest.raises(Refusal, match=r"detect.phases.test.private_share: 0.99 leaves the public part with nothing"):
        small.apply(phase={"private_share": 0.99})
    with pytest.raises(Refusal, match="no part of it is private"):
        small.apply(phase={"private_share": 0.5}, dataset={"release": "everything"})
    whole = {"detect": {"phases": {"dev": {"dataset": "photos", "results": "live"}}}}
    with pytest.raises(Refusal, match="detect/dev is live and shares 12 images with detect/test, so it gives that"):
        small.apply(dataset={"release": "nothing"}, tracks=whole)


def test_apply_warns_of_what_would_tell_of_a_private_part(small):
    small.apply(tracks={"detect": {"phases": {"test": {"private_share": 0.5}}}}, wait=False)
    hint = "restore/test is live and shares 12 images with detect/test, so it hints at that private part."
    assert hint in small.revision["warnings"]
    small.apply(phase={"private_share": None}, wait=False)
    assert "detect/test has a private part, and this changes it" in str(small.revision["warnings"])
