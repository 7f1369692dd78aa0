"""The registry of methods. Every file in this folder is loaded, and so is each file named in MLIR_METHODS."""

from __future__ import annotations

import os
import pkgutil
import runpy
from dataclasses import fields
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from mlir_core import extensions
from mlir_core.data.domains import Card
from mlir_core.errors import InputError
from mlir_core.methods.base import REGISTRY, Method
from mlir_core.methods.settings import PLANE_RECIPE, TABLE_RECIPE, Common, around, checked, log_uniform, one_of, setting

__all__ = ["Common", "Method", "around", "log_uniform", "one_of", "setting"]

DEFAULT = ["erm", "invariance", "bilevel"]


@cache
def _discover() -> None:
    here = [module.name for module in pkgutil.iter_modules(__path__)]
    for name in DEFAULT + here:
        import_module(f".{name}", __name__)
    for extension in extensions.BY_KIND.values():
        import_module(extension.methods)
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
        extension = extensions.BY_KIND.get(method.needs)
        raise InputError(f"{method.name} needs {extension.offers if extension else method.needs}.")
    limits = {item.name: item.metadata for item in fields(method.Settings)}
    settings = defaults(method, card)
    for name in settings.keys() & chosen.keys():
        settings[name] = checked(name, chosen[name], settings[name], limits.get(name, {}))
    return settings
