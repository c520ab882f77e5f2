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

    def send_image(self, challenge: str, what: str | Path, progress: Progress = quiet) -> str:
        """Sends an archive or a local image, without the layers that the team sent before. Returns its digest."""
        from sequester.containers.local import opened

        with opened(what) as (image, store):
            self.uploader(challenge).send_blobs({blob: store.path(blob) for blob in image.blobs}, progress)
        parts = {"config": image.config, "layers": [layer.blob for layer in image.layers]}
        return str(self.post(f"{challenge_path(challenge)}/images", parts)["digest"])

    def send_predictions(self, challenge: str, path: Path, progress: Progress = quiet) -> str:
        """Sends a file, or a folder as a zip. Returns the upload's name."""
        if not path.exists():
            raise Refusal(f"There is no file or folder {path}.")
        if path.is_file() and path.suffix.lower() != ".txt":
            return self.uploader(challenge).upload(path, progress=progress)
        # A text file's name says which image it is about, and an upload has none.
        files, root = ([path], path.parent) if path.is_file() else (sorted(path.rglob("*")), path)
        with tempfile.TemporaryDirectory() as folder:
            packed = Path(folder, "predictions.zip")
            with zipfile.ZipFile(
                packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
            ) as archive:
                for file in filter(Path.is_file, files):
                    archive.write(file, file.relative_to(root))
            return self.uploader(challenge).upload(packed, progress=progress)

    def submit(
        self,
        phase: str,
        *,
        name: str,
        external_data: str,
        image: str | None = None,
        predictions: str | None = None,
        command: Sequence[str] | None = None,
        sample_only: bool = False,
        baseline: bool = False,
    ) -> Json:
        """`image` comes from `send_image`, and `predictions` from `send_predictions`."""
        body = {"name": name, "external_data": external_data, "image": image, "predictions": predictions}
        options = {"command": command, "sample_only": sample_only, "baseline": baseline}
        once = {"Idempotency-Key": secrets.token_hex(16)}
        return dict(self.post(f"{Place.of(phase).path}/submissions", body | options, headers=once))

    def submission(self, number: int, wait: float = 0) -> Json:
        return dict(self.get(f"/submissions/{number}", wait=wait))

    def wait(self, number: int, watch: Callable[[Json], None] | None = None) -> Json:
        """The submission once it is scored or has failed."""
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

    def quota(self, phase: str) -> Json:
        return dict(self.get(f"{Place.of(phase).path}/quota"))

    def leaderboard(self, phase: str) -> Json:
        return dict(self.get(f"{Place.of(phase).path}/leaderboard"))

    def leaderboard_details(self, phase: str) -> Json:
        return dict(self.get(f"{Place.of(phase).path}/leaderboard/details"))

    def download(self, challenge: str, dataset: str, target: Path) -> None:
        """Writes a released dataset as a zip, under its name only once it is whole."""
        path, part = f"{challenge_path(challenge)}/datasets/{quote(dataset, safe='')}/download", Path(f"{target}.part")
        self.get(challenge_path(challenge))
        with self.http.stream("GET", path) as response:
            self.checked(response)
            with part.open("wb") as file:
                file.writelines(response.iter_bytes())
        part.replace(target)

    def create_team(self, challenge: str, name: str) -> Json:
        return dict(self.once("POST", f"{challenge_path(challenge)}/teams", json={"name": name}).json())

    def grant(self, phase: str, team: str, *, submissions: int = 0, failures: int = 0) -> Json:
        body = {"team": team, "submissions": submissions, "failures": failures}
        return dict(self.once("POST", f"{Place.of(phase).path}/grants", json=body).json())

    def reveal(self, phase: str) -> Json:
        return dict(self.post(f"{Place.of(phase).path}/reveal"))
