"""Pages and APIs that are served over HTTP."""

import os
from collections.abc import Callable, Sequence
from typing import Unpack

from stancekit.core.errors import optional
from stancekit.core.model import Model
from stancekit.study.call import Call, PathLike, Settings


def _require_server(purpose: str) -> None:
    for module in ("fastapi", "uvicorn"):
        optional(module, "server", purpose)


def serve(
    model: Model | PathLike | None = None,
    *,
    labels: str | Sequence[str] | None = None,
    host: str = "127.0.0.1",
    port: int = 8000,
    ready: Callable[[str], None] = print,
    **settings: Unpack[Settings],
) -> None:
    """Answer predict and explain over HTTP until interrupted. `ready` gets the address.

    Any host but loopback needs a token in the environment variable STANCEKIT_TOKEN.
    """
    _require_server("serve")
    from stancekit.server import stance

    stance.check_exposure(host, token := os.environ.get(stance.TOKEN) or None)
    stance.serve(Call(settings).model(model, labels), host, port, token, ready)
