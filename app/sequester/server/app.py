"""Assembles the routes and pages into one application."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from importlib.metadata import version

from fastapi import FastAPI
from sqlalchemy import select

from sequester.features.leaderboards import anonymous
from sequester.features.uploads import oci
from sequester.infra import workers
from sequester.infra.database import CONNECTIONS
from sequester.infra.http import API, in_transaction
from sequester.server import api, errors, metrics, openapi, welcome
from sequester.server.guards import Guards
from sequester_web import site

ROUTES = (
    "accounts.api",
    "challenges.api",
    "teams.api",
    "uploads.tus",
    "uploads.api",
    "challenges.sources.api",
    "submissions.api",
    "leaderboards.api",
    "studies.api",
    "studies.rater_api",
    "submissions.viewer.api",
    "challenges.revisions.api",
    "reports.api",
    "submissions.verification.api",
    "challenges.drafts.api",
    "operations.dashboard.api",
)
WAKE_SECONDS = 1

log = logging.getLogger(__name__)


def create_app(address: str = "") -> FastAPI:
    """Build the application. `address` is the URL that it will listen at."""
    welcome.check_settings()
    app = FastAPI(
        title="Sequester",
        version=version("sequester"),
        openapi_url=f"{API}/openapi.json",
        docs_url=None,  # FastAPI's own pages load scripts from other hosts
        redoc_url=None,
        lifespan=_lifespan,
    )
    app.state.address = address
    app.state.seats = asyncio.Semaphore(CONNECTIONS - 4)
    app.add_api_route("/healthz", _health, include_in_schema=False)
    for module in ROUTES:
        app.include_router(import_module(f"sequester.features.{module}").router, prefix=API)
    app.include_router(api.router, prefix=API)
    app.include_router(oci.router)
    app.add_middleware(anonymous.Shortcut)
    metrics.install(app)
    site.install(app)
    errors.install(app)
    openapi.install(app)
    app.add_middleware(Guards)
    return app


async def _health() -> dict[str, str]:
    await in_transaction(lambda db: db.scalar(select(1)))
    return {"status": "ok"}


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    await in_transaction(lambda db: welcome.offer_first_account(db, app.state.address))
    waker = asyncio.create_task(_keep_waking())
    yield
    waker.cancel()


async def _keep_waking() -> None:
    while True:
        try:
            await in_transaction(workers.wake_idle)
        except Exception as error:
            log.warning("Could not look for waiting jobs: %s", error)
        await asyncio.sleep(WAKE_SECONDS)
