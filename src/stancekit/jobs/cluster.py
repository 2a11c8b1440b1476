"""Have a Ray cluster answer a job's chunks. The job then finds the answers in its checkpoint."""

import logging
import os
import pickle
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any
from unittest.mock import patch

from stancekit.core.errors import InputError, StancekitError, optional
from stancekit.io.store import Shelf
from stancekit.jobs.answering import answers_to, to_bytes
from stancekit.jobs.job import Job

LOCAL = "local"
#: Chunks that are sent at a time, which bounds the memory that they take.
_CHUNKS_AT_A_TIME = 2_000


class _Worker:
    def __init__(self, model: bytes) -> None:
        self._model, self._context = pickle.loads(model)

    def __call__(self, task: dict[str, Any]) -> dict[str, Any]:
        answers = answers_to(self._model, pickle.loads(task["examples"]), self._context)
        return {"key": task["key"], "rows": len(answers), "answers": to_bytes(answers)}


@contextmanager
def _private_start() -> Iterator[None]:
    """Left alone, a new cluster listens on the network with no password."""
    settings = {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(),
    }
    with patch.dict(os.environ, settings):
        yield


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    with ExitStack() as stack:
        if address == LOCAL:
            stack.enter_context(_private_start())
        optional("ray", "ray", "--ray, which runs on Python 3.14,")
        import ray.data

        if ray.is_initialized():
            yield ray
            return
        quiet: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
        try:
            if address == LOCAL:
                # With no cluster file in its home folder, Ray asks the clouds' metadata servers
                # where it runs, even with its usage statistics off.
                home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                (home / "ray_bootstrap_config.yaml").write_text("{}")
                workers = {"env_vars": {name: str(Path.home()) for name in _HOMES}}
                with patch.dict(os.environ, dict.fromkeys(_HOMES, str(home))):
                    ray.init(LOCAL, include_dashboard=False, runtime_env=workers, **quiet)
            else:
                ray.init(address, **quiet)
        except (ConnectionError, ValueError) as error:
            raise InputError(
                f"There is no Ray cluster at {address}: {str(error).splitlines()[0][:200]}\n"
                "Give --ray local, or run this on a node of the cluster with --ray auto."
            ) from error
        stack.callback(ray.shutdown)
        yield ray


_HOMES = ("HOME", "USERPROFILE")


def _shares(resources: dict[str, float], workers: int | None) -> tuple[int, dict[str, float]]:
    """How many workers there are, and what each gets."""
    cpus, gpus = int(resources.get("CPU", 1)), int(resources.get("GPU", 0))
    count = workers or gpus or max(1, cpus // 2)
    if not 1 <= count <= cpus:
        raise InputError(f"--workers was given {count}, and the cluster has {cpus} cores.")
    each = {"num_cpus": 1 if gpus else min(4, cpus // count)}
    return count, {**each, "num_gpus": 1 / -(-count // gpus) if gpus else 0}


def answer_ahead(job: Job, shelf: Shelf, address: str, workers: int | None) -> dict[str, Any]:
    """Returns what the cluster was like, for the sidecar."""
    questions, done = job.questions(shelf), 0
    if (first := next(questions, None)) is None:
        return {}
    questions = chain([first], questions)
    with _connected(address) as ray:
        count, resources = _shares(ray.cluster_resources(), workers)
        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = context.print_on_execution_start = False
        for name in ("ray", "ray.data"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        model = pickle.dumps((job.model, job.context))
        while tasks := [
            {"key": key, "examples": pickle.dumps(examples)}
            for key, examples in islice(questions, _CHUNKS_AT_A_TIME)
        ]:
            answered = ray.data.from_items(tasks, override_num_blocks=len(tasks)).map(
                _Worker,
                compute=ray.data.ActorPoolStrategy(size=count, max_tasks_in_flight_per_actor=2),
                fn_constructor_args=(model,),
                **resources,
            )
            try:
                for result in answered.iter_rows():
                    shelf.put({result["key"]: result["answers"]})
                    job.progress(
                        "Predicting on the cluster", done := done + result["rows"], len(job)
                    )
            except ray.exceptions.RayError as error:
                raise StancekitError(
                    f"A worker failed: {str(error).strip().splitlines()[-1][:300]}\n"
                    "Every node needs this stancekit, its models, and any folder that they name."
                ) from error
    return {"workers": count, "gpus": round(count * resources["num_gpus"])}
