"""The demo's challenge and its example teams."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from sequester.cli.demo_data.photos import write_dataset

HERE = Path(__file__).parent


@dataclass(frozen=True)
class DemoTeam:
    team: str
    algorithm: str
    script: Path


TEAMS = [
    DemoTeam("Example A", "denoise-stretch", HERE / "teams/denoise_stretch.py"),
    DemoTeam("Example B", "stretch", HERE / "teams/stretch.py"),
    DemoTeam("Example C", "sharpen", HERE / "teams/sharpen.py"),
]


def write_demo(folder: Path) -> Path:
    """Write the challenge and its dataset, the same each time, and return its challenge.toml."""
    write_dataset(folder)
    return Path(shutil.copyfile(HERE / "challenge.toml", folder / "challenge.toml"))
