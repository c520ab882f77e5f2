from typing import Any, Literal

from pydantic import BaseModel

from sequester.infra.http import Body
from sequester.registry.schemas import Blob
from sequester.spec.datasets import DatasetSpec
from sequester.spec.judges import JudgeSpec


class NewDataset(Body):
    kind: Literal["datasets"]
    definition: DatasetSpec
    files: Blob


class NewJudge(Body):
    kind: Literal["judges"]
    definition: JudgeSpec
    files: Blob


class SourceView(BaseModel, from_attributes=True):
    id: int
    status: str
    done: int
    total: int
    problem: str | None
    facts: dict[str, Any]
    stuck: str | None = None  # why no worker is preparing it
