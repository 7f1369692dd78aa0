"""Runs and their analyses in the cache: finding them, and computing those that are missing.

An *analysis* is a module with a VERSION and `compute(jobs, device, **options)`, such as `analysis.probe`.
It is keyed apart from training, so improving one retrains nothing.

Looking never changes a number: what is stored under a key is never replaced. The gallery holds no weights, and a user
may prune theirs. An analysis that needs them is then made of the run's *repeat*, which has a key of its own.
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

    @property
    def kind(self) -> str:
        return self.module.rpartition(".")[2]

    def address(self, spec: Spec) -> tuple[str, str]:
        """Its kind and key in the store."""
        return self.kind, store.digest(spec.key, import_module(self.module).VERSION, self.options)


PROBE = Analysis("mlir_core.analysis.probe")
UNWEIGHTED_PROBE = Analysis("mlir_core.analysis.probe", {"weighted": False})
GEOMETRY = Analysis("mlir_core.analysis.geometry")
FRAMES = Analysis("mlir_core.analysis.frames")
INPUT_PROBE = Analysis("mlir_core.analysis.inputs")


def projection(kind: str = "tsne", perplexity: int = 30, inputs: bool = False) -> Analysis:
    """A 2-D picture of a run's embedding, or of its inputs."""
    options = {"kind": kind, "perplexity": perplexity if kind == "tsne" else 0, "inputs": inputs}
    return Analysis("mlir_core.analysis.projection", options)


def one_step(step: int) -> Analysis:
    return Analysis("mlir_core.analysis.step", {"step": step})


def find(spec: Spec, analysis: Analysis | None = None) -> Entry | None:
    """A run's record, or an analysis of it or else of its repeat."""
    return _of_run(spec, analysis) or (_of_repeat(spec, analysis) if analysis else None)


def _of_run(spec: Spec, analysis: Analysis | None) -> Entry | None:
    """A record and its analyses come from the user's cache if the run is there, and otherwise from the gallery."""
    read = store.read if store.holds("runs", spec.key) else store.read_gallery
    return read(*(analysis.address(spec) if analysis else ("runs", spec.key)))


def _of_repeat(spec: Spec, analysis: Analysis) -> Entry | None:
    address = analysis.address(spec.repeat)
    precomputed = None if store.holds("runs", spec.key) else store.read_gallery(*address)
    return precomputed or store.read(*address)


def repeated(specs: Iterable[Spec], *analyses: Analysis) -> list[Spec]:
    """The runs for which `find` gives one of these analyses of their repeat."""
    return [spec for spec in specs if any(not _of_run(spec, one) and _of_repeat(spec, one) for one in analyses)]


def repeat_note(specs: Iterable[Spec], *analyses: Analysis) -> str:
    """What a user must be told if any of these analyses is of a repeat."""
    count = len(repeated(specs, *analyses))
    note = (
        f"The weights of {count:,} {'run were' if count == 1 else 'runs were'} not stored, so what needed them comes "
        "from a repeat: the same run trained again, which lands within seed noise of it. No earlier figure has changed."
    )
    return note if count else ""


def missing(specs: Iterable[Spec], analysis: Analysis | None = None) -> list[Spec]:
    return [spec for spec in specs if find(spec) is None or (analysis and find(spec, analysis) is None)]


def run(card: Card, target: int, spec: Spec, probe: Analysis | None = PROBE) -> Run | None:
    """The run, if it and the probe asked for are finished."""
    if (record := find(spec)) is None:
        return None
    original = probe and _of_run(spec, probe)
    measured = original or (probe and _of_repeat(spec, probe))
    if probe and measured is None:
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
        precomputed=not store.holds("runs", spec.key),
        probed_repeat=measured is not original,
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
    todo = [job for job in unique if missing([job[1]], analysis) or (weights and not _is_here(with_weights(job[1])))]
    if not todo:
        return
    from mlir_core.training import runs

    chosen = runs.pick_device(None if scheduler else device)
    asked_for = {key: spec for _, spec in todo for key in (spec.key, spec.repeat.key)}
    todo = [(data, with_weights(spec)) for data, spec in todo]
    untrained = {spec.key: (data, spec) for data, spec in todo if not _is_here(spec)}
    trained = runs.in_batches([job for job in todo if job[1].key not in untrained], chosen)

    def analyse(batch: list[tuple[Domains, Spec]]) -> None:
        lacking = [(data, spec) for data, spec in batch if analysis and find(asked_for[spec.key], analysis) is None]
        if analysis and lacking:
            entries = import_module(analysis.module).compute(lacking, chosen, **analysis.options)
            for (_, spec), entry in zip(lacking, entries):
                store.write(*analysis.address(spec), entry)

    with progress.bar("Training", len(todo), "run") as advance:
        for batch in trained:
            analyse(batch)
            advance(len(batch))
        for batch, entries in _train(list(untrained.values()), device, scheduler, advance):
            _store(batch, entries)
            for data, spec in batch:
                if data.card.kind == "images" and spec == asked_for[spec.key]:
                    store.write(f"runs/listed/{spec.data}", spec.key, Entry({"specs": [asdict(spec)]}))
            analyse(batch)


def _store(batch: list[tuple[Domains, Spec]], entries: dict[tuple[str, str], Entry]) -> None:
    """Write a trained batch, but for the runs that another process has finished in the meantime."""
    finished = {spec.key for _, spec in batch if _is_here(spec)}
    for (kind, key), entry in entries.items():
        if kind == "runs":
            store.remove("unfinished", key)
        in_use = kind == "preprocessing" and store.read(kind, key)  # runs share it, and may be reading it
        if key not in finished and not in_use:
            store.write(kind, key, entry)


def with_weights(spec: Spec) -> Spec:
    """The run whose weights stand for this one's: itself, or its repeat if it is finished and they are not stored."""
    return spec if _is_here(spec) or find(spec) is None else spec.repeat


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
