"""`sequester score`: results against truth, with no server."""

from functools import cache
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from sequester.cli.output import Json, print_cells, say
from sequester.errors import Refusal


class WithTaskOptions(TyperCommand):
    """Adds each task's own options. They are looked up only for this command, so that the others start quickly."""

    def get_params(self, ctx: Any) -> list[Any]:
        from sequester.plugins.tasks import tasks

        options = {name: text for task in tasks().values() for name, text in task.score_options.items()}
        return [*(_option(name, text) for name, text in options.items()), *super().get_params(ctx)]


@cache
def _option(name: str, text: str) -> Any:
    def keep(ctx: typer.Context, values: list[str] | None) -> None:
        ctx.meta[name] = values or []

    option = typer.Option(None, f"--{name}", help=text, callback=keep, expose_value=False)
    single = typer.Typer(add_completion=False)

    @single.command()
    def command(values: list[str] | None = option) -> None: ...

    [found] = typer.main.get_command(single).params
    found.name = name
    return found


def score(
    ctx: typer.Context,
    truth: Annotated[Path, typer.Option(exists=True, help="The folder or file of labels.")],
    format: Annotated[str, typer.Option(help="The labels' format, as in challenge.toml.")],
    predictions: Annotated[Path, typer.Option(exists=True, help="A folder, zip or file, as a team would send it.")],
    metric: Annotated[list[str], typer.Option(help="A metric, as in challenge.toml. Repeat it for more.")],
    class_names: Annotated[
        Path | None, typer.Option(exists=True, help="Every class that may be named, one a line.")
    ] = None,
    images: Annotated[Path | None, typer.Option(exists=True, help="The images, where the labels need them.")] = None,
    as_json: Json = False,
) -> None:
    """Score results against labels, with no server."""
    from sequester.plugins.metrics import metric_named
    from sequester.plugins.tasks import ScoreFiles, tasks
    from sequester.spec.base import suggest
    from sequester.stats.cells import measure

    readers = {name: (task, task.score_files) for task in tasks().values() for name in task.formats if task.score_files}
    if format not in readers:
        raise Refusal(f"--format {format}: it cannot be scored from files. {suggest(format, readers)}")
    task, read = readers[format]
    for name in metric:
        if metric_named(name).task != task.name:
            own = " or ".join(each.name for each in task.metrics)
            raise Refusal(f"{name} is not a metric of {task.outputs}. Use {own}, or run `sequester try`.")
    for other in tasks().values():
        if unused := [name for name in other.score_options if ctx.meta[name] and name not in task.score_options]:
            raise Refusal(f"The format {format!r} has no use for --{unused[0]}. Leave it out.")
    options = {name: ctx.meta[name] for name in task.score_options}
    evidence, known, warnings = read(ScoreFiles(format, truth, predictions, class_names, images, options))
    for warning in warnings:
        say(f"Warning: {warning}")
    print_cells([cell.shown() for cell in measure(evidence, known, metric, resamples=0)], as_json)
