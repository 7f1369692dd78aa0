"""What a saved result records: the version, the settings, and the command that makes it again."""

from __future__ import annotations

import json
import os
import shlex
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from mlir_core.data import builtin
from mlir_core.data.domains import Card
from mlir_core.data.findings import comma_separated, flag
from mlir_core.experiments import arguments
from mlir_core.readers.loading import Origin
from mlir_core.results import Spec
from mlir_core.version import __version__

# These have flags of their own; any other setting uses --set.
OPTIONS = ["target", "method", "alpha", "gamma", "seeds", "seed", "draws", "trials", "selection", "preset"]
FLAGS = {("fresh", True): "--fresh", ("weighted", False): "--unweighted"}
USUAL = {"fresh": False, "weighted": True, "preset": "recipe"}
USUAL_SHAPE = {"shift": 1.0, "sources": 3, "rows": builtin.ROWS, "seed": 0}


def of(verb: str, origin: Origin | None, card: Card, options: dict[str, Any], specs: Iterable[Spec]) -> dict[str, Any]:
    """Plain data, fit for JSON. `origin` is None if the rows were given as arrays."""
    given = {name: _plain(arguments.as_list(value, name)) for name, value in options.items() if value is not None}
    given = {name: values for name, values in given.items() if values != [USUAL.get(name)]}
    specs = list(specs)
    return {
        "version": __version__,
        "command": shlex.join(["mlir-dg", verb, *_data(origin, card), *_options(card, given), "--out", "results.csv"]),
        "data": {"name": card.name, "fingerprint": card.fingerprint},
        "reading": origin.options.given if origin else {},
        "findings": list(map(asdict, card.findings)),
        "options": given,
        "settings": _settings(specs),
        "code": {spec.method: spec.version for spec in specs},
    }


def _plain(values: list[Any]) -> list[Any]:
    return [value.item() if hasattr(value, "item") else value for value in values]  # from NumPy


def without_folder(name: str) -> str:
    """A file goes by its name alone, because a record is passed on. A name that is no path stays as it is."""
    path = os.path.expanduser(name)  # noqa: PTH111  (pathlib raises for an unknown user)
    return Path(path).resolve().name if os.path.lexists(path) or Path(path).is_absolute() else name


def _data(origin: Origin | None, card: Card) -> list[str]:
    if origin is None:
        return ["--data", "YOUR_ROWS.npz"]
    words = ["--data", origin.name or without_folder(origin.data) or "YOUR_ROWS"]
    words += ["--backbone", without_folder(card.backbone)] if card.backbone else []
    for option, value in origin.options.given.items():
        words.append(flag(option, arguments.as_list(value, option)))
    return words + (["--finetune"] if origin.finetune else [])


def _options(card: Card, given: dict[str, list[Any]]) -> list[str]:
    shape = {name: value for name, value in card.shape.items() if value != USUAL_SHAPE[name]}
    loaded = {name.replace("seed", "data_seed"): [value] for name, value in shape.items()}
    words = []
    for name, values in (loaded | given).items():
        if switch := FLAGS.get((name, values[0])):
            words += [switch]
        else:
            listed = comma_separated(values)
            words += [f"--{name}", listed] if name in OPTIONS else ["--set", f"{name}={listed}"]
    return words


def _settings(specs: list[Spec]) -> dict[str, dict[str, Any]]:
    """Each method's settings, defaults included. One that varied has a list of its values."""
    seen: dict[str, dict[str, set[Any]]] = {}
    for spec in specs:
        for name, value in spec.settings.items():
            seen.setdefault(spec.method, {}).setdefault(name, set()).add(value)
    return {
        method: {name: sorted(values) if len(values) > 1 else min(values) for name, values in settings.items()}
        for method, settings in seen.items()
    }


def summary(record: dict[str, Any]) -> dict[str, str]:
    """The three lines that a table or a figure carries."""
    if not record:
        return {}
    return {"version": record["version"], "settings": json.dumps(record["settings"]), "command": record["command"]}
