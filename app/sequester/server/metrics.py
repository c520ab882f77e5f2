"""Prometheus metrics. They need a token even on loopback, where a reverse proxy's requests come from too."""

import secrets
import time
from collections import Counter
from collections.abc import Iterator
from typing import Annotated, get_args

from fastapi import FastAPI, Header, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector
from sqlalchemy import func, select
from sqlalchemy.orm import Session
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sequester.features.operations.cleanup.models import Orphan
from sequester.features.submissions.models import Submission
from sequester.infra import blobs, workers
from sequester.infra.database import now, transaction
from sequester.infra.jobs import Job, Queue
from sequester.infra.settings import settings

QUEUES = get_args(Queue)


def install(app: FastAPI) -> None:
    registry = CollectorRegistry()
    registry.register(Installation())
    ProcessCollector(registry=registry)

    def scrape(authorization: Annotated[str, Header()] = "", accept: Annotated[str, Header()] = "") -> Response:
        if (token := settings().metrics_token) is None:
            return PlainTextResponse("This server shows no metrics. Its operator can set SEQUESTER_METRICS_TOKEN.", 404)
        if not secrets.compare_digest(authorization.encode(), f"Bearer {token.get_secret_value()}".encode()):
            return PlainTextResponse("Send the metrics token as a bearer token.", 401, {"WWW-Authenticate": "Bearer"})
        encode, media_type = choose_encoder(accept)
        return Response(encode(registry), media_type=media_type)

    app.add_api_route("/metrics", scrape, include_in_schema=False)
    if settings().metrics_token:
        seconds = Histogram(
            "sequester_request_seconds", "Until the answer begins", ["route", "status"], registry=registry
        )
        app.add_middleware(Timed, seconds=seconds)


class Timed:
    def __init__(self, app: ASGIApp, seconds: Histogram) -> None:
        self.app, self.seconds = app, seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.monotonic()

        def observe(status: int) -> None:
            # The route's pattern, since a path may hold a secret and there is no end to paths.
            self.seconds.labels(getattr(scope.get("route"), "path", "other"), status).observe(
                time.monotonic() - started
            )

        async def timed(message: Message) -> None:
            if message["type"] == "http.response.start":
                observe(message["status"])
            await send(message)

        try:
            await self.app(scope, receive, timed)
        except Exception:
            observe(500)
            raise


class Installation(Collector):
    """Read from the database at each scrape, so the workers need no port of their own."""

    def collect(self) -> Iterator[GaugeMetricFamily]:
        with transaction() as db:
            gauges = [*_queues(db), _workers(db), _submissions(db)]
            orphans = db.scalar(select(func.count(Orphan.blob)))
        yield from gauges
        yield GaugeMetricFamily("sequester_orphan_blobs", "Unreferenced, and waiting out the grace period", orphans)
        yield GaugeMetricFamily("sequester_disk_free_bytes", "On the API's machine", blobs.free_disk())


def _queues(db: Session) -> Iterator[GaugeMetricFamily]:
    jobs = GaugeMetricFamily("sequester_jobs", "Unfinished jobs", labels=["queue", "state"])
    oldest = GaugeMetricFamily("sequester_oldest_waiting_seconds", "Since it was added", labels=["queue"])
    for queue in QUEUES:
        waiting = Job.worker.is_(None)
        counts = select(func.count(Job.id), func.count(Job.worker), func.min(Job.created_at).filter(waiting))
        total, running, since = db.execute(counts.where(Job.queue == queue)).one()
        jobs.add_metric([queue, "waiting"], total - running)
        jobs.add_metric([queue, "running"], running)
        oldest.add_metric([queue], (now() - since).total_seconds() if since else 0)
    yield from (jobs, oldest)


def _workers(db: Session) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily("sequester_workers", "Workers that are up", labels=["queue", "state"])
    counts = Counter(
        (queue, "paused" if each.paused else "no-engine" if each.no_engine else "busy" if each.busy else "idle")
        for each in workers.alive(db)
        for queue in each.queues
    )
    for queue in QUEUES:
        for state in ("idle", "busy", "paused", "no-engine"):
            gauge.add_metric([queue, state], counts[queue, state])
    return gauge


def _submissions(db: Session) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily("sequester_submissions", "All submissions", labels=["status", "failure"])
    kinds = (Submission.status, Submission.failure)
    for status, failure, count in db.execute(select(*kinds, func.count()).group_by(*kinds)):
        gauge.add_metric([status, failure or ""], count)
    return gauge
