from pydantic import BaseModel


class UserView(BaseModel, from_attributes=True):
    id: int
    email: str | None
    name: str
    may_create_challenges: bool
