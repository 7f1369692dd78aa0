"""The registry of methods. Every file in this folder is loaded, and so is each file named in MLIR_METHODS."""

from __future__ import annotations

import os
import pkgutil
import runpy
from dataclasses import fields
from functools import cache
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from mlir_core import store
from mlir_core.data.domains import Card
from mlir_core.errors import InputError
from mlir_core.methods.base import REGISTRY, Method
from mlir_core.methods.settings import PLANE_RECIPE, TABLE_RECIPE, Common, around, checked, log_uniform, one_of, setting

__all__ = ["Common", "Method", "around", "log_uniform", "one_of", "setting"]

DEFAULT = ["erm", "invariance", "bilevel"]
EXTENSIONS = ["mlir_core.finetune.sagnet", "mlir_core.brain.xg"]


@cache
def _discover() -> None:
    here = [module.name for module in pkgutil.iter_modules(__path__)]
    for module in [f"{__name__}.{name}" for name in DEFAULT + here] + EXTENSIONS:
        import_module(module)
    for file in filter(None, os.environ.get("MLIR_METHODS", "").split(os.pathsep)):
        if not Path(file).is_file():
            raise InputError(f"MLIR_METHODS names {file}, which is not a file.")
        runpy.run_path(file)


def get(name: str) -> type[Method]:
    _discover()
    if name.strip().lower() not in REGISTRY:
        raise InputError(f"There is no method '{name}'. The methods are: {', '.join(available())}.")
    return REGISTRY[name.strip().lower()]


def available(card: Card | None = None) -> list[str]:
    """The names of the methods, or of those that work on this data."""
    _discover()
    names = DEFAULT + [name for name in REGISTRY if name not in DEFAULT]
    return [name for name in names if card is None or REGISTRY[name].needs in ("", card.kind)]


def defaults(method: type[Method], card: Card) -> dict[str, Any]:
    """Every setting that the method uses on this data, at its default."""
    recipe = (TABLE_RECIPE if card.kind == "table" else PLANE_RECIPE if card.columns in (1, 2) else {}) | card.recipe
    return {item.name: recipe.get(item.name, item.default) for item in fields(method.Settings)} | card.own_settings


def resolve(method: type[Method], card: Card, chosen: dict[str, Any]) -> dict[str, Any]:
    """The defaults, with those of the chosen values that the method uses."""
    if method.needs not in ("", card.kind):
        what = {"images": "feature maps, so it runs only when fine-tuning (--finetune)"}.get(method.needs, method.needs)
        raise InputError(f"{method.name} needs {what}.")
    limits, settings = {item.name: item.metadata for item in fields(method.Settings)}, defaults(method, card)
    for name in settings.keys() & chosen.keys():
        settings[name] = checked(name, chosen[name], settings[name], limits.get(name, {}))
    return settings


@cache
def version(method: Any) -> str:
    """The versions of a method and of those it extends. One that states none is known by its code."""
    lineage = [cls for cls in method.__mro__ if issubclass(cls, Method) and cls is not Method]
    return store.digest([vars(cls).get("version") or [_code(item) for item in vars(cls).values()] for cls in lineage])


def _code(item: Any) -> Any:
    item = getattr(item, "__func__", item)
    if isinstance(item, FunctionType):
        named = [
            item.__globals__.get(name) for name in item.__code__.co_names
        ]  # constants and helpers beside the class
        beside = [
            getattr(v, "__code__", v) for v in named if getattr(v, "__module__", item.__module__) == item.__module__
        ]
        return [_code(part) for part in (item.__code__, *beside)]
    if isinstance(item, CodeType):
        return [item.co_code.hex(), item.co_names, [_code(constant) for constant in item.co_consts]]
    return repr(item) if isinstance(item, int | float | str | tuple) else None
