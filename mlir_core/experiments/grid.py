"""A sweep may vary the data too. This plans it as one part for each shape of a generated set."""

from __future__ import annotations

import itertools
import math
from typing import Any, NamedTuple

from mlir_core import methods
from mlir_core.data import builtin
from mlir_core.data.domains import Card
from mlir_core.data.names import fold
from mlir_core.errors import InputError
from mlir_core.experiments import arguments, planning
from mlir_core.methods.settings import checked
from mlir_core.readers.loading import Origin
from mlir_core.results import Spec

FIRST_FRESH_SEED = 1000  # beyond those of any other sweep or benchmark
MOST_SETS = 2000
AS_GIVEN = Origin("")  # of a part whose data are the caller's own
LIMITS = builtin.AXES | {"data_seed": (0, 10**18)}
USUAL_VALUES: dict[str, list[Any]] = {
    "alpha": planning.FACTORS,
    "gamma": planning.FACTORS,
    "shift": [0, 0.5, 1, 1.5, 2],
    "sources": [2, 3, 4, 6],
    "rows": [30, 100, 500],
    "m": [0, 1, 3],
    "order": [1, 2],
    "width": [2, 4, 8, 16, 32],
    "steps": [50, 100, 200, 400],
    "bound": [0.1, 0.3, 1, 3, 10],
    "inner_step": ["adam", "plain"],
    "optimizer": ["adam", "plain"],
}


class Part(NamedTuple):
    origin: Origin
    card: Card
    plan: planning.Plan

    @property
    def specs(self) -> list[Spec]:
        return [spec for _, spec in self.plan]


def plan(
    card: Card,
    origin: Origin = AS_GIVEN,
    /,
    *,
    target: Any = None,
    method: Any = None,
    seeds: int = 3,
    fresh: bool = False,
    **settings: Any,
) -> list[Part]:
    """`fresh` takes seeds that no other sweep has, and with each it draws a generated set's rows anew."""
    shapes, settings = split(card, method, settings)
    first = FIRST_FRESH_SEED if fresh else 0
    numbers = range(first, first + arguments.count_of("seeds", seeds))
    if not (shapes or (fresh and card.shape)):
        return [Part(origin, card, planning.sweep(card, target=target, method=method, seeds=numbers, **settings))]

    draws = [({"seed": seed}, range(seed, seed + 1)) for seed in numbers] if fresh else [({}, numbers)]
    count = math.prod(map(len, shapes.values())) * len(draws)
    if count > MOST_SETS:
        raise InputError(f"That is {count:,} generated data sets; the limit is {MOST_SETS:,}.")
    parts: list[Part] = []
    for values, (drawn, part_seeds) in itertools.product(itertools.product(*shapes.values()), draws):
        shape = card.shape | dict(zip(shapes, values)) | drawn
        shaped = builtin.plane(card.name, **shape).card
        targets = _targets(card, shaped, target, follow=len(shapes.get("sources", [])) > 1)
        runs = planning.sweep(shaped, target=targets, method=method, seeds=part_seeds, **settings)
        arguments.check_size(len(runs) * count)
        parts.append(Part(Origin(card.name, shape=shape), shaped, runs))
    return parts


def split(card: Card, method: Any, settings: dict[str, Any]) -> tuple[dict[str, list[Any]], dict[str, Any]]:
    """The values given for a generated set's shape, and the other settings. A method's own setting keeps its name."""
    taken = {name for chosen in arguments.methods_of(method) for name in methods.defaults(methods.get(chosen), card)}
    names = [name for name in settings if card.shape and name in LIMITS.keys() - taken and settings[name] is not None]
    shapes = {}
    for name in names:
        least, most = LIMITS[name]
        values = [
            checked(name, v, least, {"least": least, "most": most}) for v in arguments.as_list(settings[name], name)
        ]
        shapes[name.removeprefix("data_")] = list(dict.fromkeys(values))
    return shapes, {name: values for name, values in settings.items() if name not in names}


def _targets(given: Card, shaped: Card, target: Any, follow: bool) -> list[str] | None:
    """As the number of sources varies, the name of the given set's last domain goes on meaning the last."""
    if target is None:
        return None
    last = fold(given.domain_names[-1])
    follow = follow or len(shaped.domain_names) < len(given.domain_names)
    return [
        shaped.domain_names[-1] if follow and fold(name) == last else name
        for name in arguments.as_list(target, "target")
    ]
