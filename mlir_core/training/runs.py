"""From specs to cache entries: split the data, train on the sources, and evaluate every domain at each checkpoint."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
import torch

from mlir_core import methods, store
from mlir_core.data.domains import Domains
from mlir_core.errors import InputError
from mlir_core.methods.base import Method
from mlir_core.results import Spec
from mlir_core.store import Entry
from mlir_core.training import halves
from mlir_core.training.batches import Sources
from mlir_core.training.engine import Trainer
from mlir_core.training.evaluation import Exam, summarise

Job = tuple[Domains, Spec]
Entries = dict[tuple[str, str], Entry]  # by kind and key
SAVE_EVERY = 120.0  # seconds between the saves that a lone, slow run can resume from
FLOATS_A_BATCH = 200_000_000  # of inputs and activations


def pick_device(name: str | None) -> torch.device:
    if name not in (None, "cpu", "cuda"):
        raise InputError(f"The device must be cpu or cuda, not '{name}'.")
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("No CUDA device is available to torch. Leave out --device, or use --device cpu.")
    return torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))


def checkpoints(settings: dict[str, Any]) -> list[int]:
    """The steps at which a run is measured. Most of the learning is early, so the first interval is divided further."""
    count = settings["checkpoints"]
    places = [0, 0.5] * (count >= 8) + [0.25] * (count >= 16) + list(range(1, count + 1))
    return sorted({round(settings["steps"] * place / count) for place in places})


@dataclass(eq=False)
class Prepared:
    """One seed's split of one source set: what the trainer gets, and apart from it, what the run is examined on."""

    sources: Sources
    exam: Exam
    state: dict[str, np.ndarray]  # the preprocessing

    @property
    def entry(self) -> Entry:
        return Entry({"schema": self.exam.data.schema}, self.state)


ready: dict[str, Prepared] = {}  # by split key: what a dashboard's worker has prepared while it was idle


def prepare(data: Domains, spec: Spec) -> Prepared:
    module = import_module(data.card.embedding)
    splits = [data.split(domain, spec.seed) for domain in range(len(data.card.domain_names))]
    rows = np.concatenate([splits[domain][0] for domain in spec.sources])
    classes, labels = np.unique(data.labels[rows], return_inverse=True)
    if len(classes) < 2:
        names = ", ".join(data.card.domain_names[domain] for domain in spec.sources)
        raise InputError(f"{data.card.name}: the sources ({names}) hold only one class, so there is nothing to learn.")
    stored = store.read("preprocessing", spec.split_key)
    state = stored.arrays if stored else module.fit(data, rows)
    sources = Sources(
        module.inputs(data, rows, state, spec.settings), labels, np.searchsorted(spec.sources, data.domains[rows])
    )
    exam = Exam(data, splits, spec.sources, classes, lambda chosen: module.inputs(data, chosen, state, spec.settings))
    return Prepared(sources, exam, state)


