"""From specs to cache entries: split the data, train on the sources, and evaluate every domain at each checkpoint."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from mlir_core import devices, methods, store
from mlir_core.errors import InputError
from mlir_core.lazy import torch
from mlir_core.methods.base import Method
from mlir_core.methods.references import Reference
from mlir_core.results import Spec
from mlir_core.store import Entry
from mlir_core.training import fitting, networks, splits
from mlir_core.training.engine import Trainer, check_runs_are_independent
from mlir_core.training.evaluation import summarise
from mlir_core.training.grouping import Job, limits

Entries = dict[tuple[str, str], Entry]  # by kind and key
Log = dict[str, np.ndarray]  # one run's figures, by "checkpoint/what"
SAVE_EVERY = 120.0  # seconds between the saves that a lone, slow run can resume from


def checkpoints(settings: dict[str, Any]) -> list[int]:
    """The steps at which a run is measured. Most of the learning is early, so the first interval is divided further."""
    count = settings["checkpoints"]
    places: list[float] = list(range(1, count + 1))
    if count >= 8:
        places += [0, 0.5]
    if count >= 16:
        places += [0.25]
    return sorted({round(settings["steps"] * place / count) for place in places})


def new_trainer(
    specs: list[Spec], parts: list[splits.Split], method: type[Method] | None = None, **where: Any
) -> Trainer:
    """A trainer for these runs, each on its split. `where` is its device and dtype."""
    card = parts[0].evaluation.data.card
    method = method or methods.get(specs[0].method)
    embedding = networks.of(card, specs[0].settings).Embedding(parts[0].sources.rows, specs[0].settings)
    sources = [part.sources for part in parts]
    settings = [spec.settings for spec in specs]
    seeds = [spec.seed for spec in specs]
    if not card.streams_images:  # fine-tuning trains one run at a time
        check_runs_are_independent(method, embedding, sources[0], settings[0])
    return Trainer(method, embedding, sources, settings, seeds, **where)


def train(
    jobs: list[Job],
    device: str | None = None,
    on_step: Callable[[float], None] = lambda runs: None,
    method: type[Method] | None = None,
) -> Entries:
    """Train one of `in_batches`' batches. `on_step` is told of the work done, in runs."""
    prepared: dict[str, splits.Split] = {}
    by_shape = defaultdict(list)
    for data, spec in jobs:
        if spec.split_key not in prepared:
            prepared[spec.split_key] = splits.ahead.get(spec.split_key) or splits.prepare(data, spec)
        sources = prepared[spec.split_key].sources
        by_shape[sources.labels.max(), getattr(sources.rows, "shape", ())[1:]].append(spec)

    def together(specs: list[Spec]) -> list[dict[str, Entry]]:
        parts = [prepared[spec.split_key] for spec in specs]
        if issubclass(chosen := method or methods.get(specs[0].method), Reference):
            return [_fit(chosen, spec, part, on_step) for spec, part in zip(specs, parts)]
        return _train(new_trainer(specs, parts, method, device=devices.pick(device)), specs, parts, on_step)

    entries: Entries = {("preprocessing", key): part.entry for key, part in prepared.items()}
    try:
        for specs in by_shape.values():
            for spec, by_kind in zip(specs, devices.as_memory_allows(together, specs)):
                entries |= {(kind, spec.key): entry for kind, entry in by_kind.items()}
    except (MemoryError, RuntimeError) as error:
        if not devices.out_of_memory(error):
            raise
        settings = jobs[0][1].settings
        advice = [f"{name} (now {settings[name]})" for name in ("batch", "image_size", "hidden") if name in settings]
        raise InputError(f"Out of memory. Lower {' or '.join(advice[:2])}, for example with --set batch=16.") from error
    return entries


def _fit(
    reference: type[Reference], spec: Spec, part: splits.Split, on_step: Callable[[float], None]
) -> dict[str, Entry]:
    entries = fitting.run(reference, spec, part)
    on_step(1)
    return entries


def _train(
    trainer: Trainer, specs: list[Spec], parts: list[splits.Split], on_step: Callable[[float], None]
) -> list[dict[str, Entry]]:
    steps = checkpoints(specs[0].settings)
    alone = len(specs) == 1
    logs = [_resume(trainer, specs[0])] if alone else [{} for _ in specs]
    if trainer.step:
        on_step(trainer.step / steps[-1])
    saved_at = time.monotonic()
    for k, until in enumerate(steps):
        for _ in trainer.advance(until):
            on_step(len(specs) / steps[-1])
            if alone and time.monotonic() - saved_at > SAVE_EVERY:
                _save(trainer, specs[0], logs[0])
                saved_at = time.monotonic()
        if f"{k}/accuracy" not in logs[0]:  # a resumed run has its early checkpoints
            _measure(trainer, specs[0], parts, logs, k, last=until == steps[-1])
    return [summarise(part.evaluation, log, steps, bad) for part, log, bad in zip(parts, logs, trainer.diverged())]


def _measure(
    trainer: Trainer, spec: Spec, parts: list[splits.Split], logs: list[Log], checkpoint: int, last: bool
) -> None:
    """Add a checkpoint to each run's log. The runs on one split are measured together."""
    for part in dict.fromkeys(parts):
        runs = [run for run, other in enumerate(parts) if other is part]
        weights = {name: value[runs] for name, value in trainer.weights().items()}
        most_runs, most_rows = limits(part.evaluation.data.card, spec, trainer.device)
        room = most_runs // len(runs)  # few runs leave room for more rows
        chunk = most_rows * min(4, max(1, room // 2))
        figures = part.evaluation.measure(trainer.model, weights, chunk, last)
        for place, run in enumerate(runs):
            logs[run] |= {f"{checkpoint}/{name}": value[place] for name, value in figures.items()}


def _save(trainer: Trainer, spec: Spec, log: Log) -> None:
    state = {name: value.detach().cpu().numpy() for name, value in trainer.state().items()}
    store.write("unfinished", spec.key, Entry(arrays=state | {f"log/{name}": value for name, value in log.items()}))


def _resume(trainer: Trainer, spec: Spec) -> Log:
    if (saved := store.read("unfinished", spec.key)) is None:
        return {}
    trainer.restore({name: torch.tensor(saved[name]) for name in trainer.state()})
    return saved.under("log/")
