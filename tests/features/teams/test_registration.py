import pytest
from sqlalchemy import create_engine, event
from sqlalchemy.orm import Session

from sequester.errors import Refusal
from sequester.features.challenges import service as challenges
from sequester.features.teams import service as team_service
from sequester.infra.http import Paging
from tests.support.challenges import Small
from tests.support.people import Person


@pytest.fixture
def owner(small):
    return Person(small.server).signed_up(small.apply(wait=False).slug)


def invited(small, member, address="new@example.org"):
    return member.ok("POST", f"/challenges/{small.slug}/team/invitations", email=address)


def invited_to_organize(small, address="new@example.org"):
    return small.server.admin.post(f"/challenges/{small.slug}/organizers/invitations", {"email": address})


def test_a_team_takes_part_only_while_it_is_approved_and_every_step_is_logged(small_on_either):
    small = small_on_either.apply(wait=False)
    admin, teams = small.server.admin, f"/challenges/{small.slug}/teams"
    person = Person(small.server).signed_up(small.slug)
    team = person.register(small.slug, tracks=["detect"]).json()
    client = person.client()
    with pytest.raises(Refusal, match="waiting for approval"):
        client.send_predictions(small.slug, small.predictions())
    assert person.call("POST", f"{teams}/{team['id']}/approve").status_code == 403
    assert [member["email"] for member in next(admin.pages(teams, status="pending"))["members"]] == [person.email]
    admin.post(f"{teams}/{team['id']}/approve")
    assert client.quota(small.detect)
    assert list(admin.pages(teams, status="pending")) == []
    admin.post(f"{teams}/{team['id']}/reject", {"reason": "Registered twice."})
    with pytest.raises(Refusal, match="was rejected"):
        client.quota(small.detect)
    assert person.ok("GET", f"/challenges/{small.slug}/team")["reason"] == "Registered twice."
    own = "SELECT action FROM events JOIN challenges c ON c.id = challenge_id WHERE slug = :slug"
    logged = {action for (action,) in small.server.sql(own, slug=small.slug)}
    assert {"account.created", "team.created", "member.added", "team.approved", "team.rejected"} <= logged


def test_open_registration_needs_no_approval_and_closed_registration_takes_nobody(small):
    person = Person(small.server).signed_up(small.apply(wait=False, registration="closed").slug)
    assert "closed" in person.register(small.slug).text
    small.apply(wait=False, registration="open")
    assert "Did you mean 'detect'" in person.register(small.slug, tracks=["detcet"]).text
    assert "at least one track" in person.register(small.slug, tracks=[]).text
    assert person.register(small.slug).json()["status"] == "approved"


def test_a_person_is_in_one_team_and_an_invitation_works_once(small_on_either):
    small = small_on_either.apply(wait=False)
    owner = Person(small.server).signed_up(small.slug)
    link = invited(small, owner.in_team(small.slug))["url"]
    assert owner.register(small.slug, "Second").status_code == 409
    guest = Person(small.server).signed_up(small.slug)
    guest.register(small.slug, "Larks")
    assert "one team only" in guest.accept(link).text
    guest.ok("POST", f"/challenges/{small.slug}/team/leave")
    assert guest.accept(link).json() == {"challenge": small.slug, "team": "Owls"}
    assert guest.accept(link).status_code == 404
    assert [team["name"] for team in small.server.admin.pages(f"/challenges/{small.slug}/teams")] == ["Owls"]


def test_whoever_leaves_loses_access_and_cannot_return_by_a_kept_invitation(small, owner):
    leave = f"/challenges/{small.slug}/team/leave"
    assert "nobody left" in owner.in_team(small.slug).call("POST", leave).text
    guest = Person(small.server).signed_up(small.slug)
    guest.accept(invited(small, owner)["url"])
    kept, client = invited(small, guest)["url"], guest.client()
    guest.ok("POST", leave)
    assert guest.accept(kept).status_code == 404
    with pytest.raises(Refusal, match="in no team"):
        client.quota(small.detect)


def test_organizers_and_teams_never_overlap(small, owner):
    with pytest.raises(Refusal, match="cannot organize"):
        invited_to_organize(small, owner.in_team(small.slug).email)
    link = invited_to_organize(small, (second := Person(small.server)).email)["url"]
    assert "cannot organize" in owner.accept(link).text
    assert second.redeem(link).is_success
    assert len(second.ok("GET", f"/challenges/{small.slug}/organizers")["members"]) == 2
    assert "cannot be in a team" in second.register(small.slug, "Insiders").text
    assert "cannot be in a team" in second.accept(invited(small, owner)["url"]).text


def test_a_team_withdraws_only_its_own_invitations(small, owner):
    theirs, organizers = invited(small, owner.in_team(small.slug)), invited_to_organize(small)
    rival = Person(small.server).signed_up(small.slug).in_team(small.slug, "Larks")
    path = f"/challenges/{small.slug}/team/invitations"
    assert [rival.call("DELETE", f"{path}/{each['id']}").status_code for each in (theirs, organizers)] == [404, 404]
    owner.ok("DELETE", f"{path}/{theirs['id']}")
    assert rival.accept(theirs["url"]).status_code == 404


def test_an_account_whose_token_an_organizer_saw_gains_no_other_rights(small, tmp_path):
    team = small.apply(wait=False).team()
    other = Small(small.server, tmp_path / "other").apply(wait=False, registration="open")
    with pytest.raises(Refusal, match="belongs to the team"):
        team.post(f"/challenges/{other.slug}/team", {"name": "Mine", "affiliation": "A", "contact": "a@example.org"})
    with pytest.raises(Refusal, match="belongs to the team"):
        team.post("/invitations/accept", {"secret": invited_to_organize(other)["url"].rpartition("/")[2]})


def test_teams_are_listed_with_their_members_in_two_queries(small):
    small.apply(wait=False)
    for number in range(5):
        small.team(f"Team {number}")
    database, queries = create_engine(f"sqlite:///{small.server.home}/sequester.db"), []
    with Session(database) as db:
        challenge = challenges.get(db, small.slug)
        event.listen(db, "do_orm_execute", queries.append)
        listed = team_service.page(db, challenge, Paging()).items
    database.dispose()
    assert ([len(team.members) for team in listed], len(queries)) == ([1] * 5, 2)


def test_a_removed_organizer_has_no_way_back_nor_into_a_team_and_the_last_one_stays(small_on_either):
    small = small_on_either.apply(wait=False)
    admin, organizers = small.server.admin, f"/challenges/{small.slug}/organizers"
    second = Person(small.server)
    second.redeem(invited_to_organize(small, second.email)["url"])
    kept = second.ok("POST", f"{organizers}/invitations", email="alias@example.org")["url"]
    admin.request("DELETE", f"{organizers}/{second.user['id']}")
    assert (second.call("GET", organizers).status_code, second.accept(kept).status_code) == (403, 404)
    assert "seen its secrets" in second.register(small.slug).text
    [event] = admin.pages(f"/challenges/{small.slug}/events", about="organizer.removed")
    assert (event["actor"], event["details"]["email"]) == ("organizer", second.email)
    with pytest.raises(Refusal, match="no organizer left"):
        admin.request("DELETE", f"{organizers}/{admin.get('/me')['id']}")
