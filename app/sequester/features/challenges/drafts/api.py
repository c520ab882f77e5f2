from fastapi import APIRouter, Response

from sequester.features.challenges.api import CHALLENGE
from sequester.features.challenges.drafts import service as drafts
from sequester.features.challenges.drafts.schemas import DraftView, NewFiles, NewText, TableEdit, Template
from sequester.features.challenges.revisions import rescoring
from sequester.features.challenges.revisions import service as revisions
from sequester.features.challenges.revisions.schemas import RevisionView
from sequester.features.teams.roles import Organizing
from sequester.infra.http import Db

router = APIRouter(prefix=CHALLENGE, tags=["drafts"])


@router.get("/challenge.toml", response_class=Response)
def download_challenge(caller: Organizing, db: Db) -> Response:
    text = drafts.challenge_file(caller.challenge.slug, revisions.in_effect(db, caller.challenge))
    return Response(text, media_type="application/toml", headers={"Content-Disposition": "attachment"})


@router.get("/draft")
def get_draft(caller: Organizing, db: Db) -> DraftView:
    return drafts.view(db, caller)


@router.put("/draft", status_code=204)
def write_draft(body: NewText, caller: Organizing, db: Db) -> None:
    drafts.write(db, caller, body)


@router.patch("/draft", status_code=204)
def edit_draft(body: TableEdit, caller: Organizing, db: Db) -> None:
    drafts.edit(db, caller, body)


@router.delete("/draft", status_code=204)
def discard_draft(caller: Organizing, db: Db) -> None:
    drafts.discard(db, caller)


@router.post("/draft/template", status_code=204)
def start_draft_from_template(body: Template, caller: Organizing, db: Db) -> None:
    drafts.start_from(db, caller, body.name)


@router.post("/draft/files", status_code=202)
def add_files_to_draft(body: NewFiles, caller: Organizing, db: Db) -> None:
    drafts.add_files(db, caller, body)


@router.post("/draft/catch-up", status_code=204)
def catch_up_draft(caller: Organizing, db: Db) -> None:
    drafts.catch_up(db, caller)


@router.post("/draft/corrections", status_code=202)
def correct_defaults_in_draft(caller: Organizing, db: Db) -> None:
    drafts.correct_defaults(db, caller)


@router.post("/draft/check", status_code=202)
def check_draft(caller: Organizing, db: Db) -> None:
    drafts.check(db, caller)


@router.post("/draft/revision", status_code=201)
def propose_draft(caller: Organizing, db: Db) -> RevisionView:
    return rescoring.view(db, caller.challenge, drafts.propose(db, caller))
