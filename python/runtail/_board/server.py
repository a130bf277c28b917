"""The board over HTTP. No path of a request ever names a file, and a run is only looked up among the sweep's."""

import json
import socket
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from runtail._analysis.text import printable
from runtail._board import assets, panels
from runtail._board.board import Board
from runtail._board.guard import Guard
from runtail._board.pace import Pacer
from runtail._board.runs import Json

_MOST_PIXELS = 8_000


def application(board: Board) -> Starlette:
    pacer = Pacer(board)
    # Each takes what the page has sent, and gives the work that answers it.
    questions: dict[str, Callable[[Json], Callable[[], Json]]] = {
        "state": lambda given: partial(pacer.state, given.get("version")),
        "survey": lambda _: pacer.survey,
        "panel": lambda given: partial(board.panel, _panel_request(given)),
        "run": lambda given: partial(board.run, str(given["run"])),
        "ranking": lambda _: lambda: board.ranking().answer,
    }

    def answer(question: str, body: bytes) -> Response:
        try:
            work = questions[question](json.loads(body))
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
            return JSONResponse({"error": f"the server does not understand the question: {error!a}"}, 400)
        try:
            return Response(json.dumps(work(), separators=(",", ":"), allow_nan=False), media_type="application/json")
        except (OSError, ValueError) as error:
            return JSONResponse({"error": printable(str(error))}, 422)

    async def ask(request: Request) -> Response:
        return await run_in_threadpool(answer, request.path_params["question"], await request.body())

    def script(source: Callable[[], str]) -> Callable[[Request], Response]:
        text = cache(source)
        return lambda _: Response(text(), media_type="text/javascript")

    page = assets.page("", '<script src="board.js"></script>')
    return Starlette(
        routes=[
            Route("/", lambda _: HTMLResponse(page)),
            Route("/board.js", script(assets.script)),
            Route("/plotly.js", script(assets.plotly)),
            Route("/ask/{question}", ask, methods=["POST"]),
        ]
    )


def _panel_request(given: dict[str, Any]) -> panels.Request:
    along, zoom = given.get("along"), given.get("zoom")
    return panels.Request(
        metric=str(given["metric"]),
        groups=[[*map(str, group)] for group in given["groups"]],
        band=given.get("band"),
        along=None if along is None else str(along),
        smooth=given.get("smooth"),
        zoom=None if zoom is None else (str(zoom[0]), float(zoom[1]), float(zoom[2])),
        pixels=min(max(int(given.get("pixels", 500)), 1), _MOST_PIXELS),
    )


def server(board: Board, guard: Guard) -> uvicorn.Server:
    """Its `run` takes the sockets. It logs no request, since the first one holds the token."""
    config = uvicorn.Config(
        guard.around(application(board)),
        access_log=False,
        log_level="warning",
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=1,
    )
    return uvicorn.Server(config)


def listen(host: str, port: int | None, usual: int) -> socket.socket:
    """Without a `port`, takes the `usual` one if it is free, and else any."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, usual if port is None else port), family=family)
    except OSError as error:
        if port is not None:
            raise OSError(f"cannot listen on {host}, port {port}: {error.strerror}") from error
        return listen(host, 0, usual)
