import pytest

from sequester.errors import Refusal
from tests.support.people import Person


def test_a_team_registers_invites_and_accepts_the_terms_from_the_terminal(small, tmp_path):
    slug, server = small.apply(wait=False, dataset={"release": "images"}, terms="Research only.").slug, small.server
    owner, guest = (Person(server).signed_up(slug).client() for _ in range(2))
    details = ("--affiliation", "A lab", "--contact", "lab@example.org", "--track", "detect")
    assert server.json("team", "register", slug, "[b]Owls", *details, token=owner.token)["status"] == "pending"
    assert "[b]Owls" in server.run("team", "list", slug, token=server.admin.token).stdout
    assert server.json("team", "approve", slug, "[b]owls", token=server.admin.token)["tracks"] == ["detect"]
    link = server.json("team", "invite", slug, "guest@example.org", token=owner.token)["url"]
    assert server.json("team", "join", link, token=guest.token)["team"] == "[b]Owls"

    def is_barred(client):
        return "Accept the terms" in client.http.get(f"/challenges/{slug}/datasets/photos/download").text

    read = server.run("terms", slug, token=guest.token)
    assert (read.returncode, read.stdout, is_barred(guest)) == (1, "Research only.\n", True)
    assert server.run("terms", slug, "--accept", token=guest.token).returncode == 0
    guest.download(slug, "photos", tmp_path / "photos.zip")
    assert is_barred(owner)
    earlier = guest.get(f"/challenges/{slug}/terms")["version"]
    small.apply(wait=False, terms="Teaching only.")
    with pytest.raises(Refusal, match="have changed"):
        guest.post(f"/challenges/{slug}/terms", {"version": earlier})
    assert is_barred(guest)


def test_tokens_are_made_listed_and_revoked_from_the_terminal(small):
    server, first = small.server, small.apply(wait=False).team().token
    second = server.json("token", "create", "CI", token=first)["token"]
    newer, older = server.json("token", "list", token=second)
    assert newer["name"] == "CI"
    assert server.run("token", "revoke", older["id"], token=second).returncode == 0
    assert "does not know that token" in server.run("token", "list", token=first).stderr


def test_organizers_are_invited_listed_and_removed_from_the_terminal(small):
    server, slug, second = small.server, small.apply(wait=False).slug, Person(small.server)
    second.redeem(server.json("organizer", "invite", slug, second.email, token=server.admin.token)["url"])
    token = second.client().token
    assert server.run("organizer", "remove", slug, "Organizer@example.org", token=token).returncode == 0
    assert [each["email"] for each in server.json("organizer", "list", slug, token=token)] == [second.email]
