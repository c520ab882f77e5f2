from typing import Annotated

from fastapi import APIRouter, Depends, Query

from sequester.features.challenges import service as challenges
from sequester.features.challenges.api import CHALLENGE, PHASE
from sequester.features.challenges.models import Challenge
from sequester.features.challenges.revisions import corrections
from sequester.features.operations.dashboard import queue
from sequester.features.operations.dashboard import service as dashboard
from sequester.features.operations.dashboard.checklist import checklist
from sequester.features.operations.dashboard.schemas import (
    Check,
    DatasetView,
    Filters,
    PhaseCounts,
    QueueView,
    RevealPreview,
)
from sequester.features.submissions.api import ThePhase
from sequester.features.submissions.schemas import SubmissionSummary
from sequester.features.teams.roles import Organizing
from sequester.infra.http import Db, Page, Paged

router = APIRouter(tags=["oversight"])


def _applied(caller: Organizing, db: Db) -> Challenge:
    return challenges.get(db, caller.challenge.slug)


async def _filters(filters: Annotated[Filters, Query()]) -> Filters:
    return filters


Applied = Annotated[Challenge, Depends(_applied)]
Filtered = Annotated[Filters, Depends(_filters)]


@router.get(CHALLENGE + "/checklist")
def get_checklist(challenge: Applied, db: Db) -> list[Check]:
    return checklist(db, challenge)


@router.get(CHALLENGE + "/corrections")
def list_corrections(challenge: Applied, db: Db) -> list[str]:
    """List what a revision with today's defaults would correct. `POST draft/corrections` prepares that revision."""
    return list(corrections.offered(db, challenge))


@router.get(CHALLENGE + "/statistics")
def get_dataset_statistics(challenge: Applied, db: Db) -> list[DatasetView]:
    return dashboard.datasets(db, challenge)


@router.get(CHALLENGE + "/activity")
def get_activity(challenge: Applied, db: Db) -> list[PhaseCounts]:
    return dashboard.phase_counts(db, challenges.phases(db, challenge))


@router.get(CHALLENGE + "/submissions")
def list_all_submissions(caller: Organizing, filters: Filtered, db: Db, paging: Paged) -> Page[SubmissionSummary]:
    return dashboard.submissions(db, caller, filters, paging)


@router.get(CHALLENGE + "/queue")
def get_queue(caller: Organizing, db: Db) -> QueueView:
    return queue.view(db, caller.challenge)


@router.get(PHASE + "/reveal")
def preview_reveal(_: Organizing, phase: ThePhase, db: Db) -> RevealPreview:
    return dashboard.reveal_preview(db, phase)
