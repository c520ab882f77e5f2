"""What an organizer does: the steps that take a challenge.toml to a server."""

import json
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

from sequester.client.api import Client, Json, challenge_path
from sequester.client.connection import ServerRefusal
from sequester.client.uploads import Progress, quiet
from sequester.datasets.hub import pinned
from sequester.datasets.pinning import hash_by_key, hashed, local_files, portable, source_key
from sequester.errors import Problems, Refusal
from sequester.spec import changes
from sequester.spec.challenge import ChallengeSpec
from sequester.spec.datasets import DatasetSpec
from sequester.spec.judges import JudgeSpec
from sequester.storage.store import file_hash

T = TypeVar("T")
S = TypeVar("S", bound=DatasetSpec | JudgeSpec)
POLL_SECONDS = 0.2
NO_WORKER_SECONDS = 60


@dataclass(frozen=True)
class LocalSource(Generic[S]):
    """A dataset or judge on this machine, with any model from the hub downloaded."""

    spec: S
    files: dict[str, Path]
    hashes: dict[str, str]

    @classmethod
    def of(cls, spec: S) -> "LocalSource[S]":
        spec = spec if isinstance(spec, DatasetSpec) else cast(S, pinned(spec))
        files = local_files(spec)
        return cls(spec, files, hashed(files))

    @property
    def key(self) -> str:
        return source_key(self.spec, self.hashes)


def each_source(spec: ChallengeSpec, work: Callable[[str, DatasetSpec | JudgeSpec], T]) -> dict[str, T]:
    """Run `work` on every source, even after one is refused, so that all problems are reported at once."""
    done, problems = {}, []
    for name, source in spec.sources().items():
        try:
            done[name] = work(name, source)
        except Refusal as refusal:
            problems += [f"{name}: {problem}" for problem in getattr(refusal, "problems", [refusal])]
    if problems:
        raise Problems(problems)
    return done


class Application:
    def __init__(self, client: Client, spec: ChallengeSpec, sources: dict[str, LocalSource[Any]]) -> None:
        self.client, self.sources, self.path = client, sources, challenge_path(spec.slug)
        judges = {name: sources[f"judges.{name}"].spec for name in spec.judges}
        self.spec = spec.model_copy(update={"judges": judges})
        self.ids: dict[str, int] = {}

    def changes(self) -> list[str]:
        try:
            current = self.client.get(f"{self.path}/outline")
        except ServerRefusal as refusal:
            if refusal.status != 404:
                raise
            current = {}
        files = {name: hash_by_key(source.hashes) for name, source in self.sources.items()}
        return list(map(str, changes.changes(current, changes.outline(self.spec, files))))

    def upload(self, progress: Progress = quiet) -> None:
        self.client.post("/challenges", {"slug": self.spec.slug})
        with tempfile.TemporaryDirectory() as folder:
            files: dict[str, Path] = {}
            listings = {}
            for name, source in self.sources.items():
                listing = Path(folder, name)
                listing.write_text(json.dumps(source.hashes))
                listings[name] = file_hash(listing)
                files |= {blob: source.files[path] for path, blob in source.hashes.items()} | {listings[name]: listing}
            self.client.uploader(self.spec.slug).send_blobs(files, progress)
        for name, source in self.sources.items():
            body = {"kind": name.partition(".")[0], "definition": portable(source.spec).model_dump(mode="json")}
            self.ids[name] = self.client.post(f"{self.path}/sources", body | {"files": listings[name]})["id"]

    def prepared(self, name: str, progress: Progress = quiet) -> None:
        """Wait until the server has imported the dataset, or tried the judge."""
        served = time.monotonic()
        while (source := self.client.get(f"{self.path}/sources/{self.ids[name]}"))["status"] == "preparing":
            if not source["stuck"]:
                served = time.monotonic()
            elif time.monotonic() - served > NO_WORKER_SECONDS:
                raise Refusal(f"{source['stuck']} Start one with `sequester worker`, and apply again.")
            progress(source["done"], source["total"])
            time.sleep(POLL_SECONDS)
        if source["problem"]:
            raise Problems(source["problem"].splitlines())

    def propose(self) -> Json:
        definition = self.spec.with_sources(portable).model_dump(mode="json")
        return dict(self.client.post(f"{self.path}/revisions", {"definition": definition, "sources": self.ids}))

    def previewed(self, revision: Json, progress: Progress = quiet) -> Json:
        """Return the revision, once every entry has been scored under it."""
        most = 0
        while revision["pending"]:
            most = max(most, revision["pending"])
            progress(most - revision["pending"], most)
            time.sleep(POLL_SECONDS)
            revision = self.client.get(f"{self.path}/revisions/{revision['id']}")
        return revision

    def apply(self, revision: Json) -> None:
        self.client.post(f"{self.path}/revisions/{revision['id']}/apply")

    def drop(self, revision: Json) -> None:
        self.client.request("DELETE", f"{self.path}/revisions/{revision['id']}")

    def phases(self) -> Iterator[str]:
        return (f"{self.spec.slug}/{track}/{name}" for track, each in self.spec.tracks.items() for name in each.phases)

    def baselines(self, progress: Progress = quiet) -> list[Json]:
        """Wait for every board to be complete, and return the latest submission of each baseline."""
        latest = {
            (phase, each["name"]): each["id"]
            for phase in self.phases()
            for each in reversed(self.client.submissions(phase, baselines=True))
            if not each["retired"] and not each["sample_only"]
        }
        finished: list[Json] = []
        for number in latest.values():
            progress(len(finished), len(latest))
            finished.append(self.client.wait(number))
        while any(board["pending"] > board["failed"] for board in map(self.client.leaderboard, self.phases())):
            time.sleep(POLL_SECONDS)
        return finished
