from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Response

from sequester.datasets.spreadsheets import csv_bytes
from sequester.features.accounts.browser import PublicUrl
from sequester.features.challenges.api import CHALLENGE, PHASE
from sequester.features.studies import monitoring, planning
from sequester.features.studies import service as studies
from sequester.features.studies.models import Study
from sequester.features.studies.schemas import Design, Link, NewLink, Opening, SittingRecord, StudyCost, StudyView
from sequester.features.submissions.api import ThePhase
from sequester.features.teams.roles import Organizing
from sequester.infra.http import Db, Id, Page, Paged, csv_download

router = APIRouter(tags=["studies"])
STUDY = CHALLENGE + "/studies/{study}"


def _study(study: Id, caller: Organizing, db: Db) -> Study:
    return studies.get(db, caller.challenge, study)


TheStudy = Annotated[Study, Depends(_study)]


@router.post(PHASE + "/studies/estimate")
def estimate_study(body: Design, caller: Organizing, phase: ThePhase, db: Db) -> StudyCost:
    return planning.estimate(db, phase, body)


@router.post(PHASE + "/studies")
def open_study(body: Opening, caller: Organizing, phase: ThePhase, db: Db) -> StudyView:
    return monitoring.view(db, studies.open_study(db, phase, body, by=caller))


@router.get(CHALLENGE + "/studies")
def list_studies(caller: Organizing, paging: Paged, db: Db) -> Page[StudyView]:
    return monitoring.page(db, caller.challenge, paging)


@router.get(STUDY)
def get_study(study: TheStudy, db: Db) -> StudyView:
    return monitoring.view(db, study)


@router.post(STUDY + "/links")
def make_link(body: NewLink, study: TheStudy, caller: Organizing, site: PublicUrl, db: Db) -> Link:
    return studies.invite(db, study, site, body.hours, by=caller)


@router.delete(STUDY + "/links", status_code=204)
def withdraw_links(study: TheStudy, caller: Organizing, db: Db) -> None:
    studies.withdraw_links(db, study, by=caller)


@router.post(STUDY + "/close")
def close_study(study: TheStudy, caller: Organizing, db: Db) -> StudyView:
    studies.close(db, study, actor_id=caller.user.id)
    return monitoring.view(db, study)


@router.get(STUDY + "/sittings")
def list_sittings(study: TheStudy, paging: Paged, db: Db) -> Page[SittingRecord]:
    return monitoring.sitting_page(db, study, paging)


@router.get(STUDY + "/{table}.csv", response_class=Response)
def export_study(table: Literal["ratings", "sittings"], study: TheStudy, db: Db) -> Response:
    rows = monitoring.rating_rows if table == "ratings" else monitoring.sitting_rows
    return csv_download(csv_bytes(rows(db, study)), f"study-{study.id}-{table}.csv")
