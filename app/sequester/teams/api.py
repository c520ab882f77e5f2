from fastapi import APIRouter, Depends, Request, Response

from sequester.accounts import browser, links, rates
from sequester.accounts import service as accounts
from sequester.accounts.api import SignedIn, signed_in
from sequester.accounts.browser import PublicUrl
from sequester.accounts.rates import Network
from sequester.accounts.schemas import LinkRequest, LinkRequested, LinkSecret, SessionView
from sequester.challenges.api import CHALLENGE
from sequester.infra import mail
from sequester.infra.http import Db, Id, Page, Paged
from sequester.teams import entrance, invitations, organizers, terms
from sequester.teams import service as teams
from sequester.teams.models import TeamStatus
from sequester.teams.roles import Anyone, Organizing, Participant
from sequester.teams.schemas import (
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

router = APIRouter(tags=["teams"])


@router.post("/sign-up", status_code=202, tags=["accounts"])
@router.post("/password-reset", status_code=202, tags=["accounts"])
def ask_for_link(body: LinkRequest, site: PublicUrl, network: Network, db: Db) -> LinkRequested:
    """Sends a link that creates the account, or resets its password if there is one. The answer is the same."""
    rates.spend("sign_up", network)
    rates.spend("recipient", body.email)
    entrance.ask(db, site, body)
    return LinkRequested(mailed=mail.is_set_up())


@router.post("/links/redeem", dependencies=[Depends(browser.check_csrf)], tags=["accounts"])
def redeem_link(body: Redemption, request: Request, response: Response, network: Network, db: Db) -> SessionView:
    """Sets the password, and signs in. `secret` is the last part of the link."""
    rates.spend("sign_in", network)
    user = entrance.redeem(db, body)
    return signed_in(request, response, user, accounts.open_session(db, user))


@router.post("/invitations/accept")
def accept_invitation(body: LinkSecret, user: SignedIn, db: Db) -> Joined:
    return invitations.accept(db, links.find(db, body.secret), user)


@router.post(CHALLENGE + "/team", status_code=201)
def register_team(body: Registration, viewer: Anyone, db: Db) -> TeamView:
    return TeamView.model_validate(teams.register(db, viewer.challenge, body, by=viewer.user))


@router.get(CHALLENGE + "/team")
def get_own_team(viewer: Anyone, db: Db) -> OwnTeam:
    team = viewer.own_team
    return OwnTeam(**dict(TeamView.model_validate(team)), invitations=invitations.pending(db, viewer.challenge, team))


@router.put(CHALLENGE + "/team")
def describe_team(body: Details, viewer: Anyone, db: Db) -> TeamView:
    teams.describe(db, viewer.challenge, viewer.own_team, body, by=viewer.user)
    return TeamView.model_validate(viewer.own_team)


@router.post(CHALLENGE + "/team/leave", status_code=204)
def leave_team(viewer: Anyone, db: Db) -> None:
    teams.remove_member(db, viewer.challenge, viewer.own_team, viewer.user.id, by=viewer.user)


@router.post(CHALLENGE + "/team/invitations", status_code=201)
def invite_member(body: Invitee, viewer: Anyone, site: PublicUrl, db: Db) -> LinkView:
    return invitations.invite(db, site, viewer.challenge, viewer.own_team, body.email, by=viewer.user)


@router.delete(CHALLENGE + "/team/invitations/{invitation}", status_code=204)
def withdraw_invitation(invitation: Id, viewer: Anyone, db: Db) -> None:
    invitations.withdraw(db, viewer.challenge, viewer.own_team, invitation, by=viewer.user)


@router.get(CHALLENGE + "/terms")
def get_terms(viewer: Participant, db: Db) -> TermsView:
    return terms.view(db, viewer)


@router.post(CHALLENGE + "/terms")
def accept_terms(body: Agreement, viewer: Participant, db: Db) -> TermsView:
    return terms.accept(db, viewer, body.version)


@router.post(CHALLENGE + "/teams", status_code=201)
def create_team(body: NewTeam, viewer: Organizing, db: Db) -> CreatedTeam:
    return teams.create_with_token(db, viewer.challenge, body.name, by=viewer.user)


@router.get(CHALLENGE + "/teams")
def list_teams(viewer: Organizing, db: Db, paging: Paged, status: TeamStatus | None = None) -> Page[TeamView]:
    return teams.page(db, viewer.challenge, paging, status)


@router.post(CHALLENGE + "/teams/{team}/approve")
def approve_team(team: Id, viewer: Organizing, db: Db) -> TeamView:
    teams.approve(db, viewer.challenge, found := teams.get(db, viewer.challenge, team), by=viewer.user)
    return TeamView.model_validate(found)


@router.post(CHALLENGE + "/teams/{team}/reject")
def reject_team(team: Id, body: Rejection, viewer: Organizing, db: Db) -> TeamView:
    teams.reject(db, viewer.challenge, found := teams.get(db, viewer.challenge, team), body.reason, by=viewer.user)
    return TeamView.model_validate(found)


@router.delete(CHALLENGE + "/teams/{team}/members/{member}", status_code=204)
def remove_member(team: Id, member: Id, viewer: Organizing, db: Db) -> None:
    teams.remove_member(db, viewer.challenge, teams.get(db, viewer.challenge, team), member, by=viewer.user)


@router.get(CHALLENGE + "/organizers")
def list_organizers(viewer: Organizing, db: Db) -> Organizers:
    members = [MemberView.model_validate(user) for user in organizers.of(db, viewer.challenge)]
    return Organizers(members=members, invitations=invitations.pending(db, viewer.challenge, None))


@router.delete(CHALLENGE + "/organizers/{organizer}", status_code=204)
def remove_organizer(organizer: Id, viewer: Organizing, db: Db) -> None:
    """Never the last one. Open invitations to organize are withdrawn too."""
    organizers.remove(db, viewer.challenge, organizer, by=viewer.user)


@router.post(CHALLENGE + "/organizers/invitations", status_code=201)
def invite_organizer(body: Invitee, viewer: Organizing, site: PublicUrl, db: Db) -> LinkView:
    return invitations.invite(db, site, viewer.challenge, None, body.email, by=viewer.user)


@router.delete(CHALLENGE + "/organizers/invitations/{invitation}", status_code=204)
def withdraw_organizer_invitation(invitation: Id, viewer: Organizing, db: Db) -> None:
    invitations.withdraw(db, viewer.challenge, None, invitation, by=viewer.user)


@router.get(CHALLENGE + "/links")
def list_links_to_pass_on(viewer: Organizing, db: Db, paging: Paged) -> Page[LinkView]:
    return entrance.to_pass_on(db, viewer.challenge, paging)
