"""Collects everything that is wrong with an input, so that it is reported at once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from sequester.errors import Problems, Refusal


@dataclass
class Findings:
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @contextmanager
    def at(self, where: str) -> Iterator[None]:
        """Turn a refusal inside the block into a problem at `where`. The refusal ends the block."""
        try:
            yield
        except Refusal as refusal:
            self.problems.append(f"{where}: {refusal}")

    def stop_at_problems(self) -> None:
        if self.problems:
            raise Problems(self.problems)


def some(names: Sequence[str], shown: int = 5) -> str:
    more = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + more


def quoted(text: str) -> str:
    return repr(text if len(text) <= 80 else text[:77] + "...")
