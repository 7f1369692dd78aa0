"""How far apart the domains lie before any training: the probe's reading on a run's inputs."""

from __future__ import annotations

import numpy as np

from mlir_core import extensions, store
from mlir_core.analysis import probe
from mlir_core.data import preprocessing
from mlir_core.data.domains import Domains
from mlir_core.lazy import torch
from mlir_core.results import Spec
from mlir_core.store import Entry

VERSION = 100 * probe.VERSION + 1


def before_training(data: Domains, spec: Spec, rows: np.ndarray) -> np.ndarray:
    """[rows, columns]: a backbone's own features. Other data are first filled and scaled, as the run's inputs are."""
    if data.card.backbone:
        return data.features[rows]
    state = store.require("preprocessing", spec.split_key).arrays
    return extensions.embedding(data.card.embedding).inputs(data, rows, state, spec.settings).flatten(1).numpy()


def compute(jobs: list[tuple[Domains, Spec]], device: torch.device) -> list[Entry]:
    entries = []
    for data, spec in jobs:
        run = store.require("embeddings", spec.key)
        x = before_training(data, spec, run["rows"])
        source_rows = np.flatnonzero(np.isin(run["domains"], spec.sources))
        leading = preprocessing.apply(preprocessing.fit(x, source_rows, by_column=False), x)  # at most 128 columns
        entries.append(Entry(arrays={"discrepancy": probe.discrepancy(leading.numpy(), run["labels"], run["domains"])}))
    return entries
