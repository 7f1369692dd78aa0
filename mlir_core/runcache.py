"""Runs and their analyses in the cache: finding them, and computing those that are missing.

An *analysis* is a module with a VERSION and `compute(jobs, device, **options)`, such as `analysis.probe`.
It is keyed apart from training, so improving one retrains nothing.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from importlib import import_module
from typing import Any

import numpy as np

from mlir_core import methods, progress, store
from mlir_core.data.domains import Card, Domains
from mlir_core.lazy import torch
from mlir_core.results import Run, Spec
from mlir_core.store import Entry


@dataclass(frozen=True)
class Analysis:
    module: str
    options: dict[str, Any] = field(default_factory=dict)

    def address(self, spec: Spec) -> tuple[str, str]:
        """Its kind and key in the store."""
        return self.module.rpartition(".")[2], store.digest(spec.key, import_module(self.module).VERSION, self.options)


PROBE = Analysis("mlir_core.analysis.probe")
UNWEIGHTED_PROBE = Analysis("mlir_core.analysis.probe", {"weighted": False})
GEOMETRY = Analysis("mlir_core.analysis.geometry")
FRAMES = Analysis("mlir_core.analysis.frames")


def projection(kind: str = "tsne", perplexity: int = 30, inputs: bool = False) -> Analysis:
    """A 2-D picture of a run's embedding, or of its inputs."""
    options = {"kind": kind, "perplexity": perplexity if kind == "tsne" else 0, "inputs": inputs}
    return Analysis("mlir_core.analysis.projection", options)


def one_step(step: int) -> Analysis:
    return Analysis("mlir_core.analysis.step", {"step": step})


def find(spec: Spec, analysis: Analysis | None = None) -> Entry | None:
    """A run's record or one of its analyses. Both come from the user's cache if the run is there, else the gallery."""
    read = store.read if store.holds("runs", spec.key) else store.read_gallery
    return read(*(analysis.address(spec) if analysis else ("runs", spec.key)))


def missing(specs: Iterable[Spec], analysis: Analysis | None = None) -> list[Spec]:
    return [spec for spec in specs if find(spec) is None or (analysis and find(spec, analysis) is None)]


def run(card: Card, target: int, spec: Spec, probe: Analysis | None = PROBE) -> Run | None:
    """The run, if it and the probe asked for are finished."""
    own = store.holds("runs", spec.key)
    read = store.read if own else store.read_gallery
    record, measured = read("runs", spec.key), read(*probe.address(spec)) if probe else None
    if record is None or (probe and measured is None):
        return None
    return Run(
        spec,
        target,
        card.name,
        card.domain_names,
        record.meta["status"],
        np.array(record.meta["steps"]),
        record["accuracy"],
        np.array(record.meta["sizes"]),
        record["auc"],
        measured["discrepancy"] if measured else None,
        methods.get(spec.method).meta_test_start(spec.settings),
        precomputed=not own,
    )


def ensure(
    jobs: Iterable[tuple[Domains, Spec]],
    analysis: Analysis | None = None,
    device: str | None = None,
    scheduler: str | None = None,
    weights: bool = False,
) -> None:
    """Train and analyse what is missing, storing each batch as it finishes. `weights` insists on those too."""
    unique = {spec.key: (data, spec) for data, spec in jobs}.values()
    todo = [job for job in unique if missing([job[1]], analysis) or (weights and not _is_here(job[1]))]
    if not todo:
        return
    from mlir_core.training import runs

    chosen = runs.pick_device(None if scheduler else device)
    untrained = {spec.key: (data, spec) for data, spec in todo if not _is_here(spec)}
    trained = runs.in_batches([job for job in todo if job[1].key not in untrained], chosen)
    with progress.bar("Training", len(todo), "run") as advance:
        for batch in trained:
            _analyse(batch, analysis, chosen)
            advance(len(batch))
        for batch, entries in _train(list(untrained.values()), device, scheduler, advance):
            for (kind, key), entry in entries.items():
                if kind == "runs":
                    store.remove("unfinished", key)
                if kind != "preprocessing" or store.read(kind, key) is None:  # runs share it, and may be reading it
                    store.write(kind, key, entry)
            for data, spec in batch:
                if data.card.kind == "images":
                    store.write(f"runs/listed/{spec.data}", spec.key, Entry({"specs": [asdict(spec)]}))
            _analyse(batch, analysis, chosen)


def listed(card: Card) -> list[Spec]:
    """The finished runs that fine-tuned on this data. They are too slow to train on demand, so pages look them up."""
    kind = f"runs/listed/{card.fingerprint}"
    entries = [store.read_gallery("listed", card.fingerprint), *(store.read(kind, key) for key in store.keys(kind))]
    specs = [Spec(**fields) for entry in entries if entry for fields in entry.meta["specs"]]
    return list({spec.key: spec for spec in specs if spec.method in methods.available() and find(spec)}.values())


def has_weights(spec: Spec) -> bool:
    """A quick look; `ensure` checks that they can be read."""
    return all(store.holds(kind, spec.key) for kind in ("runs", "embeddings", "weights"))


def _is_here(spec: Spec) -> bool:
    """Whether the run is whole in the user's own cache. The gallery holds no weights."""
    parts = [("runs", spec.key), ("embeddings", spec.key), ("weights", spec.key), ("preprocessing", spec.split_key)]
    return all(store.read(*part) for part in parts)


def _train(jobs: list[Any], device: str | None, scheduler: str | None, advance: Any) -> Iterator[tuple[Any, Any]]:
    from mlir_core.training import cluster, runs

    batches = list(runs.in_batches(jobs, torch.device(device) if scheduler and device else runs.pick_device(device)))
    if scheduler and batches:
        return cluster.train(batches, scheduler, device, advance)
    return ((batch, runs.train(batch, device, advance)) for batch in batches)


def _analyse(jobs: list[tuple[Domains, Spec]], analysis: Analysis | None, device: Any) -> None:
    if analysis:
        for (_, spec), entry in zip(jobs, import_module(analysis.module).compute(jobs, device, **analysis.options)):
            store.write(*analysis.address(spec), entry)
