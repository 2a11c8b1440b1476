"""Tell who is for and against something in any pile of posts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from stancekit.core.errors import InputError, StancekitError
from stancekit.core.version import __version__

if TYPE_CHECKING:
    from stancekit.api.findings import estimate, report, sample, targets
    from stancekit.api.learning import compare, corpus, evaluate, train
    from stancekit.api.models import explain, inspect, load, network, predict, predict_to, read
    from stancekit.core.model import Model
    from stancekit.core.post import Example, Post, Target
    from stancekit.core.runtime import Usage
    from stancekit.server import label, serve

__all__ = [
    "Example",
    "InputError",
    "Model",
    "Post",
    "StancekitError",
    "Target",
    "Usage",
    "__version__",
    "compare",
    "corpus",
    "estimate",
    "evaluate",
    "explain",
    "inspect",
    "label",
    "load",
    "network",
    "predict",
    "predict_to",
    "read",
    "report",
    "sample",
    "serve",
    "targets",
    "train",
]
_HOMES = {
    "Model": "core.model",
    "Usage": "core.runtime",
    **dict.fromkeys(("label", "serve"), "server"),
    **dict.fromkeys(("compare", "corpus", "evaluate", "train"), "api.learning"),
    **dict.fromkeys(("estimate", "report", "sample", "targets"), "api.findings"),
}


def __getattr__(name: str) -> Any:
    """Names load on first use, so that importing the package and --help stay quick."""
    if name not in __all__:
        raise AttributeError(f"module 'stancekit' has no attribute '{name}'")
    module = _HOMES.get(name, "api.models" if name.islower() else "core.post")
    return getattr(import_module(f"stancekit.{module}"), name)


def __dir__() -> list[str]:
    return __all__
