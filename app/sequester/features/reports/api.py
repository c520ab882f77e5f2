from fastapi import APIRouter
from fastapi.responses import FileResponse
from sqlalchemy.orm import Session

from sequester.features.accounts.api import Credential
from sequester.features.challenges.api import CHALLENGE
from sequester.features.reports import service as reports
from sequester.features.reports.models import Report
from sequester.features.reports.schemas import NewReport, ReportView
from sequester.features.teams.roles import Organizing, identify
from sequester.infra.blobs import store
from sequester.infra.http import Db, Id, Name, Wait, in_transaction, until

router = APIRouter(prefix=CHALLENGE + "/reports", tags=["reports"])


@router.post("", status_code=202)
def order_report(body: NewReport, caller: Organizing, db: Db) -> ReportView:
    return reports.view(db, reports.request(db, caller, body))


@router.get("")
def list_reports(caller: Organizing, db: Db) -> list[ReportView]:
    return [reports.view(db, report) for report in reports.latest(db, caller.challenge)]


@router.get("/{report}")
async def get_report(challenge: Name, report: Id, token: Credential, wait: Wait = 0) -> ReportView:
    def find(db: Session) -> Report:
        return reports.get(db, identify(db, challenge, token).as_organizer().challenge, report)

    await until(lambda db: find(db).status != "waiting", wait)
    return await in_transaction(lambda db: reports.view(db, find(db)))


@router.get("/{report}/download", response_class=FileResponse)
def download_report(report: Id, caller: Organizing, db: Db) -> FileResponse:
    found = reports.get(db, caller.challenge, report)
    name = f"{caller.challenge.slug}-report{'-confidential' if found.confidential else ''}.zip"
    path, headers = store().path(reports.zip_of(found)), {"Cache-Control": "no-store"}
    return FileResponse(path, media_type="application/zip", filename=name, headers=headers)
