from typing import Any, Literal

from pydantic import BaseModel

from sequester.features.uploads.schemas import Blob
from sequester.infra.http import Body
from sequester.spec.datasets import AnyDataset
from sequester.spec.judges import AnyJudge


class NewDataset(Body):
    kind: Literal["datasets"]
    definition: AnyDataset
    files: Blob


class NewJudge(Body):
    kind: Literal["judges"]
    definition: AnyJudge
    files: Blob


class SourceView(BaseModel, from_attributes=True):
    id: int
    status: str
    done: int
    total: int
    problem: str | None
    facts: dict[str, Any]
    stuck: str | None = None  # why no worker is preparing it
