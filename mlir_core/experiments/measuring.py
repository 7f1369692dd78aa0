"""From stored runs to their analyses: read what each needs from the cache, and pass the arrays to `analysis/`."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from mlir_core import methods, store
from mlir_core.analysis import frames, geometry, inputs, probe, projection
from mlir_core.data import fresh, preprocessing
from mlir_core.data.domains import Domains
from mlir_core.lazy import Tensor, torch
from mlir_core.methods.model import Params, Rows, linear
from mlir_core.methods.references import Reference
from mlir_core.results import Measure, Spec
from mlir_core.store import Entry
from mlir_core.training import networks, splits
from mlir_core.training.fitting import Probabilities
from mlir_core.training.grouping import Job

# Fresh rows in each `sample`: to fit, to score, and the same again for the noise floor.
ROWS_PER_CLASS = [64, 256, 64, 256]
PRECISION = 2**-16  # of a stored bounded discrepancy. Further digits are sampling noise, and do not compress.


def _weights(spec: Spec) -> Params:
    """With checkpoints in place of the run axis. A large network keeps only its last."""
    return {name: torch.tensor(value) for name, value in store.require("weights", spec.key).arrays.items()}


def _embedded(data: Domains, spec: Spec, weights: Params, points: np.ndarray) -> Tensor:
    """[checkpoints, d, n]: the embedding of new points of a 2-D set."""
    x = preprocessing.apply(store.require("preprocessing", spec.split_key).arrays, points)
    return networks.of(data.card, spec.settings).Embedding(x, spec.settings).embed(weights, Rows(x[None]))[0]


def probed_rows(data: Domains, spec: Spec) -> Entry:
    """A run's `embeddings` entry or, for a generated set, fresh rows with each one's `sample` and `mass`."""
    stored = store.require("embeddings", spec.key)
    weights = _weights(spec) if data.card.shape else {}
    if not weights or len(weights["classifier.weight"]) < len(stored["z"]):
        return stored
    rows = fresh.samples(data.card.name, data.card.shape, ROWS_PER_CLASS, spec.seed)
    z = _embedded(data, spec, weights, rows.pop("x"))
    return Entry(arrays=rows | {"z": z.numpy(), "classifier": stored["classifier"]})


def discrepancies(jobs: list[Job], device: torch.device, weighted: bool = True, bounded: bool = False) -> list[Entry]:
    """Each run's discrepancy matrices. Unweighted, rows count equally, as in Definition 1, and label shift shows."""
    by_shape: dict[tuple[int, ...], dict[str, Entry]] = defaultdict(dict)
    matrices: dict[str, np.ndarray] = {}
    for data, spec in jobs:
        count = len(data.card.domain_names)
        if methods.is_reference(spec.method):  # it has no embedding
            matrices[spec.key] = np.full((1, count, count), np.nan, np.float32)
        else:
            run = probed_rows(data, spec)
            by_shape[count, *run["z"].shape, *run["classifier"].shape][spec.key] = run
    for (count, *_), runs in by_shape.items():
        gaps = probe.matrices(list(runs.values()), count, weighted, device, bounded)
        matrices |= zip(runs, (gaps / PRECISION).round() * PRECISION if bounded else gaps)
    return [Entry(arrays={Measure.of(bounded).quantity: matrices[spec.key]}) for _, spec in jobs]


def geometries(jobs: list[Job], device: torch.device) -> list[Entry]:
    return [geometry.measure(probed_rows(data, spec), len(data.card.domain_names), spec.sources) for data, spec in jobs]


def _before_training(data: Domains, spec: Spec, rows: np.ndarray) -> np.ndarray:
    """[rows, columns]: a backbone's own features. Other data are first filled and scaled, as the run's inputs are."""
    if data.card.backbone:
        return data.features[rows]
    state = store.require("preprocessing", spec.split_key).arrays
    return networks.of(data.card, spec.settings).inputs(data, rows, state, spec.settings).flatten(1).numpy()


def input_discrepancies(jobs: list[Job], device: torch.device) -> list[Entry]:
    entries = []
    for data, spec in jobs:
        run = store.require("embeddings", spec.key)
        x = _before_training(data, spec, run["rows"])
        matrix = inputs.discrepancy(x, run["labels"], run["domains"], len(data.card.domain_names), spec.sources)
        entries.append(Entry(arrays={"discrepancy": matrix}))
    return entries


def films(jobs: list[Job], device: torch.device) -> list[Entry]:
    return [
        frames.film(store.require("embeddings", spec.key), _grid_probabilities(data, spec), spec.sources)
        for data, spec in jobs
    ]


def _grid_probabilities(data: Domains, spec: Spec) -> Tensor:
    """[checkpoints, cells]: the probability of class 1 over the film's grid."""
    if issubclass(method := methods.get(spec.method), Reference):  # it is not stored, and fits alike each time
        part = splits.prepare(data, spec)
        rows = Rows(preprocessing.apply(part.state, frames.grid(data))[None])
        return Probabilities(method, part.sources, spec.settings, spec.seed).embed({}, rows)[0][:, 1]
    weights = _weights(spec)
    return linear(weights, "classifier", _embedded(data, spec, weights, frames.grid(data))).softmax(1)[:, 1]


def pictures(jobs: list[Job], device: torch.device, kind: str, perplexity: int, inputs: bool) -> list[Entry]:
    return [_picture(data, spec, kind, perplexity, inputs) for data, spec in jobs]


def _picture(data: Domains, spec: Spec, kind: str, perplexity: int, of_inputs: bool) -> Entry:
    run = store.require("embeddings", spec.key)
    shown = projection.shown_rows(run["domains"], len(data.card.domain_names))
    rows = run["rows"][shown]
    is_source = np.isin(run["domains"][shown], spec.sources)
    z = _before_training(data, spec, rows) if of_inputs else run["z"][-1].T[shown]
    arrays = {
        "xy": (1000 * projection.project(z, is_source, kind, perplexity)).round(),
        "neighbours": projection.nearest_sources(z, is_source),
        "labels": run["labels"][shown],
        "domains": run["domains"][shown],
    }
    if not of_inputs:
        classes = np.array(store.require("weights", spec.key).meta["classes"])  # those that the sources have
        classifier = run["classifier"][-1][classes]
        arrays["guesses"] = classes[(z @ classifier[:, :-1].T + classifier[:, -1]).argmax(1)]
    small = {name: values.astype(np.int16) for name, values in arrays.items()}
    return Entry(arrays=small | {"rows": rows.astype(np.int32)})
