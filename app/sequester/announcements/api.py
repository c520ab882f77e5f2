from fastapi import APIRouter

from sequester.announcements import service as announcements
from sequester.announcements.schemas import AnnouncementView, NewAnnouncement
from sequester.challenges import service as challenges
from sequester.challenges.api import CHALLENGE
from sequester.infra.http import Db, Id, Name, Page, Paged
from sequester.teams.roles import Organizing

router = APIRouter(prefix=CHALLENGE + "/announcements", tags=["announcements"])


@router.get("")
def list_announcements(challenge: Name, db: Db, paging: Paged) -> Page[AnnouncementView]:
    return announcements.page(db, challenges.get(db, challenge), paging)


@router.post("", status_code=201)
def post_announcement(body: NewAnnouncement, viewer: Organizing, db: Db) -> AnnouncementView:
    return AnnouncementView.model_validate(announcements.post(db, viewer, body))


@router.delete("/{announcement}", status_code=204)
def withdraw_announcement(announcement: Id, viewer: Organizing, db: Db) -> None:
    announcements.withdraw(db, viewer, announcement)
