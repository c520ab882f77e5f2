"""The errors that a user may read."""

from collections.abc import Sequence
from enum import StrEnum


class Refusal(Exception):
    """Says what is wrong, where, and what to do. Any other exception is our fault, and no user sees its text."""

    status = 422


class Unauthenticated(Refusal):
    status = 401


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    status = 409


class TooLarge(Refusal):
    status = 413


class OverQuota(Refusal):
    status = 429


class Unavailable(Refusal):
    status = 503


class Outage(Exception):
    """A service is temporarily down. The input is not at fault, so this is not a `Refusal`, and a job waits."""

    status = 503


class Problems(Refusal):
    """Everything that is wrong with one input, so that it can all be fixed at once."""

    SHOWN = 50

    def __init__(self, problems: Sequence[str]) -> None:
        self.problems = list(problems)
        more = [f"... and {len(problems) - self.SHOWN} more."] if len(problems) > self.SHOWN else []
        super().__init__("\n".join(self.problems[: self.SHOWN] + more))


class Failure(StrEnum):
    """All that a team learns of a run that failed on secret images."""

    BAD_IMAGE = "bad-image"
    CANNOT_START = "cannot-start"
    TIME_LIMIT = "time-limit"
    OUT_OF_MEMORY = "out-of-memory"
    OUT_OF_GPU_MEMORY = "out-of-gpu-memory"
    CRASHED = "crashed"
    MISSING_OUTPUT = "missing-output"
    TOO_MUCH_OUTPUT = "too-much-output"
    BAD_OUTPUT = "bad-output"
    CANCELLED = "cancelled"
    PLATFORM = "platform"


class RunFailed(Exception):
    """A run failed through the submission's fault. `detail` may carry secret data, just as a log may."""

    def __init__(self, failure: Failure, detail: str) -> None:
        super().__init__(detail)
        self.failure = failure
        self.detail = detail.encode(errors="replace").decode().replace("\0", "")  # a file's name need not be text
