"""Training and analysing what the cache lacks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from functools import partial
from pkgutil import resolve_name

from mlir_core import devices, progress, store
from mlir_core.experiments import lookup
from mlir_core.experiments.analyses import Analysis
from mlir_core.lazy import torch
from mlir_core.results import Spec
from mlir_core.training import cluster, grouping, runs
from mlir_core.training.grouping import Job


def ensure(
    jobs: Iterable[Job],
    analysis: Analysis | None = None,
    device: str | None = None,
    scheduler: str | None = None,
    weights: bool = False,
) -> None:
    """Train and analyse what is missing, storing each batch as it finishes. `weights` insists on those too."""
    unique = {spec.key: (data, spec) for data, spec in jobs}.values()
    wanted = [(data, spec) for data, spec in unique if _lacks(spec, analysis, weights)]
    if not wanted:
        return
    here = devices.pick(None if scheduler else device)
    asked_for = {key: spec for _, spec in wanted for key in (spec.key, spec.repeat.key)}
    trained: list[Job] = []
    untrained: list[Job] = []
    for data, spec in wanted:
        spec = lookup.with_weights(spec)
        (trained if lookup.is_whole(spec) else untrained).append((data, spec))

    def analyse(batch: list[Job]) -> None:
        for part in analysis.parts if analysis else []:
            _analyse([job for job in batch if not lookup.find_part(asked_for[job[1].key], part)], part, here)

    with progress.bar("Training", len(wanted), "run") as advance:
        for batch in grouping.in_batches(trained, here):
            analyse(batch)
            advance(len(batch))
        for batch, entries in _train(untrained, device, scheduler, advance):
            _store(batch, entries)
            for data, spec in batch:
                if data.card.streams_images and spec == asked_for[spec.key]:
                    store.write(f"runs/listed/{spec.data}", spec.key, store.Entry({"specs": [asdict(spec)]}))
            analyse(batch)


def _lacks(spec: Spec, analysis: Analysis | None, weights: bool) -> bool:
    return bool(lookup.missing([spec], analysis)) or (weights and not lookup.is_whole(lookup.with_weights(spec)))


def _train(
    jobs: list[Job], device: str | None, scheduler: str | None, advance: Callable[[float], None]
) -> Iterator[tuple[list[Job], runs.Entries]]:
    where = torch.device(device) if scheduler and device else devices.pick(device)
    if scheduler and jobs:
        by_data = [[job for job in jobs if job[1].data == key] for key in dict.fromkeys(spec.data for _, spec in jobs)]
        batches = [batch for of_data in by_data for batch in grouping.in_batches(of_data, where)]
        return cluster.train(batches, scheduler, device, advance)
    return ((batch, runs.train(batch, device, advance)) for batch in grouping.in_batches(jobs, where))


def _store(batch: list[Job], entries: runs.Entries) -> None:
    """Write a trained batch, but for the runs that another process has finished in the meantime."""
    finished = {spec.key for _, spec in batch if lookup.is_whole(spec)}
    for (kind, key), entry in entries.items():
        if kind == "runs":
            store.remove("unfinished", key)
        in_use = kind == "preprocessing" and store.read(kind, key)  # runs share it, and may be reading it
        if key not in finished and not in_use:
            store.write(kind, key, entry)


def _analyse(jobs: list[Job], analysis: Analysis, device: torch.device) -> None:
    compute = partial(resolve_name(analysis.function), device=device, **analysis.options)
    for (_, spec), entry in zip(jobs, devices.as_memory_allows(compute, jobs)):
        store.write(*analysis.address(spec), entry)
