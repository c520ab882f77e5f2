"""Figures that show the dataset's images: input, output and their difference, or the truth and the results."""

import math
from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.patches import Patch, Rectangle
from PIL import Image

from sequester.datasets import overlays
from sequester.datasets.image_files import decode
from sequester.features.reports.drawing import WIDTH, saved, short
from sequester.features.reports.parts import Figure
from sequester.features.reports.results import Results
from sequester.plugins.tasks import drawn_truth
from sequester.storage.store import Store
from sequester.values import Dataset, Drawing, Pixels, StoredImage

ENTRIES = 3


def examples(results: Results, store: Store) -> Iterator[Figure]:
    dataset = results.dataset
    if dataset is None:
        return
    draw = _enhanced if results.track.judged else _results
    for number, item in enumerate(results.examples, 1):
        canvas, what = draw(results, dataset, item, store)
        yield saved(canvas, f"example-{number}", f"{dataset.truth.items[item].name}: {what}", photos=True)


def _enhanced(results: Results, dataset: Dataset, item: int, store: Store) -> tuple[Canvas, str]:
    source = decode(store.path(dataset.pictures[item].blob))
    shown = [(line, line.outputs) for line in results.drawn if line.outputs and not line.row.reference]
    canvas, axes = _grid(2, 1 + len(shown[:ENTRIES]), source)
    _show(axes[0][0], source, "Input")
    if dataset.references:
        _show(axes[1][0], decode(store.path(dataset.references[item].blob)), "Clean reference")
    for column, (line, outputs) in enumerate(shown[:ENTRIES], 1):
        output = decode(store.path(store.load(outputs, list[StoredImage])[item].blob))
        _show(axes[0][column], output, line.label)
        difference = difference_of(source, output)
        largest = int(difference.max())
        axes[1][column].imshow(difference, cmap="magma", vmin=0, vmax=max(largest, 1))
        axes[1][column].set_title(f"Difference, 0 to {largest}" if largest else "Unchanged", fontsize=7)
    return canvas, "input, outputs, and each output's difference from the input, in its most changed channel."


def difference_of(source: Pixels, output: Pixels) -> Pixels:
    """At the input's size."""
    resized = Image.fromarray(output).resize((source.shape[1], source.shape[0]), Image.Resampling.BOX)
    return np.asarray(abs(np.asarray(resized, np.int16) - source).max(axis=2), np.uint8)


def _results(results: Results, dataset: Dataset, item: int, store: Store) -> tuple[Canvas, str]:
    source, truth = decode(store.path(dataset.pictures[item].blob)), drawn_truth(dataset.truth, item) or Drawing()
    shown = [(line.label, line.outputs) for line in results.drawn if line.outputs][:ENTRIES]
    drawings = [
        ("Truth", truth),
        *((label, results.track.output_kind().draw(blob, item, store)) for label, blob in shown),
    ]
    if truth.regions:  # colours hide much of the image, so it is shown without them too
        drawings.insert(0, ("Input", None))
    canvas, [axes] = _grid(1, len(drawings), source)
    count, classes = max(len(truth.outlines or ()), 1), dataset.truth.classes
    for panel, (label, drawing) in zip(axes, drawings, strict=True):
        _show(panel, source, label)
        if drawing and drawing.regions:
            panel.imshow(overlays.colours(len(classes))[overlays.labels(drawing, classes, store)], alpha=0.6)
        for outline in ((drawing and drawing.outlines) or [])[:count]:
            x1, y1, x2, y2 = np.clip(outline.xyxy, -1e5, 1e5)
            colour = "#00e676" if drawing is truth else "#ffd600"
            panel.add_artist(Rectangle((x1, y1), x2 - x1, y2 - y1, fill=False, edgecolor=colour, linewidth=0.8))
    if truth.regions:
        colours, present = overlays.colours(len(classes)) / 255, np.unique(overlays.labels(truth, classes, store))
        legend = [Patch(color=tuple(colours[at]), label=short(classes[at], 20)) for at in present if at >= 0]
        canvas.set_figheight(canvas.get_figheight() + 0.2 * math.ceil(len(legend) / 6))
        canvas.legend(handles=legend, loc="outside lower center", ncols=6, fontsize=7)
    most = "results" if truth.outlines is None else f"most confident boxes, {count} at most"
    return canvas, f"the truth, and each entry's {most}."


def _grid(down: int, across: int, source: Pixels) -> tuple[Canvas, list[list[Axes]]]:
    side = WIDTH / max(across, 3)
    height = side * min(max(source.shape[0] / source.shape[1], 0.3), 1.5)
    canvas = Canvas((side * across, down * (height + 0.2)), layout="constrained")
    axes = canvas.subplots(down, across, squeeze=False)
    for panel in axes.flat:
        panel.set_axis_off()
    return canvas, [list(row) for row in axes]


def _show(axes: Axes, pixels: Pixels, title: str) -> None:
    axes.imshow(pixels)
    axes.set_autoscale_on(False)
    axes.set_title(short(title, 28), fontsize=7)
