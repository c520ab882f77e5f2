"""Tables and figures for a challenge of the size and shape of UG²+, from simulated detections."""

import csv
import io
from dataclasses import replace

import numpy as np
import pytest

from sequester.datasets.statistics import describe
from sequester.features.leaderboards.schemas import Leaderboard, Row
from sequester.features.leaderboards.tables import cells_of
from sequester.features.reports import drawing, figures, latex, spreadsheets, tables
from sequester.features.reports.examples import difference_of
from sequester.features.reports.parts import Chapter, Number, Section, Table
from sequester.features.reports.results import Line, Results
from sequester.spec.tracks import TrackSpec
from sequester.stats.cells import measure
from sequester.stats.standings import Entry, rank
from sequester.values import ItemValues
from tests.support.datasets import noise
from tests.support.random_boxes import random_boxes

TRACK = TrackSpec(protocol="ug2-2019-detection", judges=["v3"], analysis_judges=["v2"], analysis_metrics=["psnr"])


def simulated(skills):
    """Each team's judge finds that share of the boxes. The first share is the baseline's."""
    truth, guesses = random_boxes(0, 90, 900, 400, collections=("glider", "ground", "uav"))
    boxes, entries = truth.boxes, []
    for order, skill in enumerate(skills):
        rng, cells = np.random.default_rng(order), []
        for judge in TRACK.model_judges:
            hit = rng.random(900) < skill
            found = replace(
                guesses,
                item=np.r_[boxes.item[hit], guesses.item],
                label=np.r_[boxes.label[hit], guesses.label],
                xyxy=np.r_[boxes.xyxy[hit] + rng.normal(0, 0.3, (hit.sum(), 1)), guesses.xyxy],
                score=np.r_[rng.uniform(0.3, 1.3, hit.sum()), guesses.score],
            )
            cells += measure(found, truth, TRACK.metrics, judge=judge, resamples=200)
        cells += measure(ItemValues({"psnr": rng.normal(20 + order, 2, 90)}), truth, ["psnr"], judge="reference")
        entries.append(
            Entry(str(order), f"Team {order}" if order else None, "net" if order else "identity", order, cells)
        )
    standings = [(entries[int(each.key)], each) for each in rank(entries, TRACK)]
    rows = [
        Row(s.rank, e.team, e.name, s.cells, s.rank_range, s.points, s.reference, s.indistinguishable, None, e.order)
        for e, s in standings
    ]
    board = Leaderboard(sealed=False, pending=0, failed=0, rows=rows, decimals=4, outputs="images", part=None)
    measured = [{(c.judge, c.collection, c.metric): c for c in entry.cells} for entry, _ in standings]
    lines = [Line(row, cells_of(board, row), measured=own, curves=own) for row, own in zip(rows, measured, strict=True)]
    return Results(TRACK, board, lines, statistics=describe(truth))


@pytest.fixture(scope="module")
def results():
    return simulated([0.5, 0.95, 0.5, 0.1])


def test_a_verdict_over_many_cells_tells_real_gains_from_luck(results):
    [against_baseline] = [table for table in tables.significance(results) if table.name.endswith("baseline")]
    assert {row[0].split(". ")[1]: row[-1] for row in against_baseline.rows} == {
        "Team 1: net": "significantly better",
        "Team 2: net": "not significant",
        "Team 3: net": "significantly worse",
    }


def test_every_cell_is_in_a_table_and_the_best_is_bold(results):
    made = list(tables.scores(results))
    assert sum(len(table.header) - 1 for table in made) == 2 * 3 * 5 + 3
    assert [row[1].strong for row in made[0].rows] == [True, False, False, False]
    [header, first, *_] = csv.reader(io.StringIO(spreadsheets.table_file(made[0]).decode("utf-8-sig")))
    cell = results.lines[0].cells["v3", "glider", "map@0.15"]
    assert header[1:6] == ["map@0.15", "map@0.15 low", "map@0.15 high", "map@0.15 gain", "map@0.15 point"]
    assert list(map(float, first[1:6])) == [cell.value, *cell.interval, cell.gain, 1]


def test_a_teams_points_can_be_counted_from_the_stars(results):
    made = list(tables.scores(results))
    for at, line in enumerate(results.lines[:3]):
        assert sum(value.text.endswith("*") for table in made for value in table.rows[at][1:]) == line.row.points


def test_the_baseline_has_a_row_for_each_judge_and_collection(results):
    detection, fidelity = tables.baselines(results)
    assert (len(detection.rows), detection.header[2:], len(fidelity.rows)) == (6, TRACK.metrics, 3)
    assert detection.rows[-1][-1].value == results.reference.value(("v2", "uav", "map@0.9"))


def test_figures_cover_every_judge_and_collection(results):
    with drawing.style():
        [gains], [closeness] = figures.gains(results), figures.closeness(results)
    for judge in ("v3", "v2"):
        for collection in ("glider", "ground", "uav"):
            assert all(f"{judge}, {collection}".encode() in figure.preview for figure in (gains, closeness))
    assert b"psnr" in closeness.preview and b"/Type3" not in gains.pdf


def test_an_enlarged_copy_differs_nowhere_from_its_input():
    source = noise(0)
    enlarged = source.repeat(2, axis=0).repeat(2, axis=1)
    assert not difference_of(source, enlarged).any()
    assert difference_of(source * 0 + 9, enlarged * 0).min() == 9


def test_any_text_compiles_and_stays_text_in_a_table_of_any_length(tmp_path, typeset):
    names = [
        r"[1cm]\input{secret}",
        "*50% of $5 #1 & ~x^2",
        r"\end{document}",
        "a--b",
        "Łódź Привет مرحبا 🙂",
        "^^5cbye",
    ]
    alphabet = "".join(map(chr, [*range(0x600), *range(0x1E00, 0x2200), 0xFB01, 0xFEFF]))
    rows = [[name, Number(-0.5, 2, 0.25)] for name in names + [alphabet[at : at + 40] for at in range(0, 2600, 40)]]
    table = Table("names", "100% of {them", ["Name", "Value"], rows)
    (tmp_path / "a/b/tables").mkdir(parents=True)
    (tmp_path / "a/b/tables/names.tex").write_text(latex.table_file(table, "a/b/names", None))
    (tmp_path / "all.tex").write_text(latex.document("$", [Chapter("a/b", "}", {}, None, [], [Section("", [table])])]))
    text, _ = typeset(tmp_path / "all.tex")
    for name in (*names[:4], names[5]):
        assert name in text
    assert "[U+041F]" in text and "[U+1F642]" in text and text.count("(+0.25)") == len(rows)
