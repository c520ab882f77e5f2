"""No reference is missed. The search for hashes here shares no code with the declarations that it checks."""

import inspect
import re
from dataclasses import dataclass, replace

import numpy as np
import pytest
from sqlalchemy import select, text, update

from sequester.errors import Conflict
from sequester.features.challenges.models import Phase, StoredPlan
from sequester.features.challenges.plan import PinnedDataset, PinnedJudge, Plan
from sequester.features.operations.cleanup import references
from sequester.features.submissions.models import Run
from sequester.infra import database, jobs
from sequester.infra.blobs import store
from sequester.infra.database import transaction
from sequester.infra.migrate import migrate
from sequester.plugins.outputs import JUDGED, OutputKind, output_kinds
from sequester.plugins.tasks import tasks
from sequester.stats.cells import Measured
from sequester.values import Dataset, Labels, StoredImage, Truth
from sequester_worker.jobs import JOBS
from tests.support.furnished import Furnished
from tests.support.servers import Server, eventually, inside
from tests.upgrades.test_version_1 import Opened

DECLARED = {f"{column.table.name}.{column.name}": column for column in references.REFERENCES}


def stored():
    return {blob.hash for blob in store().blobs()}


def hashes_in(content, among):
    runs = re.findall(rb"[0-9a-f]{64,}", content)
    return {run[at : at + 64].decode() for run in runs for at in range(len(run) - 63)} & among


def searched(column, among):
    """Return the stored blobs whose hash is in the column, or in a blob that is found this way."""
    table, name = column.split(".")
    with database.engine().connect() as connection:
        values = connection.scalars(text(f'SELECT "{name}" FROM {table}')).all()
    contents, found = [value if isinstance(value, bytes) else str(value).encode() for value in values], set()
    while contents:
        new = hashes_in(contents.pop(), among) - found
        found |= new
        if table not in ("holdings", "uploads", "images", "manifests", "tags", "events"):  # users' files are not opened
            contents += [store().path(blob).read_bytes() for blob in new]
    return found


def check_against_the_search(monkeypatch):
    """Check each declared column alone, or holdings would hide a mistake. Return the columns that named a blob."""
    among = stored()
    with database.engine().connect() as connection:
        found = {column: searched(column, among) for column in references.text_columns(connection)}
    needed = references.needed(among)
    assert not found.pop("orphans.blob") & needed  # the list of blobs that the last cleanup found unneeded
    assert {column: blobs - needed for column, blobs in found.items() if blobs - needed} == {}
    monkeypatch.setattr(references, "_require_declared", lambda _: None)
    for name, column in DECLARED.items():
        with monkeypatch.context() as patch:
            patch.setattr(references, "REFERENCES", {column: references.REFERENCES[column]})
            if column is not Run.outputs:
                patch.setattr(references, "kinds_of_outputs", lambda _: {})
            assert found[name] <= references.needed(among), name
    return {name for name in DECLARED if found[name]}


@pytest.fixture
def empty(tmp_path):
    with inside({"SEQUESTER_HOME": tmp_path}):
        migrate()
        yield


def test_each_column_is_declared_once(empty):
    others = [f"{table}.{name}" for table, names in references.NO_REFERENCES.items() for name in names.split()]
    with database.engine().connect() as connection:
        assert sorted(references.text_columns(connection)) == sorted([*DECLARED, *others])


def test_no_stored_type_has_a_field_that_was_not_considered():
    assert references.image_fields(Dataset) == [".truth.labels.images", ".pictures", ".references"]
    assert not [kind for kind in (Measured, *(t.evidence for t in tasks().values())) if references.image_fields(kind)]
    assert not [k for k in output_kinds().values() if references.image_fields(k.type) and k.blobs is OutputKind.blobs]
    assert {" ".join(model.model_fields) for model in (Plan, PinnedDataset, PinnedJudge)} == {
        "track dataset sample judges ratings split classes versions",
        "content images truth references items classes release",
        "spec key files",
    }
    arguments = [each for job in JOBS.values() for each in list(inspect.signature(job).parameters.values())[1:]]
    assert {each.name for each in arguments if each.annotation is not int} == {"archive", "into"}


def test_all_images_of_a_dataset_and_a_waiting_archive_are_needed(empty):
    image, reference, mask = (StoredImage(store().put(each), "", 1, 1) for each in (b"image", b"clean", b"mask"))
    labels = Labels("any", [], np.zeros(0, int), np.zeros(0, int), images=[mask])
    content = store().save(Dataset(Truth([], labels=labels), [image], [reference]))
    ((blob, read),) = references.REFERENCES[DECLARED["sources.facts"]]({"content": content})
    assert {blob, *read(blob)} == stored()
    with transaction() as db:
        jobs.add(db, "unpacking", {"draft_id": 1, "archive": content, "into": None}, subject="draft:1")
    assert references.needed(stored()) == {content}


def test_a_plugin_that_hides_its_images_stops_the_cleanup(empty, monkeypatch):
    @dataclass
    class WithImages:
        by_name: dict[str, StoredImage | None]

    with monkeypatch.context() as patch, pytest.raises(Conflict, match="has no `blobs`"):
        patch.setitem(output_kinds(), "new", replace(output_kinds()[JUDGED], blobs=OutputKind.blobs))
        references.needed(set())
    monkeypatch.setitem(tasks(), "new", replace(next(iter(tasks().values())), evidence=WithImages))
    with pytest.raises(Conflict, match="Evidence must name no blob"):
        references.needed(set())


def test_a_search_of_a_furnished_installation_finds_nothing_more(tmp_path, engine, monkeypatch):
    with Server(tmp_path / "home", engine) as server:
        server.serve()
        (tmp_path / "files").mkdir()
        Furnished(server, tmp_path / "files")
        eventually(lambda: not server.sql("SELECT 1 FROM jobs"))
        with inside(server.env):
            assert check_against_the_search(monkeypatch) >= {"runs.outputs", "study_pairs.output", "tags.manifest"}


def test_a_search_of_version_1_finds_nothing_more(tmp_path, monkeypatch):
    with inside(Opened(tmp_path, "").env):
        migrate()
        with transaction() as db:  # its containers printed nothing
            db.execute(update(Run).values(log=store().save("A log")))
        assert check_against_the_search(monkeypatch) >= {"plans.body", "studies.ratings", "reports.blob", "runs.log"}


def test_a_run_keeps_its_own_kind_and_a_removed_plugin_stops_the_cleanup(tmp_path, monkeypatch):
    with inside(Opened(tmp_path, "").env):
        migrate()
        before = references.needed(stored())
        with transaction() as db:
            assert {kind for _, kind in references.kinds_of_outputs(db).values()} == {"images", "boxes"}
            boxes = next(each for each in db.scalars(select(StoredPlan)) if each.plan.track.outputs == "boxes")
            db.execute(update(Phase).values(current_id=boxes.id))
        assert references.needed(stored()) == before
        monkeypatch.delitem(output_kinds(), "boxes")
        with pytest.raises(Conflict, match="Install the plugins"):
            references.needed(stored())
