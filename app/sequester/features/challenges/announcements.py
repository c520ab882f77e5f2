"""What organizers tell everyone, on the challenge's page."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.errors import NotFound
from sequester.features.challenges.models import Announcement, Challenge
from sequester.features.challenges.schemas import AnnouncementView, NewAnnouncement
from sequester.features.teams.roles import Caller
from sequester.infra.http import Page, Paging


def page(db: Session, challenge: Challenge, paging: Paging) -> Page[AnnouncementView]:
    found, following = paging.rows(db, select(Announcement).filter_by(challenge_id=challenge.id), Announcement.id)
    return Page(items=[AnnouncementView.model_validate(each) for each in found], next=following)


def post(db: Session, organizer: Caller, new: NewAnnouncement) -> Announcement:
    announcement = Announcement(challenge_id=organizer.challenge.id, title=new.title, body=new.body)
    db.add(announcement)
    db.flush()
    organizer.record(db, "announcement.posted", title=announcement.title, body=announcement.body)
    return announcement


def withdraw(db: Session, organizer: Caller, number: int) -> None:
    announcement = db.scalar(select(Announcement).filter_by(id=number, challenge_id=organizer.challenge.id))
    if announcement is None:
        raise NotFound(f"{organizer.challenge.slug} has no announcement {number}.")
    organizer.record(db, "announcement.withdrawn", title=announcement.title, body=announcement.body)
    db.delete(announcement)
