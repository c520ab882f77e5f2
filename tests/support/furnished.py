"""A challenge with one of everything that a route can name, and someone in each role."""

from datetime import UTC, datetime

import pytest

from sequester.datasets.pinning import portable
from tests.support.challenges import COPY, OTHER_BOX, Small
from tests.support.datasets import noise, voc, write
from tests.support.people import Person, secret_of
from tests.support.pushing import Sender, new_layer
from tests.support.servers import Server

METRICS_TOKEN = "a-token-for-the-metrics-and-nothing-else"
# These take away what other routes need, and so come last.
LAST = ("/close", "/storage/prune", "/team/leave", "/reveal")
READS = ("GET", "HEAD", "OPTIONS")


def turn(route):
    """Sorts (method, path) so that no request spoils a later one."""
    method, path = route
    registers = method == "POST" and path.endswith("/team")
    return method not in READS, registers, path.endswith(LAST), method == "DELETE"


@pytest.fixture(scope="session")
def offline(tmp_path_factory, engine, postgres):
    """On PostgreSQL, which refuses more values than SQLite. No request can make it ask the hub for a model."""
    settings = {"database_url": postgres.create_database(), "metrics_token": METRICS_TOKEN}
    with Server(tmp_path_factory.mktemp("offline"), engine, **settings) as server:
        server.env["HF_HUB_OFFLINE"] = "1"
        server.serve()
        yield server


class Furnished(Small):
    """`ids` fills in a route's path. Whatever a team can own belongs to `sender`'s."""

    def __init__(self, server, folder):
        super().__init__(server, folder, items=6)
        closed = {"dataset": "photos", "results": "live", "closes": datetime.now(UTC)}
        rated = {"protocol": "ug2-2018-inspection", "baselines": ["gamma"], "phases": {"test": closed}}
        write(folder, {f"kept/{name}.png": noise(100 + at) for at, name in enumerate(self.names)})
        write(folder, {f"kept-labels/{name}.xml": voc(("cat", *OTHER_BOX)) for name in self.names})
        split = {"phases": {"test": {"dataset": "kept", "private_share": 0.5}}}
        self.apply(
            dataset={"release": "everything"},
            datasets={"kept": {"format": "voc", "images": "kept", "truth": "kept-labels"}},
            tracks={"inspect": rated, "detect": split},
        )
        self.path, self.sender = f"/challenges/{self.slug}", Sender(self)
        self.ids = {"challenge": self.slug, "track": "restore", "phase": "test", "dataset": "photos"}
        self.ids |= self._of_the_team() | self._of_the_organizers()

    def _of_the_team(self):
        team, layer = self.sender.client, new_layer()
        self.own_image = team.send_image(self.slug, self.image(COPY))
        entry = team.wait(team.submit(self.restore, name="entry", external_data="none", image=self.own_image)["id"])
        manifest = self.sender.manifest([layer])
        self.sender.put_manifest(manifest, "latest").raise_for_status()
        return {
            "submission": entry["id"],
            "frame": 0,
            "kind": "output",
            "invitation": team.post(f"{self.path}/team/invitations", {"email": "member@example.org"})["id"],
            "token": team.post("/me/tokens", {"name": "spare"})["id"],
            "upload": self.sender.upload(b"half", 8),
            "reference": "model:latest",
            "digest": manifest["layers"][0]["digest"],
        }

    def _of_the_organizers(self):
        admin, submission = self.server.admin, self.sender.client.submissions(self.restore)[0]["id"]

        def make(things, **body):
            return admin.post(f"{self.path}/{things}", body)["id"]

        admin.offer_base(self.slug, "model", admin.send_image(self.slug, self.image(COPY)))
        self.invited_organizer = make("organizers/invitations", email="colleague@example.org")
        study, report = make("tracks/inspect/phases/test/studies", show_test_images=True), make("reports")
        link = secret_of(admin.post(f"{self.path}/studies/{study}/links", {})["url"])
        self.sitting = admin.post("/rating/sitting", {"link": link, "rater": "simulated"})
        self.rival = self.team("Rival")
        spare = self.team("Spare").get(f"{self.path}/team")
        application = self.edit(title="Another title").upload()
        assert admin.get(f"{self.path}/reports/{report}", wait=60)["status"] != "waiting"
        self.definition = application.spec.with_sources(portable).model_dump(mode="json")
        self.sources = application.ids
        return {
            "team": spare["id"],
            "organizer": admin.get("/me")["id"],
            "member": spare["members"][0]["id"],
            "name": "model",
            "source": application.ids["datasets.photos"],
            "revision": application.propose()["id"],
            "study": study,
            "table": "ratings",
            "link": link,
            "number": self.sitting["waiting"][0],
            "report": report,
            "verification": admin.post(f"/submissions/{submission}/verifications", {})["id"],
            "announcement": make("announcements", title="Welcome"),
            "sanction": make("sanctions", kind="hidden", reason="They are our own students.", team="Rival"),
            "secret": secret_of(Person(self.server).handed_link(self.slug)),
        }
