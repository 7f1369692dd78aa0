"""Which runs train together: those of one structure, as many at a time as memory allows."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator

from mlir_core import methods
from mlir_core.data import preprocessing
from mlir_core.data.domains import Card, Domains
from mlir_core.lazy import torch
from mlir_core.methods.many_adversaries import MANY
from mlir_core.results import Spec
from mlir_core.training import networks
from mlir_core.training.batches import rows_per_step

Job = tuple[Domains, Spec]
FLOATS_PER_BATCH = 200_000_000  # of inputs and activations; five times as many on CUDA


def limits(card: Card, spec: Spec, device: torch.device) -> tuple[int, int]:
    """The most runs in a batch, and the most rows evaluated at once."""
    return networks.of(card, spec.settings).LIMITS["cuda" if device.type == "cuda" else "cpu"]


def in_batches(jobs: list[Job], device: torch.device) -> Iterator[list[Job]]:
    groups = defaultdict(list)
    for data, spec in sorted(jobs, key=lambda job: job[1].split_key):
        groups[spec.structure, data.card.uses_head, data.card.backbone].append((data, spec))
    for group in groups.values():
        yield from _divided(group, device)


def _divided(group: list[Job], device: torch.device) -> Iterator[list[Job]]:
    data, spec = group[0]
    most_runs, _ = limits(data.card, spec, device)
    even_size = len(group) / math.ceil(len(group) / most_runs)
    budget = FLOATS_PER_BATCH * (5 if device.type == "cuda" else 1)
    batch: list[Job] = []
    floats = 0
    for data, spec in group:
        if len(batch) >= even_size or floats > budget:
            yield batch
            batch = []
            floats = 0
        if not batch or batch[-1][1].split_key != spec.split_key:  # runs on one split share its rows
            floats += 3 * len(data.labels) * min(data.card.columns, preprocessing.COMPONENTS)
        floats += _activations(data.card, spec)
        batch.append((data, spec))
    yield batch


def _activations(card: Card, spec: Spec) -> int:
    if methods.is_reference(spec.method):
        return 0
    rows = min(len(spec.sources) * spec.settings["batch"], rows_per_step(spec.settings["batch"]))
    sources = len(spec.sources)
    adversaries = (math.comb(sources, 2) if sources < MANY else sources) * len(card.class_names)  # logits for each row
    return 6 * rows * (spec.settings["hidden"] + adversaries + rows)
