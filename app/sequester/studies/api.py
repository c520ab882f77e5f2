from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Response

from sequester.accounts.browser import PublicUrl
from sequester.challenges.api import CHALLENGE, PHASE
from sequester.formats.spreadsheets import csv_bytes
from sequester.infra.http import Db, Id, Page, Paged, csv_download
from sequester.studies import monitoring, planning
from sequester.studies import service as studies
from sequester.studies.models import Study
from sequester.studies.schemas import Design, Estimate, Link, NewLink, Opening, SittingRecord, StudyView
from sequester.submissions.api import ThePhase
from sequester.teams.roles import Organizing

router = APIRouter(tags=["studies"])
STUDY = CHALLENGE + "/studies/{study}"


def _study(study: Id, viewer: Organizing, db: Db) -> Study:
    return studies.get(db, viewer.challenge, study)


TheStudy = Annotated[Study, Depends(_study)]


@router.post(PHASE + "/studies/estimate")
def estimate_study(body: Design, viewer: Organizing, phase: ThePhase, db: Db) -> Estimate:
    return planning.estimate(db, phase, body)


@router.post(PHASE + "/studies")
def open_study(body: Opening, viewer: Organizing, phase: ThePhase, db: Db) -> StudyView:
    return monitoring.view(db, studies.open_study(db, phase, body, actor_id=viewer.user.id))


@router.get(CHALLENGE + "/studies")
def list_studies(viewer: Organizing, paging: Paged, db: Db) -> Page[StudyView]:
    return monitoring.page(db, viewer.challenge, paging)


@router.get(STUDY)
def get_study(study: TheStudy, db: Db) -> StudyView:
    return monitoring.view(db, study)


@router.post(STUDY + "/links")
def make_link(body: NewLink, study: TheStudy, viewer: Organizing, site: PublicUrl, db: Db) -> Link:
    return studies.invite(db, study, site, body.hours, actor_id=viewer.user.id)


@router.delete(STUDY + "/links", status_code=204)
def withdraw_links(study: TheStudy, viewer: Organizing, db: Db) -> None:
    studies.withdraw_links(db, study, actor_id=viewer.user.id)


@router.post(STUDY + "/close")
def close_study(study: TheStudy, viewer: Organizing, db: Db) -> StudyView:
    studies.close(db, study, actor_id=viewer.user.id)
    return monitoring.view(db, study)


@router.get(STUDY + "/sittings")
def list_sittings(study: TheStudy, paging: Paged, db: Db) -> Page[SittingRecord]:
    return monitoring.sitting_page(db, study, paging)


@router.get(STUDY + "/{table}.csv", response_class=Response)
def export_study(table: Literal["ratings", "sittings"], study: TheStudy, db: Db) -> Response:
    rows = monitoring.rating_rows if table == "ratings" else monitoring.sitting_rows
    return csv_download(csv_bytes(rows(db, study)), f"study-{study.id}-{table}.csv")
