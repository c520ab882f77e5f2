"""A small challenge that needs no model, and entries whose scores are known."""

import secrets

import numpy as np
import tomlkit

from sequester.client.applying import Application, LocalSource, each_source
from sequester.spec.load import load_challenge
from tests.support.datasets import noise, voc, write
from tests.support.images import shell_image

ITEMS = 12
BOX = (8, 8, 30, 30)
OTHER_BOX = (36, 10, 60, 40)
COPY = "cp -r /input/. /output/"


def detector(box=BOX, label="cat"):
    """A script that finds that box in every image."""
    row = f"{label} 0.9 {' '.join(map(str, box))}"
    return f'for f in /input/*.png; do echo "{row}" > /output/$(basename $f .png).txt; done'


def when_hidden(script, otherwise=COPY):
    """Passes the sample, which has 4 images, and runs `script` on the full set."""
    return f"if [ $(ls /input | wc -l) -gt 4 ]; then {script}; else {otherwise}; fi"


def merged(table, changes):
    """None removes a key."""
    for key, value in changes.items():
        if value is None:
            table.pop(key, None)
        elif isinstance(value, dict) and isinstance(table.get(key), dict):
            merged(table[key], value)
        else:
            table[key] = value
    return table


class Small:
    """Tracks `detect` (a cat in BOX in every image) and `restore` (PSNR), each with a live phase `test`."""

    def __init__(self, server, folder, items=ITEMS):
        self.server, self.folder, self.slug = server, folder, f"c-{secrets.token_hex(4)}"
        self.detect, self.restore = f"{self.slug}/detect/test", f"{self.slug}/restore/test"
        self.file = folder / "challenge.toml"
        self.names = [f"original{at:02}" for at in range(items)]
        for at, name in enumerate(self.names):
            clean = noise(at)
            write(folder, {f"clean/{name}.png": clean, f"images/{name}.png": (clean * 0.5).astype(np.uint8)})
        self.label(BOX)
        phases = {"test": {"dataset": "photos", "results": "live"}}
        self.tables = {
            "slug": self.slug,
            "title": "A small challenge",
            "datasets": {"photos": {"format": "voc", "images": "images", "truth": "labels", "reference": "clean"}},
            "tracks": {
                "detect": {"protocol": "ug2-2019-poor-visibility", "memory": "256MB", "phases": phases},
                "restore": {"protocol": "restoration", "memory": "256MB", "phases": {"test": dict(phases["test"])}},
            },
        }

    def label(self, box):
        write(self.folder, {f"labels/{name}.xml": voc(("cat", *box)) for name in self.names})

    def edit(self, *, dataset=None, track=None, phase=None, **tables):
        """`track` and `phase` change both tracks."""
        merged(self.tables, {"datasets": {"photos": dataset or {}}})
        for each in self.tables["tracks"].values():
            merged(merged(each, track or {}), {"phases": {"test": phase or {}}})
        self.file.write_text(tomlkit.dumps(merged(self.tables, tables)))
        return self

    def upload(self):
        spec = load_challenge(self.file)
        application = Application(self.server.admin, spec, each_source(spec, lambda _, source: LocalSource.of(source)))
        application.upload()
        each_source(spec, lambda name, _: application.prepared(name))
        return application

    def apply(self, *, wait=True, **changes):
        application = self.edit(**changes).upload()
        self.revision = application.previewed(application.propose())
        application.apply(self.revision)
        if wait:
            application.baselines()
        return self

    def team(self, name="Team"):
        return self.server.client(self.server.admin.create_team(self.slug, name)["token"])

    def image(self, script):
        return shell_image(self.folder / f"{secrets.token_hex(4)}.tar", script)

    def send(self, team, phase, script, name="entry", **options):
        image = team.send_image(self.slug, self.image(script))
        return team.submit(phase, name=name, external_data="none", image=image, **options)

    def enter(self, team, phase, script, name="entry", **options):
        return team.wait(self.send(team, phase, script, name, **options)["id"])

    def predictions(self, box=BOX, names=None):
        """A folder that finds that box, under the original names unless others are given."""
        row = f"cat 0.9 {' '.join(map(str, box))}\n"
        return write(self.folder / secrets.token_hex(4), {f"{name}.txt": row for name in names or self.names})

    def predict(self, team, name="entry", box=BOX, names=None, **options):
        upload = team.send_predictions(self.slug, self.predictions(box, names))
        sent = team.submit(self.detect, name=name, external_data="none", predictions=upload, **options)
        return team.wait(sent["id"])


def values(entry):
    """The cells of a submission or a row, by metric."""
    return {cell["metric"]: cell["value"] for cell in entry["cells"]}
