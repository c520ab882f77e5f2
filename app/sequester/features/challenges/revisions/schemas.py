from typing import Annotated, Any

from pydantic import BaseModel, Field

from sequester.infra.http import Body
from sequester.spec.units import Moment


class NewRevision(Body):
    definition: dict[str, Any] = Field(description="The tables of challenge.toml")
    sources: dict[str, Annotated[int, Field(ge=0, lt=2**31)]] = Field(
        description='The source id for each "datasets.NAME" and "judges.NAME"'
    )
    base: int | None = Field(
        None, ge=0, lt=2**31, description="Refuse it unless this revision is the one in effect, 0 standing for none"
    )


class Window(Body):
    """A key that is left out stays as it is, and null removes it."""

    opens: Moment | None = None
    closes: Moment | None = None


class Move(BaseModel):
    phase: str
    team: str
    before: int | None
    after: int | None


class Removed(BaseModel):
    phase: str
    team: str | None
    name: str
    submission: int
    reason: str


class RevisionView(BaseModel):
    id: int
    status: str
    changes: list[str]
    warnings: list[str]
    undoes: list[str]  # those of the changes that take back what was changed since the file was last applied
    rescored: list[str]  # the phases whose boards would be computed again
    pending: int  # what must still be scored before `moves` is complete
    moves: list[Move]
    removed: list[Removed]  # the entries that would leave their board
