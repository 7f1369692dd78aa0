"""Predictions for the rows of a target, which needs no labels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from mlir_core import methods, progress, store
from mlir_core.data.domains import Domains
from mlir_core.errors import InputError
from mlir_core.experiments import analyses, arguments, lookup, planning, running
from mlir_core.lazy import pd, torch
from mlir_core.methods.model import Model, Params, Rows
from mlir_core.methods.references import Reference
from mlir_core.results import Spec
from mlir_core.store import Entry
from mlir_core.training import batches, fitting, grouping, networks, own_network, splits


def predict(
    data: running.Data,
    *,
    target: str | Sequence[str] | None = None,
    method: Any = "bilevel",
    network: own_network.MakeNetwork | None = None,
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
    settings |= lazy.network_settings(network, settings)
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
    return table(lazy.rows(), entry, target)


def compute(jobs: list[tuple[Domains, Spec]], device: torch.device) -> list[Entry]:
    """Each run's class probabilities and embedding for every row of the domains that it did not train on."""
    return [_predict(data, spec, device) for data, spec in jobs]


def _predict(data: Domains, spec: Spec, device: torch.device) -> Entry:
    part = splits.prepare(data, spec)
    model, weights = _trained(part, spec, device)
    rows = np.flatnonzero(~np.isin(data.domains, spec.sources))
    inputs = networks.of(data.card, spec.settings).inputs(data, rows, part.state, spec.settings)
    _, at_once = grouping.limits(data.card, spec, device)
    with torch.no_grad():
        chunks = batches.stream(inputs, len(rows), weights["classifier.weight"].device, at_once)
        z = torch.cat([model.embed(weights, Rows(x[None]))[0] for x in chunks], 2)  # [1, d, rows]
        probabilities = z if methods.is_reference(spec.method) else model.classify(weights, z).softmax(1)
    arrays = {"rows": rows, "classes": part.evaluation.classes}
    return Entry(arrays=arrays | {"z": z[0].T.cpu().numpy(), "chances": probabilities[0].T.cpu().numpy()})


def _trained(part: splits.Split, spec: Spec, device: torch.device) -> tuple[Model, Params]:
    """A reference keeps no weights, so it is fitted again."""
    if issubclass(method := methods.get(spec.method), Reference):
        fitted = fitting.Probabilities(method, part.sources, spec.settings, spec.seed)
        return Model(fitted, fitted.width), fitted.init()
    network = networks.of(part.evaluation.data.card, spec.settings)
    model = Model(network.Embedding(part.sources.rows, spec.settings), len(part.evaluation.classes))
    stored = store.require("weights", spec.key).arrays
    return model, {name: torch.tensor(value[-1:], device=device) for name, value in stored.items()}


def table(data: Domains, entry: Entry, target: int) -> pd.DataFrame:
    """A line for each of one domain's rows: any label, the prediction, each class's probability, and z."""
    card = data.card
    in_target = data.domains[entry["rows"]] == target
    rows = entry["rows"][in_target]
    classes = np.array(card.class_names)[entry["classes"]]
    by_class = entry["chances"][in_target]
    identifiers = {"row": list(map(data.row_name, rows)), "domain": card.domain_names[target]}
    answers = {
        "label": [card.class_names[label] if label >= 0 else None for label in data.labels[rows]],
        "prediction": classes[by_class.argmax(1)],
    }
    probabilities = {f"p({name})": column for name, column in zip(classes, by_class.T)}
    embedding = {f"z{k}": column for k, column in enumerate(entry["z"][in_target].T, 1)}
    return pd.DataFrame(identifiers | answers | probabilities | embedding)
