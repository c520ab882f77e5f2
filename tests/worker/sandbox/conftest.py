import itertools

import numpy as np
import pytest

from sequester.containers.archive import read_archive
from sequester.datasets.image_files import keep
from sequester.spec.tracks import TrackSpec
from sequester.values import Item
from sequester_worker.sandbox.connection import connect
from sequester_worker.sandbox.run import Container, Host, run_container
from tests.support.images import shell_image


class Bench:
    """A small dataset, and the means to run a script on it."""

    def __init__(self, folder, host, store):
        self.folder, self.host, self.store = folder, host, store
        self.api = connect(host.engine).api
        self.numbers = itertools.count()
        self.fill(3)

    def fill(self, count):
        random = np.random.default_rng(0)
        self.items = [Item(f"secret-cat-{number:02}", 32, 24, group=str(number)) for number in range(count)]
        self.pictures = [keep(random.integers(0, 256, (24, 32, 3), np.uint8), self.store) for _ in self.items]

    def image(self, script="", files=None, **options):
        return read_archive(shell_image(self.folder / str(next(self.numbers)), script, files, **options), self.store)

    def sh(self, script, **options):
        return self.run(self.image(), ["sh", "-c", script], **options)

    def run(self, image, command=None, *, stop=lambda: False, **limits):
        track = TrackSpec.model_construct(**{"outputs": "images", "time_limit": 60} | limits)
        arguments = {"classes": ["cat", "dog"], "track": track, "host": self.host, "store": self.store, "stop": stop}
        return run_container(Container(image, command), self.items, self.pictures, **arguments)

    def running(self, **options):
        return self.api.containers(filters={"label": f"sequester.runs={self.host.folder('runs')}"}, **options)

    def left(self):
        return [*self.host.folder("runs").iterdir(), *self.running(all=True)]


@pytest.fixture
def bench(engine, store, tmp_path):
    bench = Bench(tmp_path, Host(engine, tmp_path / "work"), store)
    yield bench
    assert bench.left() == []
