"""A rating track whose entries have a known order, and simulated raters who look at the pixels."""

import csv
import io
from datetime import UTC, datetime, timedelta

import httpx
import numpy as np
from PIL import Image

from tests.support.challenges import Small
from tests.support.datasets import write
from tests.support.servers import eventually

WIDTH, HEIGHT = 96, 64


def scene(seed):
    """Dark blocks, of which a simulated rater prefers the half with the stronger edges."""
    blocks = np.random.default_rng(seed).integers(5, 60, (HEIGHT // 8, WIDTH // 8, 1), np.uint8)
    return blocks.repeat(8, 0).repeat(8, 1).repeat(3, 2)


def halves(png):
    return np.split(np.asarray(Image.open(io.BytesIO(png)), float), 2, axis=1)


def preference(png):
    """For the right half, as the log of the ratio of the two halves' edge strengths."""
    left, right = (np.sqrt((np.diff(half, axis=1) ** 2).mean()) for half in halves(png))
    return float(np.log(right / left))


class Inspection(Small):
    """One live phase, `inspect/test`, with the given built-in baselines."""

    def __init__(self, server, folder, items=12, baselines=("equalize", "gamma")):
        super().__init__(server, folder, items=0)
        self.phase, self.path = f"{self.slug}/inspect/test", f"/challenges/{self.slug}/tracks/inspect/phases/test"
        write(folder, {f"images/scene{at:02}.png": scene(at) for at in range(items)})
        track = {"protocol": "ug2-2018-inspection", "baselines": list(baselines), "memory": "256MB"}
        self.tables["datasets"] = {"photos": {"format": "images", "images": "images"}}
        self.tables["tracks"] = {"inspect": track | {"phases": {"test": {"dataset": "photos", "results": "live"}}}}

    def close_phase(self):
        return self.apply(phase={"closes": datetime.now(UTC)})

    def open_study(self, **design):
        admin = self.server.admin
        self.id = admin.post(f"{self.path}/studies", design | {"show_test_images": True})["id"]
        self.study = f"/challenges/{self.slug}/studies/{self.id}"
        self.url = admin.post(f"{self.study}/links", {})["url"]
        return self

    def progress(self):
        return self.server.admin.get(self.study)

    def export(self, table="ratings"):
        text = self.server.admin.request("GET", f"{self.study}/{table}.csv").content.decode("utf-8-sig")
        return list(csv.DictReader(io.StringIO(text)))

    def rated_board(self):
        eventually(lambda: self.progress()["published"] and not self.server.admin.leaderboard(self.phase)["pending"])
        return self.server.client().leaderboard(self.phase)["rows"]

    def walk_away(self, rater):
        own = "rater_id IN (SELECT id FROM raters WHERE name = :rater AND study_id = :study)"
        then = (datetime.now(UTC) - timedelta(days=1)).strftime("%Y-%m-%d %H:%M:%S")
        self.server.sql(f"UPDATE sittings SET active_at = '{then}' WHERE {own}", rater=rater, study=self.id)

    def rater(self, name, **manner):
        return SimulatedRater(self, name, **manner)


class SimulatedRater:
    """`manner` is "careful", "random", "one key" or "hasty"."""

    def __init__(self, inspection, name, manner="careful", seed=0):
        self.http = httpx.Client(base_url=f"{inspection.server.url}/api/v1/rating", timeout=60, verify=False)
        self.name, self.manner, self.link = name, manner, inspection.url.rpartition("/")[2]
        self.random = np.random.default_rng(seed)

    def arrive(self, **more):
        response = self.http.post("/sitting", json={"link": self.link, "rater": self.name} | more)
        if response.is_success:
            self.sitting = response.json()
            self.http.headers["X-Sitting"] = self.sitting["token"]
        return response

    def look(self, number):
        return self.http.get(f"/sitting/pairs/{number}")

    def answer(self, count=None):
        for number in self.sitting["waiting"][:count]:
            felt = 1.6 * preference(self.look(number).raise_for_status().content) + self.random.normal(0, 0.3)
            careless = {"random": self.random.integers(-2, 3), "one key": 2}
            answer = careless.get(self.manner, np.clip(round(felt), -2, 2))
            time = 120 if self.manner == "hasty" else 600 + self.random.integers(2000 / (1 + abs(felt)))
            given = {"answer": int(answer), "milliseconds": int(time)}
            self.sitting = self.http.post(f"/sitting/pairs/{number}/answer", json=given).raise_for_status().json()
        return self

    def sit(self):
        """Whether there was a sitting to do."""
        return self.arrive().is_success and bool(self.answer().sitting["code"])
