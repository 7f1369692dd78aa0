"""Checking the arguments of a sweep or a benchmark."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import fields
from typing import Any

from mlir_core import methods
from mlir_core.data import builtin
from mlir_core.data.domains import Card
from mlir_core.errors import InputError
from mlir_core.methods import references
from mlir_core.methods.settings import checked

MAX_RUNS = 100_000


def as_list(value: Any, what: str) -> list[Any]:
    values = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not values:
        raise InputError(f"No value was given for {what}.")
    return values


def reusable(options: dict[str, Any]) -> dict[str, Any]:
    """With lists in place of generators, which can be read only once, and with the methods as names."""
    options = {name: list(value) if isinstance(value, Iterator) else value for name, value in options.items()}
    return options if options["method"] is None else options | {"method": methods_of(options["method"])}


def targets_of(card: Card, target: Any) -> list[int]:
    return card.targets if target is None else list(dict.fromkeys(map(card.domain, as_list(target, "target"))))


def methods_of(method: Any) -> list[str]:
    """Their names. A scikit-learn classifier among them is registered as a reference."""
    method = [method] if hasattr(method, "fit") else method  # an ensemble can be iterated over
    names = methods.DEFAULT if method is None else as_list(method, "method")
    chosen = (methods.get(name) if isinstance(name, str) else references.of_classifier(name) for name in names)
    return list(dict.fromkeys(method.name for method in chosen))


def count_of(name: str, value: Any) -> int:
    return checked(name, value, 1, {"least": 1, "most": 1000})


def check_settings(card: Card, names: list[str], settings: dict[str, list[Any]]) -> None:
    """Refuse a setting that no chosen method has. α, γ and the networks' common ones may always be given."""
    common = (item.name for item in fields(methods.Common))
    known = {"alpha", "gamma", "network", *common}.union(*(methods.defaults(methods.get(name), card) for name in names))
    for name, values in settings.items():
        if name not in known and name in builtin.AXES:
            raise InputError(f"Only the 2-D sets take {name}. They are: {', '.join(builtin.PLANES)}.")
        if name not in known:
            raise InputError(f"'{name}' is not a setting of {', '.join(names)}. They have: {', '.join(sorted(known))}.")
        for value in values if name in ("alpha", "gamma") else []:
            checked(name, value, 1.0, {})


def check_lists_are_used(card: Card, options: dict[str, Any]) -> None:
    """Refuse several values of α or γ if no chosen method has that setting, as they would all give one run."""
    names = methods_of(options["method"])
    for factor in ("alpha", "gamma"):
        used = any(factor in methods.defaults(methods.get(name), card) for name in names)
        if not used and options[factor] is not None and len(as_list(options[factor], factor)) > 1:
            raise InputError(f"Several values of {factor} were given, but it is not a setting of {', '.join(names)}.")


def check_size(runs: int) -> None:
    if runs > MAX_RUNS:
        raise InputError(f"That is {runs:,} runs; the limit is {MAX_RUNS:,}.")
