"""What all figures share: their look, and their files."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.font_manager import fontManager
from matplotlib.lines import Line2D

from sequester.features.reports.parts import Figure
from sequester.features.reports.results import Line

WIDTH = 7  # inches: the text of a two-column paper
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a5195")
MARKERS = "osD^vPX"
FALLBACK_FONT = "Droid Sans Fallback"  # for Chinese and Japanese
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a name with dollar signs is a name
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "grid.color": "#e8e8e8",
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "svg.fonttype": "none",  # so the reader's browser, which has more scripts, draws the text
    "svg.hashsalt": "sequester",
}


@contextmanager
def style() -> Iterator[None]:
    installed = {FALLBACK_FONT} & set(fontManager.get_font_names())
    fonts: dict[Any, Any] = {"font.family": ["DejaVu Sans", *installed, "sans-serif"]}
    with matplotlib.rc_context(STYLE | fonts), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def short(text: str, most: int = 36) -> str:
    text = "".join(character if character.isprintable() else " " for character in text)
    return text if len(text) <= most else text[: most - 1] + "…"


def panels(count: int, across: int, height: float, **shared: Any) -> tuple[Canvas, list[Axes]]:
    across = min(across, count)
    down = -(-count // across)
    canvas = Canvas((WIDTH if count > 1 else WIDTH * 0.7, down * height + 0.7), layout="constrained")
    axes = list(canvas.subplots(down, across, squeeze=False, **shared).flat)
    for spare in axes[count:]:
        spare.remove()
    return canvas, axes[:count]


def pen(place: int, line: Line, **changes: Any) -> dict[str, Any]:
    """Return a line's style. Where lines overlap, the baseline is drawn on top, and then the better entry."""
    if line.row.reference:
        return {"color": "black", "linestyle": "--", "marker": "x", "zorder": 20} | changes
    return {"color": COLOURS[place], "linestyle": "-", "marker": MARKERS[place], "zorder": 19 - place} | changes


def legend(canvas: Canvas, lines: Sequence[Line], **changes: Any) -> None:
    handles = [Line2D([], [], **pen(place, line, **changes)) for place, line in enumerate(lines)]
    across = 3 if canvas.get_figwidth() == WIDTH else 2
    canvas.legend(handles, [short(line.label, 32) for line in lines], loc="outside lower center", ncols=across)


def saved(canvas: Canvas, name: str, caption: str, *, photos: bool = False) -> Figure:
    pdf, preview = io.BytesIO(), io.BytesIO()
    canvas.savefig(pdf, format="pdf", dpi=300, metadata={"CreationDate": None})
    canvas.set_layout_engine("none")
    if photos:
        canvas.savefig(preview, format="jpeg", dpi=200, pil_kwargs={"quality": 92})
    else:
        canvas.savefig(preview, format="svg", metadata={"Date": None})
    return Figure(name, caption, pdf.getvalue(), preview.getvalue(), "image/jpeg" if photos else "image/svg+xml")
