"""The names of the built-in baselines."""

from difflib import get_close_matches

from sequester.errors import Refusal

IDENTITY = "identity"
BICUBIC = "bicubic"
TEMPORAL = "temporal"
BASELINES = (
    IDENTITY,
    "unsharp",
    "equalize",
    "clahe",
    "gamma",
    "deinterlace",
    "deblock",
    "denoise",
    BICUBIC,
    "dehaze",
    "msrcr",
    "lime",
    TEMPORAL,
)
BICUBIC_SCALE = 2
MAX_STEPS = 8


def steps(baseline: str) -> list[str]:
    """Return the steps of a chain such as `clahe+unsharp`. Refuses a name that is not built in."""
    names = baseline.split("+", MAX_STEPS)
    if len(names) > MAX_STEPS:
        raise Refusal(f"The baseline {baseline[:60]!r} has too many steps. Chain at most {MAX_STEPS}.")
    for name in names:
        if name not in BASELINES:
            close = get_close_matches(name[:60].strip().lower(), BASELINES, n=1)
            hint = f" Did you mean {close[0]!r}?" if close else ""
            raise Refusal(
                f"There is no built-in baseline {name[:60]!r}.{hint} "
                f"Use {', '.join(BASELINES)}, or a chain such as 'clahe+unsharp'."
            )
    return names


def scale_of(baseline: str) -> int:
    """Return how many times larger than its input the chain's output is."""
    return int(BICUBIC_SCALE ** steps(baseline).count(BICUBIC))


def needs_sequences(baseline: str) -> bool:
    return TEMPORAL in steps(baseline)
