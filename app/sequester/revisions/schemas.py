from typing import Annotated, Any

from pydantic import BaseModel, Field

from sequester.infra.http import Body


class NewRevision(Body):
    definition: dict[str, Any] = Field(description="The tables of challenge.toml")
    sources: dict[str, Annotated[int, Field(ge=0, lt=2**31)]] = Field(
        description='The source id for each "datasets.NAME" and "judges.NAME"'
    )


class Move(BaseModel):
    phase: str
    team: str
    before: int | None
    after: int | None


class RevisionView(BaseModel):
    id: int
    status: str
    changes: list[str]
    warnings: list[str]
    rescored: list[str]  # the phases whose boards would be computed anew
    pending: int  # what must still be scored before `moves` is complete
    moves: list[Move]
