"""What every request must pass before a route sees it."""

import ipaddress
import secrets
from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_BODY_BYTES = 1_000_000


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _names_loopback(host: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False


class Guard:
    """With a `token`, every path but the `open_paths` needs it."""

    def __init__(self, app: ASGIApp, token: str | None, open_paths: Collection[str]) -> None:
        self._app, self._token, self._open_paths = app, token, open_paths

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        if self._token is None:
            # Another site can point its own name at this machine, and so read what is here.
            if not _names_loopback(headers.get("host", "")):
                return 403, "Ask for this server as localhost or 127.0.0.1, or give it a token."
        elif scope["path"] not in self._open_paths:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            is_right = secrets.compare_digest(given.encode("latin-1"), self._token.encode())
            if not (is_right and scheme.lower() == "bearer"):
                return 401, "Send the header Authorization: Bearer TOKEN."
        # A page on another site cannot send this type without the server's leave.
        kind = headers.get("content-type", "").partition(";")[0].strip().lower()
        if scope["method"] == "POST" and kind != "application/json":
            return 415, "Send JSON, with the header Content-Type: application/json."
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        refusal, body, goes_on = self._refusal(scope), bytearray(), True
        while goes_on and not refusal:
            if (message := await receive())["type"] != "http.request":
                return None
            body, goes_on = body + message.get("body", b""), message.get("more_body", False)
            if len(body) > MOST_BODY_BYTES:
                refusal = 413, f"A body holds up to {MOST_BODY_BYTES:,} bytes. Send fewer posts."
        if refusal:
            return await JSONResponse({"detail": refusal[1]}, refusal[0])(scope, receive, send)
        waiting: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def replay() -> Message:
            return waiting.pop() if waiting else await receive()

        return await self._app(scope, replay, send)
