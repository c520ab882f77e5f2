from typing import Annotated, Literal

from pydantic import BaseModel, Field, JsonValue, StringConstraints

from sequester.features.uploads.schemas import Blob
from sequester.infra.http import Body

MAX_TEXT = 200_000
Key = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00]*$")]


class NewText(Body):
    text: Annotated[str, StringConstraints(max_length=MAX_TEXT, pattern=r"^[^\x00]*$")]
    version: Annotated[Key, Field(description="Of the text that was edited. Another is refused.")]


class Template(Body):
    name: Literal["ug2-2018", "ug2-2019"]


class TableEdit(Body):
    at: Annotated[list[Key], Field(max_length=6, description='As in ["tracks", "haze", "phases", "final"]')]
    values: Annotated[dict[Key, JsonValue] | None, Field(description="Null removes a key, or the table")]
    new: Annotated[bool, Field(description="Refuse a table that is there already")] = False


class NewFiles(Body):
    archive: Annotated[Blob, Field(description="A zip or an uncompressed tar file, sent to `blobs`")]
    into: Annotated[Key | None, Field(description="The folder for an archive that has no single top folder")] = None


class Progress(BaseModel):
    what: str
    done: int
    total: int
    stuck: str | None  # why no worker takes it


class DraftView(BaseModel):
    text: str
    version: str
    edited: bool  # false while it is only the challenge as it stands
    missed: list[str]  # what others have changed since it was begun
    problems: list[str]
    refused: bool  # the last upload or check
    uploaded: dict[str, int]  # the number of files under each top name
    paths: list[str]  # some that a table can name
    progress: list[Progress]  # empty once no job is at work on it
    ready: bool  # to be proposed