def in_batches(jobs: list[Job], device: torch.device) -> Iterator[list[Job]]:
    """Group the jobs, and split each group so that memory stays bounded."""
    groups: dict[tuple[str, ...], list[Job]] = {}
    for data, spec in sorted(jobs, key=lambda job: job[1].split_key):
        groups.setdefault((spec.structure, data.card.embedding, data.card.backbone), []).append((data, spec))
    for group in groups.values():
        card, spec = group[0][0].card, group[0][1]
        count, settings = len(spec.sources), spec.settings
        rows = min(count * settings["batch"], max(512, 4 * settings["batch"]))
        each = 6 * rows * (settings["hidden"] + count * (count - 1) // 2 * len(card.class_names) + rows)
        most = import_module(card.embedding).LIMITS[device.type][0]
        most = len(group) / -(-len(group) // most)  # batches of even size
        budget = FLOATS_A_BATCH * (5 if device.type == "cuda" else 1)
        batch: list[Job] = []
        floats = 0
        for job in group:
            if batch and (len(batch) >= most or floats > budget):
                yield batch
                batch, floats = [], 0
            new_split = not batch or batch[-1][1].split_key != job[1].split_key
            floats += each + new_split * 3 * len(job[0].labels) * min(card.columns, 128)
            batch.append(job)
        yield batch


def train(
    jobs: list[Job],
    device: str | None = None,
    on_step: Callable[[float], None] = lambda runs: None,
    method: type[Method] | None = None,
) -> Entries:
    """Train one of `in_batches`' batches. `on_step` is told of the work done, in runs."""
    prepared: dict[str, Prepared] = {}
    by_shape: dict[Any, list[Job]] = {}
    for data, spec in jobs:
        if spec.split_key not in prepared:
            prepared[spec.split_key] = ready.get(spec.split_key) or prepare(data, spec)
        sources = prepared[spec.split_key].sources
        by_shape.setdefault((sources.labels.max(), getattr(sources.rows, "shape", ())[1:]), []).append((data, spec))
    entries: Entries = {("preprocessing", key): part.entry for key, part in prepared.items()}
    chosen, cls = pick_device(device), method or methods.get(jobs[0][1].method)

    def work(some: list[Job], report: halves.Report) -> Entries:
        return _train(some, [prepared[spec.split_key] for _, spec in some], chosen, report, cls)

    try:
        for alike in by_shape.values():
            entries |= halves.train(work, alike, chosen, on_step)
    except (MemoryError, RuntimeError) as error:
        if not isinstance(error, MemoryError | torch.OutOfMemoryError) and "can't allocate memory" not in str(error):
            raise
        knobs = [name for name in ("batch", "image_size", "hidden") if name in jobs[0][1].settings][:2]
        advice = " or ".join(f"{name} (now {jobs[0][1].settings[name]})" for name in knobs)
        raise InputError(f"Out of memory. Lower {advice}, for example with --set batch=16.") from error
    return entries


def _train(
    jobs: list[Job], parts: list[Prepared], device: torch.device, on_step: Callable[[float], None], method: type[Method]
) -> Entries:
    specs, module = [spec for _, spec in jobs], import_module(jobs[0][0].card.embedding)
    settings, embedding = specs[0].settings, module.Embedding(parts[0].sources.rows, specs[0].settings)
    sources, seeds = [part.sources for part in parts], [spec.seed for spec in specs]
    trainer = Trainer(method, embedding, sources, [spec.settings for spec in specs], seeds, device)
    logs: list[dict[str, np.ndarray]] = [{} for _ in specs]  # "checkpoint/what" → array
    if len(specs) == 1 and (saved := store.read("unfinished", specs[0].key)):
        trainer.restore({name: torch.tensor(saved[name]) for name in trainer.state()})
        logs[0] = {name.removeprefix("log/"): value for name, value in saved.arrays.items() if name.startswith("log/")}
        on_step(trainer.step / settings["steps"])

    steps, last_saved = checkpoints(settings), time.monotonic()
    most_runs, most_rows = module.LIMITS[device.type]
    for k, until in enumerate(steps):
        for _ in trainer.advance(until):
            on_step(len(specs) / settings["steps"])
            if len(specs) == 1 and time.monotonic() - last_saved > SAVE_EVERY:
                state = {name: value.detach().cpu().numpy() for name, value in trainer.state().items()}
                store.write(
                    "unfinished", specs[0].key, Entry(arrays=state | {f"log/{n}": v for n, v in logs[0].items()})
                )
                last_saved = time.monotonic()
        if f"{k}/accuracy" in logs[0]:
            continue
        for part in dict.fromkeys(parts):
            runs = [run for run, other in enumerate(parts) if other is part]
            weights = {name: value[runs] for name, value in trainer.weights().items()}
            chunk = most_rows * min(4, max(1, most_runs // 4 // len(runs)))  # very few runs leave room for more rows
            marks = part.exam.sit(trainer.model, weights, chunk, last=until == steps[-1])
            for place, run in enumerate(runs):
                logs[run] |= {f"{k}/{name}": value[place] for name, value in marks.items()}

    entries: Entries = {}
    for spec, part, log, diverged in zip(specs, parts, logs, trainer.diverged()):
        entries |= {(kind, spec.key): entry for kind, entry in summarise(part.exam, log, steps, diverged).items()}
    return entries
