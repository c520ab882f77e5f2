"""`./run bench [NAME...]`: each row is a ratio against its baseline, taken in the same run."""

import sys
from importlib import import_module

from benchmarks.harness import Row

NAMES = ("judging", "scoring", "submitting", "resubmit", "boards", "startup", "scale")


def line(row: Row) -> str:
    ratio = row.theirs / row.ours
    verdict = "met" if ratio >= row.target else "missed"
    cells = (row.work, row.baseline, f"{row.ours:.3g} s", f"{row.theirs:.3g} s", f"{ratio:.2f}x", f"{row.target:.3g}x")
    return f"| {' | '.join(cells)}, {verdict} |"


def main(names: list[str]) -> None:
    if unknown := [name for name in names if name not in NAMES]:
        sys.exit(f"There is no benchmark {unknown[0]!r}. Choose from: {', '.join(NAMES)}.")
    print("| Work | Baseline | Ours | Baseline's | Ratio | Target |\n|---|---|---|---|---|---|", flush=True)
    for name in names or NAMES:
        for row in import_module(f"benchmarks.{name}").rows():
            print(line(row), flush=True)


main(sys.argv[1:])
