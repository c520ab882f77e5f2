"""Reads a challenge's results, and decides what a report may hold: by default, only what is safe to publish."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import cycle

from sqlalchemy import select
from sqlalchemy.orm import Session

from sequester.datasets.statistics import describe
from sequester.errors import Refusal
from sequester.features.challenges import commitments
from sequester.features.challenges import service as challenges
from sequester.features.challenges.models import Challenge, Phase
from sequester.features.challenges.sources import service as sources
from sequester.features.leaderboards import service as leaderboards
from sequester.features.leaderboards.moves import moves
from sequester.features.leaderboards.schemas import Winners
from sequester.features.leaderboards.tables import cells_of, why_unfinished
from sequester.features.reports.results import Line, Results
from sequester.features.submissions import visibility
from sequester.features.submissions.models import Run, Score, Submission
from sequester.features.teams.roles import Caller
from sequester.infra.blobs import store
from sequester.spec.base import suggest
from sequester.stats.cells import Measured
from sequester.stats.published import Key
from sequester.values import Dataset

EXAMPLES = 3


@dataclass
class Gathered:
    phase: Phase
    secret: str | None  # why some of it is not for the public
    results: Results | None = None
    notes: list[str] = field(default_factory=list)  # what is left out
    winners: Winners = field(default_factory=lambda: Winners(None, None))


def gather(db: Session, challenge: Challenge, *, confidential: bool, images: Sequence[str]) -> list[Gathered]:
    phases = challenges.phases(db, challenge)
    return [_phase(db, phase, _why_secret(phase, phases), confidential, images) for phase in phases]


def _why_secret(phase: Phase, phases: Sequence[Phase]) -> str | None:
    public = visibility.permissions(Caller(phase.challenge), phase)
    if phase.state == "upcoming":
        return "this phase has not opened"
    if public.partial or not public.details:
        return "this phase is not revealed" if public.cells else "this phase is sealed"
    if phase.plan.dataset.release == "everything":
        return None
    for other in phases:
        still_secret = other.state != "closed" and other.plan.dataset.release != "everything"
        if still_secret and challenges.share_images(phase.plan, other.plan):
            return f"{other.short_path} is not closed and uses the same secret images"
    return None


def _phase(db: Session, phase: Phase, secret: str | None, confidential: bool, images: Sequence[str]) -> Gathered:
    caller, plan, name = Caller(phase.challenge, organizes=confidential), phase.plan, phase.short_path
    withheld = secret and not confidential
    wanted = [path[len(name) + 1 :] for path in images if f"{path}/".startswith(f"{name}/")]
    if wanted and withheld:
        raise Refusal(f"The images of {name} cannot be published, as {secret}. Ask for a confidential report.")
    allowed = visibility.permissions(caller, phase)
    if not allowed.cells or (withheld and phase.state == "upcoming"):
        return Gathered(phase, secret, notes=[f"Its results are left out, as {secret}."])

    board = leaderboards.ready(db, caller, phase).board
    lines = [Line(row, cells_of(board, row)) for row in board.rows]
    described = select(Submission.id, Submission.description).filter_by(phase_id=phase.id)
    descriptions = dict(db.execute(described.where(Submission.description != "")).tuples().all())
    for line in lines:
        line.description = descriptions.get(line.row.submission, "")
    results, notes = Results(allowed.plan.track, board, lines, commitments=commitments.published(db, phase)), []
    if allowed.plan.part == "private":
        results.moves = moves(db, caller, phase)
    if len({bool(row.external_data) for row in board.rows if row.team}) == 2:
        results.sides = {side: leaderboards.ready(db, caller, phase, side).board for side in ("without", "with")}
    if unfinished := why_unfinished(board):
        notes.append(unfinished)
    if withheld:
        notes.append(f"Dataset statistics, classes, curves and tests of significance are left out, as {secret}.")
    else:
        dataset = sources.dataset(plan.dataset.content)
        results.statistics = describe(dataset.truth)
        _add_details(db, phase, results)
        if wanted:
            results.dataset, results.examples = dataset, _examples(dataset, wanted, name)
            notes += _add_outputs(db, phase, results)
    return Gathered(phase, secret, results, notes, leaderboards.winners(db, caller, phase))


def _add_details(db: Session, phase: Phase, results: Results) -> None:
    query = select(Score).join(Submission).where(Submission.phase_id == phase.id, Score.key == phase.plan.score_key)
    on_board = query.where(Score.submission_id.in_({line.row.submission for line in results.lines}))
    scores = {score.submission_id: score for score in db.scalars(on_board)}

    def own_cells(line: Line, blob: str | None) -> dict[Key, Measured]:
        cells = {(c.judge, c.collection, c.metric): c for c in (store().load(blob, list[Measured]) if blob else [])}
        return {key: cells[own] for key, c in line.cells.items() if (own := (c.judge, c.collection, c.metric)) in cells}

    for line in results.lines:
        if score := scores.get(line.row.submission):
            line.measured, line.unchanged = own_cells(line, score.measured), score.unchanged
            if any(line is drawn for drawn in results.drawn):
                line.curves = own_cells(line, score.curves)


def _examples(dataset: Dataset, wanted: Sequence[str], phase: str) -> list[int]:
    """Find the named items. An empty name picks items evenly from each collection, never by their result."""
    items = dataset.truth.items
    places = {item.name: place for place, item in enumerate(items)}
    for name in wanted:
        if name and name not in places:
            raise Refusal(f"{phase} has no item {name!r}. {suggest(name, list(places)[:2000])}")
    chosen = [places[name] for name in wanted if name]
    if "" in wanted:
        collections = sorted({item.collection for item in items})[: 2 * EXAMPLES]
        count = len(collections) * max(EXAMPLES // len(collections), 1)
        # Each takes another place in its collection, since collections often hold the same scenes.
        for number, collection in zip(range(count), cycle(collections)):
            inside = [place for place, item in enumerate(items) if item.collection == collection]
            chosen.append(inside[len(inside) * (2 * number + 1) // (2 * count)])
    return list(dict.fromkeys(chosen))


def _add_outputs(db: Session, phase: Phase, results: Results) -> list[str]:
    notes = []
    for line in results.drawn:
        submission = db.get_one(Submission, line.row.submission)
        blob = db.scalar(select(Run.outputs).filter_by(submission_id=submission.id, key=phase.plan.run_key))
        if blob is None:
            notes.append(f"The outputs of {line.label} were removed, and are not shown.")
        elif results.track.judged or not submission.built_in:
            line.outputs = blob
    return notes
