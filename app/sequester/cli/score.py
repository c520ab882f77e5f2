"""`sequester score`: boxes against truth, with no server."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from sequester.cli.output import Json, print_cells, say
from sequester.errors import Refusal


def score(
    truth: Annotated[Path, typer.Option(exists=True, help="The folder or file of labels.")],
    format: Annotated[Literal["voc", "coco", "yolo", "boxes", "darkface"], typer.Option(help="The labels' format.")],
    predictions: Annotated[
        Path, typer.Option(exists=True, help="A folder or zip of text files, or a COCO results file.")
    ],
    metric: Annotated[list[str], typer.Option(help="map@0.5 or another threshold, or coco-ap. Repeat it for more.")],
    class_names: Annotated[
        Path | None, typer.Option(exists=True, help="Every class that may be named, one a line.")
    ] = None,
    boxes: Annotated[
        Literal["xyxy", "xywh"], typer.Option(help="How text predictions and `boxes` labels write a box.")
    ] = "xyxy",
    images: Annotated[Path | None, typer.Option(exists=True, help="The images. `yolo` labels need them.")] = None,
    as_json: Json = False,
) -> None:
    """Score a detector's boxes against labels, with no server."""
    from sequester.formats.offline import read_pair
    from sequester.scoring.cells import measure
    from sequester.spec.metrics import task_of

    for name in metric:
        if task_of(name) != "detection":
            raise Refusal(f"{name} is not a metric of boxes. Use map@0.5 or coco-ap, or run `sequester try`.")
    pair = read_pair(format, truth, predictions, class_names, boxes, images)
    for warning in pair.warnings:
        say(f"Warning: {warning}")
    cells = measure(pair.detections, pair.truth, metric, resamples=0)
    print_cells([cell.shown() for cell in cells], as_json)
