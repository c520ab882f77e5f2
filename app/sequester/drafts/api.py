from fastapi import APIRouter, Response

from sequester.challenges.api import CHALLENGE
from sequester.drafts import service as drafts
from sequester.drafts.schemas import DraftView, NewFiles, NewText, TableEdit, Template
from sequester.infra.http import Db
from sequester.revisions import rescoring
from sequester.revisions import service as revisions
from sequester.revisions.schemas import RevisionView
from sequester.teams.roles import Organizing

router = APIRouter(prefix=CHALLENGE, tags=["drafts"])


@router.get("/challenge.toml", response_class=Response)
def download_challenge(viewer: Organizing, db: Db) -> Response:
    text = drafts.challenge_file(viewer.challenge.slug, revisions.in_effect(db, viewer.challenge))
    return Response(text, media_type="application/toml", headers={"Content-Disposition": "attachment"})


@router.get("/draft")
def get_draft(viewer: Organizing, db: Db) -> DraftView:
    return drafts.view(db, viewer)


@router.put("/draft", status_code=204)
def write_draft(body: NewText, viewer: Organizing, db: Db) -> None:
    drafts.write(db, viewer, body)


@router.patch("/draft", status_code=204)
def edit_draft(body: TableEdit, viewer: Organizing, db: Db) -> None:
    drafts.edit(db, viewer, body)


@router.delete("/draft", status_code=204)
def discard_draft(viewer: Organizing, db: Db) -> None:
    drafts.discard(db, viewer)


@router.post("/draft/template", status_code=204)
def start_draft_from_template(body: Template, viewer: Organizing, db: Db) -> None:
    drafts.start_from(db, viewer, body.name)


@router.post("/draft/files", status_code=202)
def add_files_to_draft(body: NewFiles, viewer: Organizing, db: Db) -> None:
    drafts.add_files(db, viewer, body)


@router.post("/draft/catch-up", status_code=204)
def catch_up_draft(viewer: Organizing, db: Db) -> None:
    drafts.catch_up(db, viewer)


@router.post("/draft/corrections", status_code=202)
def correct_defaults_in_draft(viewer: Organizing, db: Db) -> None:
    drafts.correct_defaults(db, viewer)


@router.post("/draft/check", status_code=202)
def check_draft(viewer: Organizing, db: Db) -> None:
    drafts.check(db, viewer)


@router.post("/draft/revision", status_code=201)
def propose_draft(viewer: Organizing, db: Db) -> RevisionView:
    return rescoring.view(db, viewer.challenge, drafts.propose(db, viewer))
