"""Answers for the rows of a target, which needs no labels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from mlir_core import progress
from mlir_core.analysis import predictions
from mlir_core.errors import InputError
from mlir_core.experiments import analyses, arguments, lookup, planning, running
from mlir_core.lazy import pd
from mlir_core.results import Spec


def predict(
    data: running.Data,
    *,
    target: str | Sequence[str] | None = None,
    method: str = "bilevel",
    seed: int = 0,
    device: str | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """Train on the other domains, and give each row of the target its prediction, probabilities and embedding.

    By default the targets are the domains that have no labels. The run is the one that `sweep` makes at this seed.
    """
    lazy = running.LazyData(data, device)
    card = lazy.card
    unlabelled = [name for k, name in enumerate(card.domain_names) if k not in card.labelled]
    if target is None and not unlabelled:
        raise InputError(f"Every domain of {card.name} has labels, so name the one to predict (--target).")
    name, *others = arguments.methods_of(method)
    if others:
        raise InputError(f"predict takes one method, but got {len(others) + 1}. Call it once for each.")
    settings = {key: value for key, value in settings.items() if value is not None}
    arguments.check_settings(card, [name], {key: [value] for key, value in settings.items()})
    targets = arguments.targets_of(card, target or unlabelled)
    specs = [planning.spec(card, name, [held_out], seed, settings) for held_out in targets]
    lazy.finish(specs, analyses.PREDICTIONS)
    return pd.concat([_answers(lazy, spec, held_out) for spec, held_out in zip(specs, targets)], ignore_index=True)


def _answers(lazy: running.LazyData, spec: Spec, target: int) -> pd.DataFrame:
    run = lookup.run(lazy.card, target, spec, None)
    entry = lookup.find(spec, analyses.PREDICTIONS)
    if run is None or entry is None or run.diverged:
        raise InputError("Training diverged. Lower alpha, gamma or the learning rate.")
    progress.tell(running.failures([run]))
    return predictions.table(lazy.rows(), entry, target)
