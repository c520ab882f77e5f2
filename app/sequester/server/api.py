"""Routes about the installation itself."""

from fastapi import APIRouter
from pydantic import BaseModel

from sequester.features.accounts.api import Admin
from sequester.infra import workers
from sequester.infra.http import Db

router = APIRouter(tags=["server"])


class WorkerView(BaseModel, from_attributes=True):
    name: str
    queues: list[str]
    device: str
    hardware: str | None
    no_engine: str | None
    paused: str | None
    busy: bool


@router.get("/workers")
def list_workers(_: Admin, db: Db) -> list[WorkerView]:
    return [WorkerView.model_validate(worker) for worker in workers.alive(db)]
