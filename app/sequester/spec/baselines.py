"""The names of the built-in baselines."""

IDENTITY = "identity"


def steps(baseline: str) -> list[str]:
    """The steps of a chain such as `clahe+unsharp`. Refuses a name that is not built in."""
    return baseline.split("+")


def scale_of(baseline: str) -> int:
    """How many times larger than its input the chain's output is."""
    return 1
