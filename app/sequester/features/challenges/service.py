from functools import lru_cache
from typing import TYPE_CHECKING

import msgspec
from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.datasets.overlaps import shared_images
from sequester.errors import Conflict, Forbidden, NotFound
from sequester.features.accounts.models import User
from sequester.features.challenges.models import Challenge, Organizer, Phase
from sequester.features.challenges.plan import Plan
from sequester.features.challenges.schemas import ChallengeSummary, ChallengeView, PhaseView
from sequester.infra import audit, workers
from sequester.infra.blobs import store
from sequester.infra.database import insert_new, lock, now
from sequester.infra.http import Page, Paging
from sequester.values import StoredImage

if TYPE_CHECKING:
    from sequester.features.teams.roles import Caller


def reserve(db: Session, slug: str, *, by: User) -> Challenge:
    """Return the user's challenge of that name, or create it. It is empty and unlisted until its first revision."""
    challenge = db.scalar(select(Challenge).where(Challenge.slug == slug))
    if challenge and not is_organizer(db, challenge, by):
        raise Forbidden(f"The challenge {slug!r} belongs to other organizers. Choose another slug.")
    if challenge:
        return challenge
    if not by.may_create_challenges:
        raise Forbidden("This account may not create challenges. Run `sequester admin create EMAIL` on the host.")
    challenge = Challenge(slug=slug)
    db.add(challenge)
    db.flush()
    add_organizer(db, challenge, by, by=by)
    audit.record(db, "challenge.created", actor_id=by.id, challenge_id=challenge.id)
    return challenge


def add_organizer(db: Session, challenge: Challenge, user: User, *, by: User) -> None:
    insert_new(db, Organizer, [{"challenge_id": challenge.id, "user_id": user.id}])
    audit.record(db, "organizer.added", actor_id=by.id, challenge_id=challenge.id, user=user.id)


def is_organizer(db: Session, challenge: Challenge, user: User) -> bool:
    return bool(db.scalar(select(Organizer.id).filter_by(challenge_id=challenge.id, user_id=user.id)))


def get(db: Session, slug: str, *, even_empty: bool = False) -> Challenge:
    challenge = db.scalar(select(Challenge).where(Challenge.slug == slug))
    if challenge is None or (challenge.definition is None and not even_empty):
        raise NotFound(f"There is no challenge {slug!r} on this server.")
    return challenge


def page(db: Session, paging: Paging) -> Page[ChallengeSummary]:
    found, following = paging.rows(db, select(Challenge).where(Challenge.definition.is_not(None)), Challenge.id)
    return Page(items=[ChallengeSummary(slug=c.slug, title=c.definition["title"]) for c in found], next=following)


def phases(db: Session, challenge: Challenge) -> list[Phase]:
    return list(db.scalars(select(Phase).filter_by(challenge_id=challenge.id, removed=False).order_by(Phase.id)))


def phase(db: Session, challenge: Challenge, track: str, name: str) -> Phase:
    found = db.scalar(select(Phase).filter_by(challenge_id=challenge.id, track=track, name=name, removed=False))
    if found is None:
        get(db, challenge.slug).spec.find(track, name)  # raises, with a better message
        raise NotFound(f"There is no phase {track}/{name}.")
    return found


def reveal(db: Session, caller: "Caller", phase: Phase, *, anyway: bool) -> None:
    """Publish the phase's results. This also closes it, as a team could fit an entry to the details."""
    lock(db, phase)
    if phase.state == "upcoming":
        raise Conflict(f"{phase.path} has not opened yet, so there is nothing to reveal.")
    if phase.revealed_at:
        return
    hinted_at = sealed_alike(db, phase)
    for other in hinted_at:
        if other.track == phase.track and other.state != "closed":
            kept = "sealed" if other.sealed else "partly private"
            raise Conflict(
                f"{phase.path} shares images with {other.path}, which is {kept} and has not closed. Teams could fit "
                "their entries to what is revealed. Close that phase first, or give it other images."
            )
    _check_keeps_secret_judges(db, phase)
    if hinted_at and not anyway:
        raise Conflict(
            f"{phase.path} shares images with {', '.join(other.path for other in hinted_at)}, so revealing it hints at "
            'results that are sealed. To reveal it all the same, send {"anyway": true}.'
        )
    phase.revealed_at = now()
    caller.record(db, "phase.revealed", phase=phase.path)


def _check_keeps_secret_judges(db: Session, phase: Phase) -> None:
    for other in phases(db, phase.challenge):
        shared = set(phase.plan.track.secret_judges) & set(other.plan.track.secret_judges)
        if shared and other.id != phase.id and other.state != "closed":
            raise Conflict(
                f"This would name the secret judges of {other.path}, which has not closed. Close that phase first."
            )


def sealed_alike(db: Session, phase: Phase) -> list[Phase]:
    """Return the phases with sealed or private results that share images with this one."""
    others = [other for other in phases(db, phase.challenge) if other.id != phase.id and not other.revealed_at]
    sealed = [other for other in others if other.sealed or other.plan.split]
    return [other for other in sealed if share_images(other.plan, phase.plan)]


def share_images(one: Plan, other: Plan) -> bool:
    return _share_images(one.dataset.content, other.dataset.content)


@lru_cache(maxsize=1024)
def _share_images(*contents: str) -> bool:
    return bool(shared_images(*(store().load(content, _StoredImages).pictures for content in contents)))


class _StoredImages(msgspec.Struct):
    """A small part of a `Dataset`, so that the rest is never unpacked."""

    pictures: list[StoredImage]


def organized_by(db: Session, user: User, paging: Paging) -> Page[ChallengeSummary]:
    """List the user's challenges, including those that are still empty."""
    found, following = paging.rows(db, select(Challenge).join(Organizer).filter_by(user_id=user.id), Challenge.id)
    titles = [(each.slug, each.definition["title"] if each.definition else each.slug) for each in found]
    return Page(items=[ChallengeSummary(slug=slug, title=title) for slug, title in titles], next=following)


def view(db: Session, challenge: Challenge) -> ChallengeView:
    spec, all_phases = challenge.spec, phases(db, challenge)
    revealed = {each.track for each in all_phases if each.revealed_at}
    return ChallengeView(
        slug=spec.slug,
        title=spec.title,
        description=spec.description,
        rules=spec.rules,
        hardware=sorted({worker.hardware for worker in workers.alive(db) if worker.hardware}),
        tracks={name: track if name in revealed else track.public for name, track in spec.tracks.items()},
        phases=[phase_view(each) for each in all_phases],
    )


def phase_view(phase: Phase) -> PhaseView:
    plan = phase.plan
    # Where entries do not name classes, the list is part of the secret.
    published = plan.track.names_classes or plan.dataset.release == "everything"
    return PhaseView(
        track=phase.track,
        name=phase.name,
        state=phase.state,
        sealed=phase.sealed,
        revealed_at=phase.revealed_at,
        release=plan.dataset.release,
        classes=plan.classes if published else [],
        settings=phase.spec,
    )
