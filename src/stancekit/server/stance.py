"""The HTTP API over one model. A request holds texts, and can name no file, model or URL."""

import math
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import Depends, FastAPI, HTTPException
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from stancekit.core.answers import Answers
from stancekit.core.errors import InputError
from stancekit.core.model import THREAD, Model
from stancekit.core.post import Example, Post, Target
from stancekit.core.progress import silent
from stancekit.core.version import __version__
from stancekit.jobs.answering import answer_all
from stancekit.pages.templating import scripted_page
from stancekit.server import running
from stancekit.server.batching import Batcher
from stancekit.server.guards import is_loopback
from stancekit.study.explaining import explain_examples

MOST_ROWS, MOST_EXPLAINED, LEAST_TOKEN = 1_000, 32, 16
TOKEN = "STANCEKIT_TOKEN"

Text = Annotated[str, StringConstraints(max_length=100_000)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1_000)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class PostIn(_Strict):
    text: Text
    id: Name | None = Field(None, description="Returned as it is. Without one, the post's number.")
    target: Name | None = Field(None, description="This post's own, in place of the request's.")
    thread: list[Text] = Field([], max_length=16, description="Its ancestors, nearest first.")


class Question(_Strict):
    posts: list[Text | PostIn] = Field(min_length=1, max_length=MOST_ROWS)
    target: Name | Annotated[list[Name], Field(max_length=MOST_ROWS)] | None = None

    def examples(self, model: Model, most: int) -> list[Example]:
        shared = [self.target] if isinstance(self.target, str) else self.target or []
        usual = list(map(Target, shared)) or list(filter(None, [model.only_target]))
        found: list[Example] = []
        for number, given in enumerate(self.posts, 1):
            own = PostIn.model_construct(text=given) if isinstance(given, str) else given
            targets = [Target(own.target)] if own.target else usual
            if model.needs_target and not targets:
                raise InputError(f'Post {number} has no target. Give "target".')
            if len(found) + len(targets or [None]) > most:
                raise HTTPException(
                    413, f"A request holds up to {most:,} pairs of post and target."
                )
            post = Post(own.id or str(number), own.text)
            thread = tuple(Post("", text) for text in own.thread if THREAD in model.reads)
            found += [Example(post, target, thread=thread) for target in targets] or [
                Example(post, thread=thread)
            ]
        return found


class Prediction(BaseModel):
    id: str
    target: str | None
    predicted_stance: str | None = Field(description="Null unless the status is ok.")
    probabilities: dict[str, float] | None
    status: str
    decided_by: str | None


class Predictions(BaseModel):
    predictions: list[Prediction]


def _rows(
    examples: list[Example], answers: Answers, labels: tuple[str, ...]
) -> list[dict[str, Any]]:
    shares = answers.probabilities.round(6).tolist()
    return [
        {
            "id": example.post.id,
            "target": example.target_name or None,
            "predicted_stance": labels[chosen] if chosen >= 0 else None,
            "probabilities": None if math.isnan(own[0]) else dict(zip(labels, own, strict=True)),
            "status": answers.status[row],
            "decided_by": answers.decided_by[row],
        }
        | {name: column[row] for name, column in answers.extras.items()}
        for row, (example, chosen, own) in enumerate(
            zip(examples, answers.chosen, shares, strict=True)
        )
    ]


def app_for(model: Model, token: str | None) -> FastAPI:
    pages = ("/", "/health", "/docs", "/openapi.json")
    app, batcher = (
        running.new_app(token, pages, title="stancekit", version=__version__),
        Batcher(model),
    )
    # The guard checks the token. This only tells the OpenAPI docs of it.
    secured = [Depends(HTTPBearer(auto_error=False))] if token else []

    @app.post("/predict", response_model=Predictions, dependencies=secured)
    async def predict(question: Question) -> JSONResponse:
        """One row for each post and target, in order."""
        examples = question.examples(model, MOST_ROWS)
        rows = _rows(examples, await batcher.answer(examples), model.labels)
        return JSONResponse({"predictions": rows})

    @app.post("/explain", dependencies=secured)
    async def explain(question: Question) -> dict[str, Any]:
        """Each answer with the weight of each word, as `stancekit explain --json` gives it."""
        examples = question.examples(model, MOST_EXPLAINED)
        cost = len(examples) * MOST_ROWS // MOST_EXPLAINED
        found = await batcher.alone(
            cost, lambda: explain_examples(model, examples, model.prepare(examples, silent))
        )
        return found.to_dict()

    @app.get("/health")
    async def health() -> dict[str, Any]:
        return {"status": "ok", "labels": model.labels, "waiting": batcher.rows}

    @app.get("/", include_in_schema=False)
    async def page() -> HTMLResponse:
        return HTMLResponse(
            # The page is open to anyone, so it does not show the model's own target.
            scripted_page(
                "try.html",
                has_token=bool(token),
                needs_target=model.needs_target,
                has_own_target=bool(model.only_target),
            )
        )

    return app


def check_exposure(host: str, token: str | None) -> None:
    if token is None and not is_loopback(host):
        raise InputError(
            f"On {host}, other machines can reach the server, so it needs a token.\n"
            f"Set {TOKEN} to a secret of {LEAST_TOKEN} or more characters."
        )
    if token is not None and (len(token) < LEAST_TOKEN or not token.isascii()):
        raise InputError(f"{TOKEN} must have {LEAST_TOKEN} or more characters, all of them ASCII.")


def serve(
    model: Model, host: str, port: int, token: str | None, ready: Callable[[str], None]
) -> None:
    with running.listen(host, port) as listener:
        if not getattr(getattr(model, "runtime", None), "llm_url", None):
            # Loading now shows a fault at the start, and spares the first request the wait.
            target = Target((model.known_targets or ["it"])[0])
            answer_all(model, [Example(Post("", "A first post."), target)])
        running.run(app_for(model, token), listener, ready)
