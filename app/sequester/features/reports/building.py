"""Puts a challenge's report together as a zip."""

import base64
import zipfile
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import IO

from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic_core import to_json

from sequester.features.leaderboards.spreadsheet import as_csv
from sequester.features.reports import drawing, figures, latex, spreadsheets, tables
from sequester.features.reports.examples import examples
from sequester.features.reports.gathering import Gathered
from sequester.features.reports.parts import Chapter, Figure, Number, Section, Table
from sequester.features.reports.results import Results
from sequester.infra.database import now
from sequester.spec.challenge import ChallengeSpec
from sequester.storage.store import Store

_templates = Environment(
    loader=PackageLoader("sequester.features.reports"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)
_templates.tests |= {"table": lambda part: isinstance(part, Table), "measure": lambda value: isinstance(value, Number)}
_templates.filters["base64"] = lambda data: base64.b64encode(data).decode()


def build(spec: ChallengeSpec, phases: Sequence[Gathered], target: IO[bytes], store: Store, confidential: bool) -> None:
    with drawing.style():
        chapters = [_chapter(gathered, store, confidential) for gathered in phases]
    values = {"spec": spec, "chapters": chapters, "made": now(), "version": version("sequester")}
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("report.html", _templates.get_template("report.html").render(values))
        archive.writestr("report.tex", latex.document(spec.title, chapters))
        for chapter, gathered in zip(chapters, phases, strict=True):
            for name, content in _files(chapter, gathered.results):
                archive.writestr(f"{chapter.name}/{name}", content)
            if (results := gathered.results) and any(c.per_class for e in results.lines for c in e.measured.values()):
                with archive.open(f"{chapter.name}/tables/all-classes.csv", "w", force_zip64=True) as file:
                    file.writelines(spreadsheets.classes_file(results))  # up to millions of lines


def _chapter(gathered: Gathered, store: Store, confidential: bool) -> Chapter:
    phase, results = gathered.phase, gathered.results
    plan = phase.plan
    warning = f"Not for publication: {gathered.secret}." if confidential and gathered.secret else None
    facts = {"State": "revealed" if phase.revealed_at else phase.state}
    if results:
        winners = gathered.winners
        named = {"Winner": winners.winner or "none yet", "Runner-up": winners.runner_up}
        facts |= {title: team for title, team in named.items() if team} | {
            "Protocol": plan.track.protocol,
            "Ranking": f"{plan.track.rule} rule on {', '.join(plan.track.metrics)}",
            "Teams ranked": str(len(results.leaders)),
        }
        if plan.split:
            share = f"{plan.split.private_share:.0%} of the groups are private"
            facts["Scored on"] = f"the {results.board.part} part of the dataset ({share})"
    title = f"{plan.track.title or phase.track}: {phase.name}"
    sections = [section for section in _sections(results, store) if section.parts] if results else []
    return Chapter(phase.short_path, title, facts, warning, gathered.notes, sections)


def _sections(results: Results, store: Store) -> Iterator[Section]:
    statistics = results.statistics
    if results.lines:
        yield Section("Board", [*tables.boards(results), *tables.moves(results)])
    if statistics:
        yield Section("Dataset", [*tables.dataset(statistics), *figures.sizes(statistics)])
    yield Section("Baselines", [*tables.baselines(results)])
    yield Section("Results", [*tables.scores(results), *figures.thresholds(results)])
    yield Section("Gains", [*figures.gains(results), *figures.closeness(results)])
    if statistics:
        yield Section("Which wins are significant", [*tables.significance(results)])
        yield Section("Classes and curves", [*tables.per_class(results), *figures.curves(results)])
    yield Section("Examples", [*examples(results, store)])
    yield Section("Methods", [*tables.methods(results)])
    yield Section("Hashes", [*tables.hashes(results)])


def _files(chapter: Chapter, results: Results | None) -> Iterator[tuple[str, bytes | str]]:
    if chapter.warning:
        yield "NOT-FOR-PUBLICATION.txt", chapter.warning + "\n"
    if results and results.commitments:
        yield "commitments.json", to_json(results.commitments, indent=2)
    if results and results.lines:
        yield "tables/all-cells.csv", as_csv(results.board, results.keys)
    for part in (part for section in chapter.sections for part in section.parts):
        if isinstance(part, Figure):
            yield f"figures/{part.name}.pdf", part.pdf
        else:
            yield f"tables/{part.name}.csv", spreadsheets.table_file(part)
            yield f"tables/{part.name}.tex", latex.table_file(part, f"{chapter.name}/{part.name}", chapter.warning)
