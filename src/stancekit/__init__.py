"""Tell who is for and against something in any pile of posts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from stancekit.core.errors import InputError, StancekitError
from stancekit.core.version import __version__

if TYPE_CHECKING:
    from stancekit.api import (
        compare,
        corpus,
        evaluate,
        explain,
        inspect,
        load,
        network,
        predict,
        predict_to,
        read,
        train,
    )
    from stancekit.core.model import Model
    from stancekit.core.post import Example, Post, Target
    from stancekit.core.runtime import Usage
    from stancekit.server import serve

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
    "evaluate",
    "explain",
    "inspect",
    "load",
    "network",
    "predict",
    "predict_to",
    "read",
    "serve",
    "train",
]


def __getattr__(name: str) -> Any:
    """Names load on first use, so that importing the package and --help stay quick."""
    if name not in __all__:
        raise AttributeError(f"module 'stancekit' has no attribute '{name}'")
    elsewhere = {"Model": "core.model", "Usage": "core.runtime", "serve": "server"}
    module = elsewhere.get(name, "api" if name.islower() else "core.post")
    return getattr(import_module(f"stancekit.{module}"), name)


def __dir__() -> list[str]:
    return __all__
