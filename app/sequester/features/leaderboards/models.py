from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from sequester.infra.database import Base


class Board(Base):
    """A phase's standings under one plan, as the bytes that are served."""

    __tablename__ = "boards"

    plan_id: Mapped[int] = mapped_column(ForeignKey("plans.id"), primary_key=True)
    partial: Mapped[bool] = mapped_column(primary_key=True)  # under `Plan.public`, where that withholds anything
    version: Mapped[int]  # of the phase, when this was computed
    pending: Mapped[int]  # entries that are not yet scored under this plan
    failed: Mapped[int] = mapped_column(default=0)  # those of them that wait for an organizer to try again
    carried: Mapped[bool] = mapped_column(default=False)  # its rows are the last plan's, until the new ones are whole
    rows: Mapped[bytes] = mapped_column(deferred=True)
    # The entries with and without outside data, each ranked among themselves. None where those are all of them.
    rows_with: Mapped[bytes | None] = mapped_column(deferred=True)
    rows_without: Mapped[bytes | None] = mapped_column(deferred=True)
