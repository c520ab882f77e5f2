"""Puts the pages and their files into the application."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles

from sequester_web import public
from sequester_web.rendering import render


def install(app: FastAPI) -> None:
    app.include_router(public.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))


def error_page(request: Request, status: int, message: str) -> Response:
    return render("error.html", status=status, message=message)
