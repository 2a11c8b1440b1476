"""What the servers share: how an app is set up, its address, and its life."""

import socket
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from stancekit.core.errors import InputError, StancekitError, listing
from stancekit.server.guards import Guard

_MOST_CONNECTIONS, _SECONDS_TO_DRAIN = 1_000, 120


def _invalid(request: Request, error: Any) -> JSONResponse:
    """FastAPI's own answer repeats the input, which need not be writable as JSON."""
    # Where a value may be of several kinds, the kind that got furthest is the one that was meant.
    first = max(error.errors(), key=lambda own: len(own["loc"]))
    if first["type"] == "json_invalid":
        return JSONResponse(
            {"detail": "The body is not JSON. Its strings take double quotes."}, 422
        )
    place = listing([".".join(map(str, first["loc"]))]).encode(errors="replace").decode()
    return JSONResponse({"detail": f"{place}: {first['msg']}"}, 422)


def _refused(request: Request, error: Exception) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, 422 if isinstance(error, InputError) else 503)


def new_app(token: str | None, open_paths: Collection[str], **settings: Any) -> FastAPI:
    app = FastAPI(redoc_url=None, **settings)
    app.add_middleware(Guard, token=token, open_paths=open_paths)
    app.add_exception_handler(RequestValidationError, _invalid)
    app.add_exception_handler(StancekitError, _refused)
    return app


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {getattr(error, 'strerror', None) or error}.\n"
            "Give another --port, or 0 for any free one."
        ) from error


def run(app: FastAPI, listener: socket.socket, ready: Callable[[str], None]) -> None:
    """Serve until a signal comes, and then finish the requests that have begun."""
    host, port = listener.getsockname()[:2]
    # Small replies otherwise wait 40 ms for the client's acknowledgement of their headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(
        app,
        log_level="error",
        access_log=False,
        ws="none",
        limit_concurrency=_MOST_CONNECTIONS,
        timeout_graceful_shutdown=_SECONDS_TO_DRAIN,
    )
    ready(f"http://{f'[{host}]' if ':' in host else host}:{port}")
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
