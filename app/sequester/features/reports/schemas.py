from typing import Annotated

from pydantic import Field

from sequester.infra.background import RequestView
from sequester.infra.http import Body


class NewReport(Body):
    confidential: bool = Field(False, description="Also what the public may not see yet, marked as such")
    images: list[Annotated[str, Field(max_length=1000, pattern=r"^[^\x00]*$")]] = Field(
        [], max_length=100, description="Whose images to show: TRACK/PHASE for a few, or TRACK/PHASE/ITEM"
    )


class ReportView(RequestView):
    confidential: bool
    images: list[str]
    left_out: list[str]  # what it lacks, and why
