"""Pages and APIs that are served over HTTP."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Unpack

from stancekit.core.errors import optional
from stancekit.core.model import Model
from stancekit.io import label_sheet
from stancekit.io.codebook import Targets, resolve_targets
from stancekit.study.call import Call, PathLike, Settings
from stancekit.study.finding import coding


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


def label(
    sheet: PathLike,
    *,
    coder: str | None = None,
    settle: bool = False,
    suggest: bool = False,
    target: Targets = None,
    merge: Sequence[PathLike] = (),
    page: bool = True,
    port: int = 0,
    browser: bool = True,
    ready: Callable[[str], None] = print,
    image_root: PathLike | None = None,
    fetch_images: bool = False,
) -> coding.Agreement:
    """Serve a page for labelling a sheet until interrupted, and tell how far its coders agree.

    `merge` names coders' copies to take in first. `ready` gets the page's address.
    """
    label_sheet.check_name(path := Path(sheet))
    if merge:
        coding.merge(path, list(map(Path, merge)))
    if page:
        _require_server("label")
        from stancekit.server import labelling

        reading = Call({"image_root": image_root, "fetch_images": fetch_images}).reading
        desk = labelling.Desk(path, coder, settle, suggest, resolve_targets(target), reading)
        labelling.serve(desk, port, browser, ready)
    return coding.agreement(label_sheet.read(path))
