from fastapi import APIRouter, Depends, Request, Response

from sequester.features.accounts import browser, links, rates
from sequester.features.accounts import service as accounts
from sequester.features.accounts.api import SignedIn, signed_in
from sequester.features.accounts.browser import PublicUrl
from sequester.features.accounts.rates import Network
from sequester.features.accounts.schemas import LinkRequest, LinkRequested, LinkSecret, SessionView
from sequester.features.challenges.api import CHALLENGE
from sequester.features.teams import invitations, organizers, signup, terms
from sequester.features.teams import service as teams
from sequester.features.teams.models import TeamStatus
from sequester.features.teams.roles import Anyone, Organizing, Participant
from sequester.features.teams.schemas import (
    Agreement,
    CreatedTeam,
    Details,
    Invitee,
    Joined,
    LinkView,
    MemberView,
    NewTeam,
    Organizers,
    OwnTeam,
    Redemption,
    Registration,
    Rejection,
    TeamView,
    TermsView,
)
from sequester.infra import mail
from sequester.infra.http import Db, Id, Page, Paged

router = APIRouter(tags=["teams"])


@router.post("/sign-up", status_code=202, tags=["accounts"])
@router.post("/password-reset", status_code=202, tags=["accounts"])
def ask_for_link(body: LinkRequest, site: PublicUrl, network: Network, db: Db) -> LinkRequested:
    """Send a link that creates the account, or resets its password if there is one. The answer is the same."""
    rates.spend("sign_up", network)
    rates.spend("recipient", body.email)
    signup.ask(db, site, body)
    return LinkRequested(mailed=mail.is_set_up())


@router.post("/links/redeem", dependencies=[Depends(browser.check_csrf)], tags=["accounts"])
def redeem_link(body: Redemption, request: Request, response: Response, network: Network, db: Db) -> SessionView:
    """Set the password, and sign in. `secret` is the last part of the link."""
    rates.spend("sign_in", network)
    user = signup.redeem(db, body)
    return signed_in(request, response, user, accounts.open_session(db, user))


@router.post("/invitations/accept")
def accept_invitation(body: LinkSecret, user: SignedIn, db: Db) -> Joined:
    return invitations.accept(db, links.find(db, body.secret), user)


@router.post(CHALLENGE + "/team", status_code=201)
def register_team(body: Registration, caller: Anyone, db: Db) -> TeamView:
    return TeamView.model_validate(teams.register(db, caller.challenge, body, by=caller.user))


@router.get(CHALLENGE + "/team")
def get_own_team(caller: Anyone, db: Db) -> OwnTeam:
    team = caller.own_team
    return OwnTeam(**dict(TeamView.model_validate(team)), invitations=invitations.pending(db, caller.challenge, team))


@router.put(CHALLENGE + "/team")
def describe_team(body: Details, caller: Anyone, db: Db) -> TeamView:
    teams.describe(db, caller.challenge, caller.own_team, body, by=caller.user)
    return TeamView.model_validate(caller.own_team)


@router.post(CHALLENGE + "/team/leave", status_code=204)
def leave_team(caller: Anyone, db: Db) -> None:
    teams.remove_member(db, caller.challenge, caller.own_team, caller.user.id, by=caller.user)


@router.post(CHALLENGE + "/team/invitations", status_code=201)
def invite_member(body: Invitee, caller: Anyone, site: PublicUrl, db: Db) -> LinkView:
    return invitations.invite(db, site, caller.challenge, caller.own_team, body.email, by=caller.user)


@router.delete(CHALLENGE + "/team/invitations/{invitation}", status_code=204)
def withdraw_invitation(invitation: Id, caller: Anyone, db: Db) -> None:
    invitations.withdraw(db, caller.challenge, caller.own_team, invitation, by=caller.user)


@router.get(CHALLENGE + "/terms")
def get_terms(caller: Participant, db: Db) -> TermsView:
    return terms.view(db, caller)


@router.post(CHALLENGE + "/terms")
def accept_terms(body: Agreement, caller: Participant, db: Db) -> TermsView:
    return terms.accept(db, caller, body.version)


@router.post(CHALLENGE + "/teams", status_code=201)
def create_team(body: NewTeam, caller: Organizing, db: Db) -> CreatedTeam:
    return teams.create_with_token(db, caller.challenge, body.name, by=caller.user)


@router.get(CHALLENGE + "/teams")
def list_teams(caller: Organizing, db: Db, paging: Paged, status: TeamStatus | None = None) -> Page[TeamView]:
    return teams.page(db, caller.challenge, paging, status)


@router.post(CHALLENGE + "/teams/{team}/approve")
def approve_team(team: Id, caller: Organizing, db: Db) -> TeamView:
    teams.approve(db, caller.challenge, found := teams.get(db, caller.challenge, team), by=caller.user)
    return TeamView.model_validate(found)


@router.post(CHALLENGE + "/teams/{team}/reject")
def reject_team(team: Id, body: Rejection, caller: Organizing, db: Db) -> TeamView:
    teams.reject(db, caller.challenge, found := teams.get(db, caller.challenge, team), body.reason, by=caller.user)
    return TeamView.model_validate(found)


@router.delete(CHALLENGE + "/teams/{team}/members/{member}", status_code=204)
def remove_member(team: Id, member: Id, caller: Organizing, db: Db) -> None:
    teams.remove_member(db, caller.challenge, teams.get(db, caller.challenge, team), member, by=caller.user)


@router.get(CHALLENGE + "/organizers")
def list_organizers(caller: Organizing, db: Db) -> Organizers:
    members = [MemberView.model_validate(user) for user in organizers.of(db, caller.challenge)]
    return Organizers(members=members, invitations=invitations.pending(db, caller.challenge, None))


@router.delete(CHALLENGE + "/organizers/{organizer}", status_code=204)
def remove_organizer(organizer: Id, caller: Organizing, db: Db) -> None:
    """Remove an organizer, but never the last one. Open invitations to organize are withdrawn too."""
    organizers.remove(db, caller.challenge, organizer, by=caller.user)


@router.post(CHALLENGE + "/organizers/invitations", status_code=201)
def invite_organizer(body: Invitee, caller: Organizing, site: PublicUrl, db: Db) -> LinkView:
    return invitations.invite(db, site, caller.challenge, None, body.email, by=caller.user)


@router.delete(CHALLENGE + "/organizers/invitations/{invitation}", status_code=204)
def withdraw_organizer_invitation(invitation: Id, caller: Organizing, db: Db) -> None:
    invitations.withdraw(db, caller.challenge, None, invitation, by=caller.user)


@router.get(CHALLENGE + "/links")
def list_links_to_pass_on(caller: Organizing, db: Db, paging: Paged) -> Page[LinkView]:
    return signup.to_pass_on(db, caller.challenge, paging)
