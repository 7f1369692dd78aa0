"""What the cache knows a method by. A built-in one states a version. A user's own is known by its code."""

from contextlib import suppress

from mlir_core import store
from mlir_core.errors import CacheError
from mlir_core.methods import reachable
from mlir_core.methods.base import Method


def version(method: type[Method]) -> str:
    lineage = [cls for cls in method.__mro__ if issubclass(cls, Method)]
    stated = store.digest([vars(cls)["version"] for cls in lineage if "version" in vars(cls)])
    own = [cls for cls in lineage if not reachable.is_built_in(cls.__module__)]
    if not own:
        return stated
    code = store.digest(stated, reachable.describe(method))
    if all("version" in vars(cls) for cls in own) and _first_code(method.name, stated, code) == code:
        return stated
    return code


def _first_code(name: str, stated: str, code: str) -> str | None:
    """The code that was first seen under a stated version. Runs stored under that version alone belong to it."""
    address = "versions", store.digest(name, stated)
    if not store.holds(*address):
        with suppress(CacheError):
            store.write(*address, store.Entry({"code": code}))
    entry = store.read(*address)
    return entry.meta["code"] if entry else None
