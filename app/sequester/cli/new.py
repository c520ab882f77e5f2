"""`sequester new`: files to start from."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer.core import TyperGroup

from sequester.cli.output import say
from sequester.errors import Refusal

if TYPE_CHECKING:
    from sequester.plugins.tasks import Kit

KITS = Path(__file__).parent / "kits"


class _WithKits(TyperGroup):
    """Adds a command for each task's kits. They are looked up only under `new`, so that the others start quickly."""

    def list_commands(self, ctx: Any) -> list[str]:
        return [*super().list_commands(ctx), *_kits()]

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if (kit := _kits().get(cmd_name)) is None:
            return super().get_command(ctx, cmd_name)
        single, default = typer.Typer(add_completion=False, rich_markup_mode=None), Path(cmd_name)

        @single.command(cmd_name, help=kit.help)
        def write(folder: Annotated[Path, typer.Argument(help="The folder to write into.")] = default) -> None:
            _write_kit(kit, folder)

        return typer.main.get_command(single)


app = typer.Typer(cls=_WithKits, no_args_is_help=True)


@app.callback()
def _group() -> None:
    """Write a challenge file or a starter kit."""


@app.command()
def challenge(
    year: Annotated[Literal["ug2-2018", "ug2-2019"], typer.Option("--from", help="The challenge to start from.")],
    path: Annotated[Path, typer.Argument(help="A .toml file, or a folder for challenge.toml.")] = Path(),
) -> None:
    """Write a commented challenge file with every track of one year."""
    file = path if path.suffix.lower() == ".toml" else path / "challenge.toml"
    _create({file: (KITS / f"{year}.toml").read_bytes()})
    say(f"Wrote {file}. Point its paths at your data, then check it with `sequester apply {file} --dry-run`.")


def _kits() -> dict[str, "Kit"]:
    from sequester.plugins.tasks import tasks

    return {name: kit for task in tasks().values() for name, kit in task.kits.items()}


def _write_kit(kit: "Kit", folder: Path) -> None:
    if isinstance(kit.files, Path):
        _create({folder / file.name: file.read_bytes() for file in sorted(kit.files.iterdir()) if file.is_file()})
    else:
        _create({folder / name: content for name, content in kit.files().items()})
    say(f"Wrote {folder}. {kit.next_step.format(folder=folder)}")


def _create(contents: dict[Path, bytes]) -> None:
    if taken := [str(path) for path in contents if os.path.lexists(path)]:
        raise Refusal(f"Nothing was written, since that would replace {', '.join(taken)}. Name another place.")
    for path, content in contents.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                file.write(content)
        except OSError as error:
            raise Refusal(f"Cannot write {path}: {error.strerror}. Name another place.") from error
