from tests.support.people import PASSWORD, Person, secret_of


def with_account(mailing):
    person = Person(mailing)
    person.ok("POST", "/sign-up", email=person.email)
    assert person.redeem(mailing.inbox.link(person.email)).is_success
    return person


def link_for(person, email):
    person.ok("POST", "/me/email", email=email, password=PASSWORD)
    return person.server.inbox.link(email)


def confirm(person, link):
    return person.call("POST", "/me/email/confirm", secret=secret_of(link))


def test_an_address_changes_once_it_is_confirmed_and_the_old_one_loses_its_hold(mailing):
    person, moved = with_account(mailing), Person(mailing)
    assert person.call("POST", "/me/email", email=moved.email, password="wrong").status_code == 403
    link = link_for(person, moved.email)
    person.ok("POST", "/password-reset", email=person.email)
    reset = mailing.inbox.link(person.email)
    assert moved.sign_in().status_code == 401
    assert confirm(person, link).json()["email"] == moved.email
    assert moved.email in mailing.inbox.take(person.email).get_content()
    assert [each.sign_in().status_code for each in (moved, person)] == [200, 401]
    assert [person.http.get(each).status_code for each in (link, reset)] == [404, 404]


def test_a_mistyped_or_taken_address_gives_no_account_away(mailing):
    person, other, stranger = with_account(mailing), with_account(mailing), Person(mailing)
    mistyped = link_for(person, stranger.email)
    answers = confirm(stranger, mistyped), confirm(other, mistyped), stranger.redeem(mistyped)
    assert [answer.status_code for answer in answers] == [401, 403, 409]
    assert "has an account already" in confirm(person, link_for(person, other.email)).text
    assert confirm(person, mistyped).status_code == 404
    assert person.user["email"] == person.email


def test_without_mail_the_operator_changes_an_address(small):
    person, moved = Person(small.server).signed_up(small.apply(wait=False).slug), Person(small.server)
    assert "Ask its operator" in person.call("POST", "/me/email", email=moved.email, password=PASSWORD).text
    assert small.server.run("admin", "email", person.email, moved.email.upper()).returncode == 0
    assert moved.sign_in().json()["user"]["id"] == person.user["id"]
