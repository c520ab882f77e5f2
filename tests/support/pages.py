"""What people do on the pages, in Chromium."""

import io
import os
import tarfile


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def signed_in(browse, server, token, path):
    """With a cookie, as people are, so that every request needs its CSRF token."""
    page = browse(server)
    page.goto(path)
    page.get_by_text("Sign in with an API token").click()
    page.get_by_label("Token").fill(token)
    press(page, "Use the token")
    page.wait_for_url(server.url + path)
    return page


def describe(page, name):
    page.get_by_label("Algorithm name").fill(name)
    page.get_by_label("Pretrained models").fill("none")


def padded(archive, megabytes):
    with tarfile.open(archive, "a") as tar:
        member = tarfile.TarInfo("padding")
        member.size = megabytes << 20
        tar.addfile(member, io.BytesIO(os.urandom(member.size)))
    return archive


def reloading(page, act):
    with page.expect_event("load"):
        act()


def press_and_load(page, name, scope=None):
    reloading(page, (scope or page).get_by_role("button", name=name, exact=True).click)
