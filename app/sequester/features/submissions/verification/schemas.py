from pydantic import BaseModel

from sequester.features.leaderboards.schemas import OutsideData
from sequester.infra.background import RequestView
from sequester.infra.http import Body
from sequester.stats.split import Part


class NewVerification(Body):
    rerun: bool = False


class CheckedCell(BaseModel):
    judge: str | None
    collection: str
    metric: str
    stored: float | None
    from_evidence: float | None  # the plain metric on the stored evidence
    recomputed: float | None  # the plain metric on new evidence
    difference: float | None  # recomputed minus stored
    tolerance: float
    method: str
    fault: str | None
    part: Part | None = None  # where the dataset is split


class Rerun(BaseModel):
    failure: str | None
    items: int
    identical: bool
    differing: list[str] | None  # the items whose outputs differ; null where one of the runs has none to compare


class RankChange(BaseModel):
    team: str
    stored: int | None
    recomputed: int | None
    part: Part | None
    outside_data: OutsideData | None  # where it is a rank among the entries with, or without, outside data


class Findings(BaseModel):
    agrees: bool
    device: str
    cells: list[CheckedCell]
    rerun: Rerun | None
    ranks: list[RankChange] = []  # those that the recomputed values would change


class VerificationView(RequestView):
    submission: int
    findings: Findings | None
