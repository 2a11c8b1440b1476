"""The table of methods. Each is imported only when it is used."""

from importlib import import_module
from pathlib import Path

from stancekit.core.errors import InputError, listing
from stancekit.core.runtime import Runtime
from stancekit.io import model_folder
from stancekit.methods.base import Method

METHODS = {
    "nli": "stancekit.methods.nli:Nli",
}


def method_named(name: str) -> type[Method]:
    if not (path := METHODS.get(name.lower())):
        raise InputError(f'There is no method "{name}". The methods are: {listing(METHODS)}.')
    module, _, attribute = path.partition(":")
    method: type[Method] = getattr(import_module(module), attribute)
    return method


def from_contents(contents: model_folder.Contents, runtime: Runtime) -> Method:
    return method_named(contents.manifest["method"])(contents, runtime)


def load(folder: Path, runtime: Runtime) -> Method:
    return from_contents(model_folder.read(folder), runtime)
