"""The job that sends one letter."""

from typing import Protocol

from sqlalchemy import delete

from sequester.infra import jobs, mail
from sequester.infra.database import transaction
from sequester.infra.mail import Letter
from sequester.infra.settings import settings


class Leased(Protocol):
    @property
    def lease(self) -> jobs.Lease: ...


def send(work: Leased, letter_id: int) -> None:
    """After its last attempt a letter is left for a person to pass on."""
    exhausted = work.lease.attempt > settings().max_attempts
    with transaction() as db:
        letter = db.get(Letter, letter_id)  # none if its link was withdrawn meanwhile
    if letter and not exhausted:
        mail.send(letter)
    with transaction() as db:
        jobs.finish(db, work.lease)
        if not exhausted:
            db.execute(delete(Letter).filter_by(id=letter_id))
        elif letter := db.get(Letter, letter_id):
            mail.give_up(db, letter)
