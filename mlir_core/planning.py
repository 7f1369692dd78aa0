"""Which runs a request means, and roughly how long they take. Nothing here trains or imports torch."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from mlir_core import methods, training_time
from mlir_core.data.domains import Card
from mlir_core.errors import InputError
from mlir_core.methods.presets import preset as named_preset
from mlir_core.methods.settings import checked
from mlir_core.results import Spec

ENGINE = 1  # the version of the shared training code: raise it when results change
FACTORS = [0.0, 0.01, 0.1, 0.3, 1.0, 3.0, 10.0]  # the usual values of α and γ
MAX_RUNS = 100_000
Plan = list[tuple[int, Spec]]  # each run, with the domain that is its target


def spec(card: Card, method: str, held_out: Sequence[int], seed: int, settings: dict[str, Any]) -> Spec:
    cls = methods.get(method)
    sources = [domain for domain in range(len(card.domain_names)) if domain not in held_out]
    if len(sources) < 2:
        raise InputError(f"Holding out {len(held_out)} of {card.name}'s domains leaves fewer than two to train on.")
    version = f"{ENGINE}/{methods.version(cls)}"  # type: ignore[arg-type]
    return Spec(card.fingerprint, sources, cls.name, seed, methods.resolve(cls, card, settings), version)


def as_list(value: Any, what: str) -> list[Any]:
    values = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not values:
        raise InputError(f"No value was given for {what}.")
    return values


def targets_of(card: Card, target: Any) -> list[int]:
    return list(dict.fromkeys(map(card.domain, card.domain_names if target is None else as_list(target, "target"))))


def methods_of(method: Any) -> list[str]:
    names = methods.DEFAULT if method is None else as_list(method, "method")
    return list(dict.fromkeys(methods.get(name).name for name in names))


def count_of(name: str, value: Any) -> int:
    return checked(name, value, 1, {"least": 1, "most": 1000})


def check_settings(card: Card, names: list[str], settings: dict[str, list[Any]]) -> None:
    """Refuse a setting that no chosen method has. α and γ may always be given, but must be valid."""
    known = {"alpha", "gamma"}.union(*(methods.defaults(methods.get(name), card) for name in names))
    for name, values in settings.items():
        if name not in known:
            raise InputError(f"'{name}' is not a setting of {', '.join(names)}. They have: {', '.join(sorted(known))}.")
        for value in values if name in ("alpha", "gamma") else []:
            checked(name, value, 1.0, {})


def check_size(runs: int) -> None:
    if runs > MAX_RUNS:
        raise InputError(f"That is {runs:,} runs; the limit is {MAX_RUNS:,}.")


def sweep(
    card: Card, *, target: Any = None, method: Any = None, seeds: int = 3, preset: str = "recipe", **settings: Any
) -> Plan:
    """Every combination of the settings, for each method those that it uses."""
    grid = {name: as_list(values, name) for name, values in settings.items() if values is not None}
    names, targets, count = methods_of(method), targets_of(card, target), count_of("seeds", seeds)
    check_settings(card, names, grid)
    used = {name: {k: v for k, v in grid.items() if k in methods.defaults(methods.get(name), card)} for name in names}
    cells = sum(np.prod([float(len(values)) for values in own.values()]) for own in used.values())
    check_size(int(cells) * len(targets) * count)
    base, plan = named_preset(preset).defaults, {}
    for held_out, name in itertools.product(targets, names):
        for values, seed in itertools.product(itertools.product(*used[name].values()), range(count)):
            run = spec(card, name, [held_out], seed, base | dict(zip(used[name], values)))
            plan[run.key] = (held_out, run)
    return list(plan.values())


def caveats(specs: Iterable[Spec]) -> list[str]:
    return sorted(
        {methods.get(name).caveat(count) for name, count in {(s.method, len(s.sources)) for s in specs}} - {""}
    )


def warn_of(notes: Iterable[str]) -> None:
    for note in filter(None, notes):
        print(f"Note: {note}", file=sys.stderr)


def probe_seconds(card: Card, run: Spec) -> float:
    return training_time.of_probe(card, run) / training_time.TWO_CORES


def seconds(card: Card, specs: Iterable[Spec], probed: bool = True) -> float:
    """A rough estimate for one process with two CPU cores."""
    runs = list(specs)
    training = sum(training_time.each(card, runs).values()) / training_time.TWO_CORES
    return training + probed * sum(probe_seconds(card, run) for run in runs)
