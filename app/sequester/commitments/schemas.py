from datetime import datetime

from pydantic import BaseModel


class CommitmentView(BaseModel):
    published_at: datetime
    sha256: str  # of the salt followed by the statement
    changed: list[str]  # since the one before: "test set", "judges" or "rules"
    salt: str | None  # both are null until the reveal
    statement: str | None
