"""The job that sends one letter."""

from sqlalchemy import delete

from sequester.infra import jobs, mail
from sequester.infra.database import transaction
from sequester.infra.mail import Email
from sequester_worker.work import Work


def send(work: Work, letter_id: int) -> None:
    """After its last attempt a letter is left for a person to pass on."""
    with transaction() as db:
        letter = db.get(Email, letter_id)  # none if its link was withdrawn meanwhile
    if letter and not work.exhausted:
        mail.send(letter)
    with transaction() as db:
        jobs.finish(db, work.lease)
        if not work.exhausted:
            db.execute(delete(Email).filter_by(id=letter_id))
        elif letter := db.get(Email, letter_id):
            mail.give_up(db, letter)
