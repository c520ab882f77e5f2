"""Chromium on the real pages. A test fails if a page logs an error."""

import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support import unavailable

DESKTOP = {"width": 1280, "height": 900}
PHONE = {"width": 375, "height": 740}
PATIENCE_MS = 120_000  # on a busy machine, a page may wait for a container

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")  # Playwright holds this thread's event loop, which other modules may need
def chromium():
    program = shutil.which("chromium") or unavailable("chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@pytest.fixture
def browse(chromium):
    """`browse(server)` is a new visitor's page, and `browse(server, token)` that account's. It accepts confirmations.

    Chromium logs each 4xx answer as an error: a test that provokes one calls `page.errors.clear()`.
    """
    pages = []

    def new_page(server, token=None, **options):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        context = chromium.new_context(base_url=server.url, viewport=DESKTOP, extra_http_headers=headers, **options)
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.errors = []
        page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("dialog", lambda dialog: dialog.accept())
        pages.append(page)
        return page

    yield new_page
    for page in pages:
        page.context.close()
    assert [error for page in pages for error in page.errors] == []


def check_page(page):
    """Axe finds nothing serious in light at a desk or in dark on a phone, where the page does not scroll sideways."""
    for scheme, size in (("dark", PHONE), ("light", DESKTOP)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size(size)
        found = Axe().run(page, options={"resultTypes": ["violations"], "preload": False}).response["violations"]
        serious = [
            (violation["id"], node["html"], node["failureSummary"])
            for violation in found
            if violation["impact"] in ("serious", "critical")
            for node in violation["nodes"][:3]
        ]
        assert serious == [], f"{page.url} in {scheme}"
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"], f"{page.url} scrolls sideways"
