"""What a team does: send, submit, wait, and read the board."""

import secrets
import tempfile
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from sequester.client.connection import Connection
from sequester.client.uploads import Progress, Uploader, quiet
from sequester.errors import Refusal

FINAL = ("scored", "failed")
Json = dict[str, Any]


def challenge_path(challenge: str) -> str:
    return f"/challenges/{quote(challenge, safe='')}"


def _base_path(challenge: str, name: str) -> str:
    return f"{challenge_path(challenge)}/bases/{quote(name, safe='')}"


class Place(NamedTuple):
    challenge: str
    track: str
    phase: str

    @classmethod
    def of(cls, text: str) -> "Place":
        parts = text.strip("/").split("/")
        if len(parts) != 3 or not all(parts):
            raise Refusal(f"{text!r} does not name a phase. Write CHALLENGE/TRACK/PHASE, as in haze/enhance/test.")
        return cls(*parts)

    @property
    def path(self) -> str:
        return f"{challenge_path(self.challenge)}/tracks/{quote(self.track)}/phases/{quote(self.phase)}"


class Client(Connection):
    """`phase` is always written CHALLENGE/TRACK/PHASE."""

    def uploader(self, challenge: str) -> Uploader:
        return Uploader(self, challenge_path(challenge))

    def send_image(
        self, challenge: str, what: str | Path, progress: Progress = quiet, add: Sequence[str | Path] = ()
    ) -> str:
        """Send an archive or a local image, without the layers that the server has, and return its digest.

        `what` may also name a pushed image. With `add`, it is the base, which may be one that the challenge offers.
        """
        from sequester.client.images import send

        return send(self.uploader(challenge), str(what), [str(each) for each in add], progress)

    def images(self, challenge: str) -> list[Json]:
        return list(self.pages(f"{challenge_path(challenge)}/images"))

    def image(self, challenge: str, reference: str) -> Json:
        return dict(self.get(f"{challenge_path(challenge)}/images/{quote(reference)}"))

    def delete_image(self, challenge: str, reference: str) -> None:
        self.request("DELETE", f"{challenge_path(challenge)}/images/{self.image(challenge, reference)['digest']}")

    def storage(self, challenge: str) -> Json:
        return dict(self.get(f"{challenge_path(challenge)}/storage"))

    def prune(self, challenge: str) -> Json:
        return dict(self.post(f"{challenge_path(challenge)}/storage/prune"))

    def bases(self, challenge: str) -> list[Json]:
        return list(self.pages(f"{challenge_path(challenge)}/bases"))

    def offer_base(self, challenge: str, name: str, image: str) -> Json:
        return dict(self.request("PUT", _base_path(challenge, name), json={"image": image}).json())

    def withdraw_base(self, challenge: str, name: str) -> None:
        self.get(_base_path(challenge, name))
        self.request("DELETE", _base_path(challenge, name))

    def download_base(self, challenge: str, name: str, target: Path) -> None:
        self.save(f"{_base_path(challenge, name)}/archive", target)

    def send_predictions(self, challenge: str, path: Path, progress: Progress = quiet) -> str:
        """Send a file, or a folder as a zip, and return the upload's name."""
        from sequester.datasets import bundles

        if not path.exists():
            raise Refusal(f"There is no file or folder {path}.")
        if path.is_file() and (bundles.is_zip(path) or bundles.starts_with(path, b"[", b"{")):
            return self.uploader(challenge).upload(path, progress=progress)
        # Any other file's name says what it is, or which image it is about, and an upload has none.
        if path.is_file():
            files = {path.name if path.suffix else f"{path.name}.txt": path}
        else:
            files = {file.relative_to(path).as_posix(): file for file in sorted(path.rglob("*")) if file.is_file()}
        with tempfile.TemporaryDirectory() as folder:
            packed = Path(folder, "predictions.zip")
            with zipfile.ZipFile(
                packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
            ) as archive:
                for name, file in files.items():
                    archive.write(file, name)
            return self.uploader(challenge).upload(packed, progress=progress)

    def submit(
        self,
        phase: str,
        *,
        name: str,
        external_data: str,
        description: str = "",
        image: str | None = None,
        predictions: str | None = None,
        command: Sequence[str] | None = None,
        sample_only: bool = False,
        baseline: bool = False,
    ) -> Json:
        """Create a submission. `image` comes from `send_image`, and `predictions` from `send_predictions`."""
        body = {"name": name, "external_data": external_data, "image": image, "predictions": predictions}
        options = {"description": description, "command": command, "sample_only": sample_only, "baseline": baseline}
        once = {"Idempotency-Key": secrets.token_hex(16)}
        return dict(self.post(f"{Place.of(phase).path}/submissions", body | options, headers=once))

    def submission(self, number: int, wait: float = 0) -> Json:
        return dict(self.get(f"/submissions/{number}", wait=wait))

    def wait(self, number: int, watch: Callable[[Json], None] | None = None) -> Json:
        """Return the submission once it is scored or has failed."""
        while (submission := self.submission(number, 1 if watch else 30))["status"] not in FINAL:
            if watch:
                watch(submission)
        return submission

    def submissions(self, phase: str, *, baselines: bool = False) -> list[Json]:
        return list(self.pages(f"{Place.of(phase).path}/submissions", baselines=baselines))

    def cancel(self, number: int) -> Json:
        return dict(self.post(f"/submissions/{number}/cancel"))

    def retire(self, phase: str, name: str) -> None:
        self.post(f"{Place.of(phase).path}/retire", {"name": name})

    def phase(self, phase: str) -> Json:
        place = Place.of(phase)
        for each in self.get(challenge_path(place.challenge))["phases"]:
            if (each["track"], each["name"]) == (place.track, place.phase):
                return dict(each)
        raise Refusal(f"{place.challenge} has no phase {place.track}/{place.phase}. Its page lists them.")

    def quota(self, phase: str) -> Json:
        return dict(self.get(f"{Place.of(phase).path}/quota"))

    def leaderboard(self, phase: str, *, public: bool = False) -> Json:
        return dict(self.get(f"{Place.of(phase).path}/leaderboard", public=public))

    def moves(self, phase: str) -> list[Json]:
        return list(self.get(f"{Place.of(phase).path}/leaderboard/moves"))

    def commitments(self, phase: str) -> list[Json]:
        return list(self.get(f"{Place.of(phase).path}/commitments"))

    def leaderboard_details(self, phase: str) -> Json:
        first = self.get(path := f"{Place.of(phase).path}/leaderboard/details")
        pages = [first, *(self.get(path, page=page) for page in range(2, first["pages"] + 1))]
        return {"rows": [row for page in pages for row in page["rows"]]}

    def download(self, challenge: str, dataset: str, target: Path) -> None:
        """Save a released dataset as a zip."""
        self.save(f"{challenge_path(challenge)}/datasets/{quote(dataset, safe='')}/download", target)

    def download_sample_outputs(self, number: int, folder: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            self.save(f"/submissions/{number}/sample-outputs", Path(scratch, "outputs.zip"))
            with zipfile.ZipFile(Path(scratch, "outputs.zip")) as archive:
                archive.extractall(folder)

    def create_team(self, challenge: str, name: str) -> Json:
        return dict(self.once("POST", f"{challenge_path(challenge)}/teams", json={"name": name}).json())

    def grant(self, phase: str, team: str, *, submissions: int = 0, failures: int = 0) -> Json:
        body = {"team": team, "submissions": submissions, "failures": failures}
        return dict(self.once("POST", f"{Place.of(phase).path}/grants", json=body).json())

    def reveal(self, phase: str, *, anyway: bool = False) -> Json:
        return dict(self.post(f"{Place.of(phase).path}/reveal", {"anyway": anyway}))
