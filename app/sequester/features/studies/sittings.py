"""What a rater does: arrive, look, answer."""

import secrets

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from sequester.errors import Conflict, NotFound
from sequester.features.studies import answers, assignment, links, service
from sequester.features.studies.models import Question, Rater, Sitting, Study
from sequester.features.studies.schemas import Answer, Arrival, SittingView
from sequester.infra.database import lock, now


def arrive(db: Session, arrival: Arrival) -> Sitting:
    """Return the rater's open sitting, or begin a new one. A Prolific session never gets a second sitting."""
    study = links.study_of(db, arrival.link)
    lock(db, study.phase)
    of_study, session = select(Sitting).filter_by(study_id=study.id), arrival.assignment
    if session and (earlier := db.scalar(of_study.filter_by(assignment=session))):
        if earlier.rater.name != arrival.rater:
            raise Conflict("This session belongs to another participant. Open the study from Prolific.")
        return earlier
    rater = db.scalar(select(Rater).filter_by(study_id=study.id, name=arrival.rater))
    for sitting in db.scalars(of_study.filter_by(rater_id=rater.id)).all() if rater else ():
        if sitting.state == "open":
            if session and sitting.assignment:
                raise Conflict("You have an unfinished sitting from another session. Finish that one first.")
            sitting.assignment = session or sitting.assignment
            return sitting
    return _begin(db, study, rater or Rater(study_id=study.id, name=arrival.rater), arrival)


def _begin(db: Session, study: Study, rater: Rater, arrival: Arrival) -> Sitting:
    if reason := links.why_too_late(study, arrival.link):
        raise Conflict(reason)
    db.add(rater)
    db.flush()
    # A rater who was screened out hears the same as one who has seen every pair, and so learns nothing of the checks.
    if rater.screened or not (questions := assignment.assign(db, study, rater)):
        raise Conflict("There are no pairs for you to rate at the moment. Thank you for coming.")
    sitting = Sitting(study=study, rater=rater, assignment=arrival.assignment)
    db.add(sitting)
    db.flush()
    for question in questions:
        question.sitting_id = sitting.id
    db.add_all(questions)
    return sitting


def find(db: Session, token: str) -> Sitting:
    if sitting := db.scalar(select(Sitting).filter_by(token=token)):
        return sitting
    raise NotFound("There is no such sitting. Open your link again.")


def view(db: Session, sitting: Sitting) -> SittingView:
    if not sitting.code:
        _check_open(sitting)
    own = select(Question.number, Question.rating).filter_by(sitting_id=sitting.id)
    rows = db.execute(own.order_by(Question.deferred, Question.number)).all()
    waiting = [row.number for row in rows if row.rating is None]
    return SittingView(token=sitting.token, total=len(rows), waiting=waiting, code=sitting.code)


def unanswered(db: Session, sitting: Sitting, number: int) -> Question:
    _check_open(sitting)
    question = _question(db, sitting, number)
    if question.rating is not None:
        raise Conflict("This pair has been answered.")
    return question


def defer(db: Session, sitting: Sitting, number: int) -> None:
    lock(db, sitting.study.phase)
    unanswered(db, sitting, number).deferred += 1


def answer(db: Session, sitting: Sitting, number: int, given: Answer) -> None:
    """Store the answer. Only the first one counts, so a browser may safely send it again."""
    lock(db, sitting.study.phase)
    question = _question(db, sitting, number)
    if question.rating is not None:
        return
    _check_open(sitting)
    question.rating = -given.answer if question.output_left else given.answer
    question.milliseconds, sitting.active_at = given.milliseconds, now()
    if not db.scalar(select(func.count()).where(Question.sitting_id == sitting.id, Question.rating.is_(None))):
        _finish(db, sitting)


def _finish(db: Session, sitting: Sitting) -> None:
    study = sitting.study
    sitting.code = study.design.completion_code or "-".join(secrets.token_hex(2).upper() for _ in range(3))
    sitting.rater.screened = answers.why_screened(db, study, sitting.rater)
    if answers.is_complete(db, study):
        service.close(db, study, actor_id=None)


def _question(db: Session, sitting: Sitting, number: int) -> Question:
    if question := db.scalar(select(Question).filter_by(sitting_id=sitting.id, number=number)):
        return question
    raise NotFound(f"This sitting has no pair {number}.")


def _check_open(sitting: Sitting) -> None:
    if sitting.state == "abandoned" and not sitting.study.closed_at:
        minutes = sitting.study.design.idle_minutes
        advice = "Please return your submission on Prolific." if sitting.assignment else "You can begin another."
        raise Conflict(f"This sitting had no answer for {minutes} minutes, so it has ended. {advice}")
    if sitting.state != "open":
        raise Conflict("This sitting has ended. Thank you for coming.")
