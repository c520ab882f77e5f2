"""Registering and running a team, and one's own API tokens."""

from collections.abc import Sequence

from sequester.client.api import Json, challenge_path
from sequester.client.connection import Connection
from sequester.errors import NotFound


class Teams:
    """The teams and organizers of one challenge, as the client's account sees them."""

    def __init__(self, client: Connection, challenge: str) -> None:
        self.client, self.challenge, self.path = client, challenge, challenge_path(challenge)

    def register(self, name: str, *, affiliation: str, contact: str, tracks: Sequence[str] | None = None) -> Json:
        body = {"name": name, "affiliation": affiliation, "contact": contact, "tracks": tracks}
        return dict(self.client.once("POST", f"{self.path}/team", json=body).json())

    def own(self) -> Json:
        return dict(self.client.get(f"{self.path}/team"))

    def invite(self, email: str, *, to_organize: bool = False) -> Json:
        """Invite someone. The result has a `url` if the link was not emailed."""
        group = "organizers" if to_organize else "team"
        return dict(self.client.post(f"{self.path}/{group}/invitations", {"email": email}))

    def leave(self) -> None:
        self.client.once("POST", f"{self.path}/team/leave")

    def terms(self) -> Json:
        return dict(self.client.get(f"{self.path}/terms"))

    def accept_terms(self, version: str) -> None:
        self.client.post(f"{self.path}/terms", {"version": version})

    def all(self) -> list[Json]:
        return list(self.client.pages(f"{self.path}/teams"))

    def links(self) -> list[Json]:
        return list(self.client.pages(f"{self.path}/links"))

    def approve(self, name: str) -> Json:
        return dict(self.client.post(f"{self._named(name)}/approve"))

    def reject(self, name: str, reason: str = "") -> Json:
        return dict(self.client.post(f"{self._named(name)}/reject", {"reason": reason}))

    def organizers(self) -> list[Json]:
        return list(self.client.get(f"{self.path}/organizers")["members"])

    def remove_organizer(self, email: str) -> None:
        numbers = {each["email"]: each["id"] for each in self.organizers()}
        if (number := numbers.get(email.strip().lower())) is None:
            raise NotFound(f"{email} does not organize {self.challenge}. These do: {', '.join(numbers)}.")
        self.client.once("DELETE", f"{self.path}/organizers/{number}")

    def _named(self, name: str) -> str:
        for team in self.all():
            if team["name"].casefold() == name.casefold():
                return f"{self.path}/teams/{team['id']}"
        raise NotFound(f"{self.challenge} has no team named {name!r}. See `sequester team list {self.challenge}`.")


def join(client: Connection, link: str) -> Json:
    """Accept an invitation."""
    secret = link.strip().rpartition("/")[2]
    return dict(client.once("POST", "/invitations/accept", json={"secret": secret}).json())


class Tokens:
    def __init__(self, client: Connection) -> None:
        self.client = client

    def all(self) -> list[Json]:
        return list(self.client.pages("/me/tokens"))

    def create(self, name: str) -> Json:
        return dict(self.client.once("POST", "/me/tokens", json={"name": name}).json())

    def revoke(self, number: int) -> None:
        self.client.once("DELETE", f"/me/tokens/{number}")
