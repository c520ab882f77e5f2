from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from sequester.errors import Conflict, NotFound, Refusal
from sequester.features.challenges import service as challenges
from sequester.features.challenges.models import Challenge
from sequester.features.reports.models import Report
from sequester.features.reports.schemas import NewReport, ReportView
from sequester.features.teams.roles import Caller
from sequester.infra import background
from sequester.infra.database import lock

KEPT = 20


def request(db: Session, caller: Caller, new: NewReport) -> Report:
    challenge = challenges.get(db, caller.challenge.slug)
    for wanted in new.images:
        if "/" not in wanted:
            raise Refusal(f"{wanted!r} names no images. Write TRACK/PHASE, or TRACK/PHASE/ITEM for one item.")
        challenges.phase(db, challenge, *wanted.split("/")[:2])
    lock(db, challenge)
    known = latest(db, challenge)
    for report in known:
        if (report.status, report.confidential, report.images) == ("waiting", new.confidential, new.images):
            return report
    db.execute(delete(Report).where(Report.id.in_([r.id for r in known[KEPT - 1 :] if r.status != "waiting"])))
    report = Report(challenge_id=challenge.id, confidential=new.confidential, images=new.images)
    background.place(db, "report", report, queue="cpu")  # on the light queue, scores would wait for its figures
    caller.record(db, "report.ordered", **new.model_dump())
    return report


def latest(db: Session, challenge: Challenge) -> list[Report]:
    return list(db.scalars(select(Report).filter_by(challenge_id=challenge.id).order_by(Report.id.desc())))


def get(db: Session, challenge: Challenge, report_id: int) -> Report:
    report = db.get(Report, report_id)
    if report is None or report.challenge_id != challenge.id:
        raise NotFound(f"{challenge.slug} has no report {report_id}. Only its last {KEPT} are kept.")
    return report


def zip_of(report: Report) -> str:
    if report.blob is None:
        raise Conflict(report.problem or f"Report {report.id} is not ready yet.")
    return report.blob


def view(db: Session, report: Report) -> ReportView:
    own = {"confidential": report.confidential, "images": report.images, "left_out": report.left_out}
    return ReportView.model_validate(background.state(db, report) | own)
