from typing import Annotated

from fastapi import APIRouter, Depends, Query

from sequester.challenges import service as challenges
from sequester.challenges.api import CHALLENGE, PHASE
from sequester.challenges.models import Challenge
from sequester.infra.http import Db, Page, Paged
from sequester.oversight import queue
from sequester.oversight import service as oversight
from sequester.oversight.checklist import checklist
from sequester.oversight.schemas import Check, DatasetView, Filters, PhaseCounts, QueueView, RevealPreview
from sequester.revisions import corrections
from sequester.submissions.api import ThePhase
from sequester.submissions.schemas import SubmissionSummary
from sequester.teams.roles import Organizing

router = APIRouter(tags=["oversight"])


def _applied(viewer: Organizing, db: Db) -> Challenge:
    return challenges.get(db, viewer.challenge.slug)


async def _filters(filters: Annotated[Filters, Query()]) -> Filters:
    return filters


Applied = Annotated[Challenge, Depends(_applied)]
Filtered = Annotated[Filters, Depends(_filters)]


@router.get(CHALLENGE + "/checklist")
def get_checklist(challenge: Applied, db: Db) -> list[Check]:
    return checklist(db, challenge)


@router.get(CHALLENGE + "/corrections")
def list_corrections(challenge: Applied, db: Db) -> list[str]:
    """What a revision with today's defaults would correct. `POST draft/corrections` prepares that revision."""
    return list(corrections.offered(db, challenge))


@router.get(CHALLENGE + "/statistics")
def get_dataset_statistics(challenge: Applied, db: Db) -> list[DatasetView]:
    return oversight.datasets(db, challenge)


@router.get(CHALLENGE + "/activity")
def get_activity(challenge: Applied, db: Db) -> list[PhaseCounts]:
    return oversight.phase_counts(db, challenges.phases(db, challenge))


@router.get(CHALLENGE + "/submissions")
def list_all_submissions(viewer: Organizing, filters: Filtered, db: Db, paging: Paged) -> Page[SubmissionSummary]:
    return oversight.submissions(db, viewer, filters, paging)


@router.get(CHALLENGE + "/queue")
def get_queue(viewer: Organizing, db: Db) -> QueueView:
    return queue.view(db, viewer.challenge)


@router.get(PHASE + "/reveal")
def preview_reveal(_: Organizing, phase: ThePhase, db: Db) -> RevealPreview:
    return oversight.reveal_preview(db, phase)
