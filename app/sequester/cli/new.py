"""`sequester new`: files to start from."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from sequester.cli.output import say
from sequester.errors import Refusal

KITS = Path(__file__).parent / "kits"
Folder = Annotated[Path, typer.Argument(help="The folder to write into.")]

app = typer.Typer(help="Write a challenge file or a starter kit.", no_args_is_help=True)


@app.command()
def challenge(
    year: Annotated[Literal["ug2-2018", "ug2-2019"], typer.Option("--from", help="The challenge to start from.")],
    path: Annotated[Path, typer.Argument(help="A .toml file, or a folder for challenge.toml.")] = Path(),
) -> None:
    """Write a commented challenge file with every track of one year."""
    file = path if path.suffix.lower() == ".toml" else path / "challenge.toml"
    _create({file: (KITS / f"{year}.toml").read_bytes()})
    say(f"Wrote {file}. Point its paths at your data, then check it with `sequester apply {file} --dry-run`.")


@app.command()
def enhancer(folder: Folder = Path("enhancer")) -> None:
    """Write a working container that enhances images."""
    _write_kit("enhancer", folder)


@app.command()
def detector(folder: Folder = Path("detector")) -> None:
    """Write a working container that detects objects."""
    _write_kit("detector", folder)


@app.command()
def charts(folder: Folder = Path("charts")) -> None:
    """Draw degraded calibration charts, with their regions and a challenge that scores them."""
    from sequester.cli.drawn_charts import chart_files

    files = chart_files() | {"challenge.toml": (KITS / "charts.toml").read_bytes()}
    _create({folder / name: content for name, content in files.items()})
    say(f"Wrote {folder}. Next: sequester try {folder / 'challenge.toml'} charts/test baseline:unsharp")


def _write_kit(kit: str, folder: Path) -> None:
    _create({folder / file.name: file.read_bytes() for file in sorted((KITS / kit).iterdir()) if file.is_file()})
    say(f"Wrote {folder}. Its README.md says how to build and submit it.")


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
