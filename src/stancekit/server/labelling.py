"""The page on which people label a sheet. It answers only to the address that it was opened by."""

import secrets
import threading
import webbrowser
from base64 import b64encode
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from fastapi import FastAPI, HTTPException
from fastapi.responses import HTMLResponse
from pydantic import BaseModel

from stancekit.core.errors import InputError, refuse_any
from stancekit.core.post import Target
from stancekit.io import images, label_sheet
from stancekit.io.label_sheet import LABEL, Row, Sheet
from stancekit.io.options import ReadOptions
from stancekit.pages.templating import scripted_page
from stancekit.server import running
from stancekit.study.finding import coding
from stancekit.study.finding.sampling import SUGGESTION
from stancekit.text.language import direction_of


class Step(BaseModel):
    """With a `key`, that row's answer. An empty label takes it back."""

    key: str | None = None
    label: str = ""
    skipped: list[str] = []


class Start(BaseModel):
    code: str


class Desk:
    """One person's view of a sheet. Nothing of the other coders shows, unless they settle."""

    def __init__(
        self,
        path: Path,
        coder: str | None,
        settle: bool,
        suggest: bool,
        targets: Sequence[Target],
        reading: ReadOptions,
    ) -> None:
        self._path, self._settles, self._suggests = path, settle, suggest
        self._images = images.Images(reading, to_be_seen=True)
        self._descriptions = {target.name.casefold(): target.description for target in targets}
        self._who = "Settling" if settle else coder or ""
        self._check(label_sheet.read(path), coder)
        with label_sheet.editing(path) as sheet:
            self._column = coding.column_for(sheet, coder) if coder else LABEL

    def _check(self, sheet: Sheet, coder: str | None) -> None:
        name = self._path.name
        faults = {
            f"{name} is a random sheet, and a suggestion would pull its labels towards the "
            "model's.\nLeave out --suggest": self._suggests and sheet.role == "random",
            "Whoever settles writes in the column label.\nGive --settle without --coder": (
                self._settles and coder
            ),
            f"{name} has fewer than two coders, so there is nothing to settle.\nLet each label "
            "with --coder NAME": self._settles and len(sheet.coders) < 2,
            f"{name} has coders already.\nSay who you are with --coder NAME, or give --settle": (
                sheet.coders and not (coder or self._settles)
            ),
        }
        refuse_any(faults)

    def _shown(self, sheet: Sheet, row: Row) -> dict[str, Any]:
        named = images.named_in(row.get("images"))
        (opened,) = self._images.opened([(self._path.parent.resolve(), named)])
        hints = [
            f"An image is not shown: {self._images.problems[image.source]}."
            for image in named
            if image.source in self._images.problems
        ]
        if self._settles:
            hints += [
                f"{who}: {label}." for who, label in coding.coders_answers(sheet, row).items()
            ]
        if self._suggests and row.get(SUGGESTION):
            hints.append(f"The model says {row[SUGGESTION]}.")
        target = row.get("target", "")
        return {
            "key": row["key"],
            "target": target,
            "description": self._descriptions.get(target.casefold()) or row.get("description", ""),
            "thread": row.get("thread", ""),
            "post": row["text"],
            "direction": direction_of(row["text"]),
            "hint": " ".join(hints),
            "images": [
                f"data:image/jpeg;base64,{b64encode(images.for_a_model(image)).decode()}"
                for image in opened
            ],
        }

    def take(self, step: Step) -> dict[str, Any]:
        if step.key is None:
            sheet = label_sheet.read(self._path)
        else:
            with label_sheet.editing(self._path) as sheet:
                row = next((row for row in sheet.rows if row["key"] == step.key), None)
                if row is None or step.label not in ("", *sheet.choices):
                    raise InputError("The sheet has no such row or label. Reload the page.")
                if self._column == LABEL and sheet.coders and not self._settles:
                    raise InputError("The sheet now has coders. Start again with --coder NAME.")
                row[self._column] = step.label
        rows, skipped = sheet.rows, set(step.skipped)
        if self._settles:
            rows = [r for r in rows if len(set(coding.coders_answers(sheet, r).values())) > 1]
        waiting = [row for row in rows if not row.get(self._column)]
        row = next((row for row in waiting if row["key"] not in skipped), None)
        return {
            "who": self._who,
            "choices": sheet.choices,
            "done": len(rows) - len(waiting),
            "total": len(rows),
            "row": row and self._shown(sheet, row),
            "summary": "" if row else str(coding.agreement(sheet)),
        }


def app_for(desk: Desk, token: str, code: str) -> FastAPI:
    app, codes, lock = (
        running.new_app(token, ("/", "/start"), openapi_url=None),
        [code],
        threading.Lock(),
    )

    @app.get("/")
    def page() -> HTMLResponse:
        return HTMLResponse(scripted_page("label.html"), headers={"X-Frame-Options": "DENY"})

    @app.post("/start")
    async def start(given: Start) -> dict[str, str]:
        if not codes or not secrets.compare_digest(
            given.code.encode(errors="replace"), code.encode()
        ):
            raise HTTPException(401, "Open the address that stancekit label printed.")
        codes.clear()
        return {"token": token}

    @app.post("/step")
    def step(given: Step) -> dict[str, Any]:
        with lock:
            return desk.take(given)

    return app


def serve(desk: Desk, port: int, browser: bool, ready: Callable[[str], None]) -> None:
    # Other users can read a browser's command line, so it gets a code that works once.
    token, code = secrets.token_hex(24), f"once-{secrets.token_hex(24)}"

    def announce(address: str) -> None:
        ready(f"{address}/#{token}")
        if browser:
            threading.Thread(
                target=webbrowser.open, args=[f"{address}/#{code}"], daemon=True
            ).start()

    with running.listen("127.0.0.1", port) as listener:
        running.run(app_for(desk, token, code), listener, announce)
