"""A phase's results as the plots of a paper. Call these inside `drawing.style`."""

from collections.abc import Iterator

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from sequester.datasets.statistics import Bin, Statistics
from sequester.features.leaderboards.tables import Column
from sequester.features.reports.drawing import COLOURS, legend, panels, pen, saved, short
from sequester.features.reports.parts import Figure
from sequester.features.reports.results import Results, scope_name
from sequester.plugins.metrics import metric_named
from sequester.plugins.tasks import built_in_judges

PANELS = 12


def sizes(statistics: Statistics) -> Iterator[Figure]:
    if not any(each.count for each in statistics.box_sizes):
        return
    canvas, (left, right) = panels(2, 2, 1.5)
    for axes, bins, across, up in (
        (left, statistics.box_sizes, "Side of a square of the same area, in pixels", "Objects"),
        (right, statistics.boxes_per_image, "Objects in the image", "Images"),
    ):
        axes.bar([_range(each) for each in bins], [each.count for each in bins], color=COLOURS[0])
        axes.set(xlabel=across, ylabel=up)
        axes.tick_params("x", labelsize=7, rotation=35)
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.grid(False, axis="x")
    yield saved(canvas, "dataset", "The sizes of labelled objects, and how many an image holds.")


def _range(each: Bin) -> str:
    if each.high is None:
        return f"{each.low}+"
    return str(each.low) if each.high == each.low + 1 else f"{each.low}–{each.high - 1}"


def thresholds(results: Results) -> Iterator[Figure]:
    """Plot a family of metrics that differ by one setting."""
    sweeps = {name: sweep for name in results.track.all_metrics if (sweep := metric_named(name).sweep)}
    family, setting, _ = next(iter(sweeps.values()), ("", "", 0))
    overlaps = sorted((sweep.at, name) for name, sweep in sweeps.items() if sweep.family == family)
    scopes = list(dict.fromkeys(key[:2] for key in results.keys if key.metric in sweeps))[:PANELS]
    if len(overlaps) < 2 or not scopes or not results.drawn:
        return
    canvas, axes = panels(len(scopes), 3, 2, sharey=True)
    for panel, scope in zip(axes, scopes, strict=True):
        for place, line in enumerate(results.drawn):
            points = [
                (at, value) for at, metric in overlaps if (value := line.value(Column(*scope, metric))) is not None
            ]
            panel.plot([at for at, _ in points], [value for _, value in points], **pen(place, line))
        panel.set(title=short(scope_name(*scope)), xlabel=setting)
        panel.set_xticks([at for at, _ in overlaps], [f"{at:g}".lstrip("0") for at, _ in overlaps], fontsize=7)
    axes[0].set_ylim(bottom=0)
    for panel in axes[::3]:
        panel.set_ylabel(family)
    legend(canvas, results.drawn)
    yield saved(canvas, "thresholds", f"{family} at each {setting}.")


def gains(results: Results) -> Iterator[Figure]:
    """Plot gains for each judge and collection on one scale, to show a gain that only one judge sees."""
    lines = [line for line in results.drawn if not line.row.reference]
    keys = results.lead_keys[: 2 * PANELS]
    if not (results.reference and lines and keys):
        return
    collections = len({key[1] for key in keys})
    canvas, axes = panels(len(keys), collections if 1 < collections <= 4 else 3, 0.4 + 0.19 * len(lines), sharey=True)
    first_of: dict[str, Axes] = {}
    for panel, key in zip(axes, keys, strict=True):
        if (first := first_of.setdefault(key.metric, panel)) is not panel:
            panel.sharex(first)
        panel.axvline(0, color="black", linestyle="--", linewidth=0.8)
        for place, line in enumerate(lines):
            if (cell := line.cells.get(key)) and cell.gain is not None:
                panel.plot([cell.gain], [place], **pen(place, line))
                if cell.gain_interval:
                    panel.plot(cell.gain_interval, [place, place], color=COLOURS[place])
        panel.set(title=short(scope_name(key[0], key[1]), 30), xlabel=f"Gain in {key[2]}")
        panel.xaxis.set_major_locator(MaxNLocator(3))
    axes[0].set_yticks(range(len(lines)), [short(line.label, 30) for line in lines])
    axes[0].set_ylim(len(lines) - 0.5, -0.5)
    caption = f"Gains over {results.reference.row.name}, with 95% intervals where there are enough groups."
    yield saved(canvas, "gains", caption)


def curves(results: Results) -> Iterator[Figure]:
    lines = results.drawn
    keys = [key for key in results.lead_keys if key[0] not in results.track.unranked_judges]
    keys = [key for key in keys if any(line.curves[key].curves for line in lines if key in line.curves)]
    for number, key in enumerate(keys[:PANELS], 1):
        found = [line.curves[key].curves if key in line.curves else {} for line in lines]
        whole = results.statistics
        counts = whole.collections.get(key[1], whole).classes if whole else {}
        classes = sorted({name for own in found for name in own}, key=lambda name: (-counts.get(name, 0), name))
        shown = classes[:8]
        across = 3 if len(shown) in (5, 6) else 4
        canvas, axes = panels(len(shown), across, 1.7 if len(shown) > 4 else 2.2)
        for panel, name in zip(axes, shown, strict=True):
            for place, (line, own) in enumerate(zip(lines, found, strict=True)):
                if name in own and (curve := own[name]).recall:
                    steps = [0, *curve.recall, curve.recall[-1]], [curve.precision[0], *curve.precision, 0]
                    panel.plot(*steps, drawstyle="steps-pre", **pen(place, line, marker=""))
            panel.set(title=short(name, 24), xlim=(0, 1.02), ylim=(0, 1.03), xlabel="Recall", xticks=[0, 0.5, 1])
        for panel in axes[::across]:
            panel.set_ylabel("Precision")
        legend(canvas, lines, marker="")
        caption = f"Precision against recall, for {metric_named(key.metric).item_title}: {scope_name(*key[:2])}."
        some = f" The {len(shown)} commonest of {len(classes)} classes." if len(classes) > len(shown) else ""
        yield saved(canvas, f"curves-{number}", caption + some)


def closeness(results: Results) -> Iterator[Figure]:
    """Plot whether images that are closer to the clean ones are also easier for the judge."""
    compares = [name for name, task in built_in_judges().items() if task.full_reference]
    pairs = [
        (near, key)
        for key in results.lead_keys
        for near in results.lead_keys
        if near[0] in compares and key[0] not in compares and near[1] == key[1]
    ][:PANELS]
    if not pairs or len(results.lines) < 2:
        return
    canvas, axes = panels(len(pairs), 3, 2)
    pens = {id(line): pen(place, line) for place, line in enumerate(results.drawn)}
    for panel, (near, key) in zip(axes, pairs, strict=True):
        for line in results.lines:
            if (x := line.value(near)) is not None and (y := line.value(key)) is not None:
                panel.plot([x], [y], **pens.get(id(line), {"color": "#aaaaaa", "marker": "."}))
        panel.set(title=short(scope_name(key[0], key[1])), xlabel=near[2], ylabel=key[2])
    legend(canvas, results.drawn, linestyle="")
    others = " Other entries are grey." if len(results.lines) > len(results.drawn) else ""
    yield saved(canvas, "fidelity", f"Closeness to the clean images, against each judge's result.{others}")
