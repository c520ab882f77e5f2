from typing import Annotated

from fastapi import APIRouter, Depends
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from sequester.accounts import service as accounts
from sequester.accounts.models import User
from sequester.accounts.schemas import UserView
from sequester.errors import Forbidden
from sequester.infra.http import Db

router = APIRouter(tags=["accounts"])


async def _token(
    header: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
) -> str | None:
    return header.credentials if header else None


Credential = Annotated[str | None, Depends(_token)]


def _user(token: Credential, db: Db) -> User:
    return accounts.require(accounts.authenticate(db, token))


SignedIn = Annotated[User, Depends(_user)]


async def _admin(user: SignedIn) -> User:
    if not user.may_create_challenges:
        raise Forbidden("Only accounts made by `sequester admin create` may see that.")
    return user


Admin = Annotated[User, Depends(_admin)]


@router.get("/me")
def me(user: SignedIn) -> UserView:
    return UserView.model_validate(user)
