"""Time the baseline, the engine, and the whole pipeline, each in a fresh process with an empty cache."""

from __future__ import annotations

import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import torch

from mlir_core import loading, methods, planning, runcache
from mlir_core.data.domains import Domains, assemble
from mlir_core.errors import InputError
from mlir_core.speed import baseline
from mlir_core.training import halves, head, runs
from mlir_core.training.engine import Trainer

BASELINE_RUNS = 5
STAGES = {
    "baseline": "Baseline: nn.Module loop, training",
    "engine": "Engine: training",
    "curves": "Engine: with preprocessing, accuracy curves, cache",
    "probe": "Engine: with the probe too",
}


def large(rows: int = 586_575, columns: int = 2048, classes: int = 345, domains: int = 6) -> Domains:
    """Noisy class centres, offset by domain, in DomainNet's shape."""
    rng = np.random.default_rng(0)
    y, d = rng.integers(classes, size=rows), rng.integers(domains, size=rows)
    centres, offsets = (0.3 * rng.standard_normal((count, columns), np.float32) for count in (classes, domains))
    x = np.empty((rows, columns), np.float16)
    for part in np.array_split(np.arange(rows), 1 + rows // 8192):
        x[part] = centres[y[part]] + offsets[d[part]] + rng.standard_normal((len(part), columns), np.float32)
    return assemble("large", x, y, d)


def _peak_gigabytes() -> float:
    if sys.platform == "win32":
        return float("nan")
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)


def _time(stage: str, name: str, backbone: str, count: int, device: str | None) -> tuple[int, float, float]:
    data, chosen = large() if name == "large" else loading.load(name, backbone), runs.pick_device(device)
    if len(data.card.domain_names) < 4 or data.card.kind == "scans":
        raise InputError("The speed benchmark needs features from at least four domains.")
    factors = [0, 0.01, 0.1, 1, 10]
    plan = planning.sweep(data.card, method="bilevel", alpha=factors, gamma=factors, seeds=-(-count // 100))
    jobs = [(data, spec) for _, spec in plan[: min(count, BASELINE_RUNS) if stage == "baseline" else count]]
    bare = stage in ("baseline", "engine")
    distinct = {spec.split_key: spec for _, spec in jobs if bare}
    prepared = {key: runs.prepare(data, spec).sources for key, spec in distinct.items()}
    if stage == "baseline":  # torch.optim's first use has imports of its own
        baseline.train(prepared[jobs[0][1].split_key], jobs[0][1].settings | {"steps": 8}, 0, chosen)

    def train(some: list[runs.Job], report: halves.Report) -> runs.Entries:
        sources, settings = [prepared[spec.split_key] for _, spec in some], [spec.settings for _, spec in some]
        embedding = head.Embedding(torch.as_tensor(sources[0].rows), settings[0])
        Trainer(methods.get("bilevel"), embedding, sources, settings, [spec.seed for _, spec in some], chosen).train()
        return {}

    with tempfile.TemporaryDirectory() as empty:
        os.environ |= {"MLIR_CACHE": empty, "MLIR_GALLERY": "0"}
        start = time.perf_counter()
        if stage == "baseline":
            for _, spec in jobs:
                baseline.train(prepared[spec.split_key], spec.settings, spec.seed, chosen)
        elif stage == "engine":
            for batch in runs.in_batches(jobs, chosen):
                halves.train(train, batch, chosen, lambda done: None)
        else:
            runcache.ensure(jobs, runcache.PROBE if stage == "probe" else None, device)
        if chosen.type == "cuda":
            torch.cuda.synchronize()
        return len(jobs), time.perf_counter() - start, _peak_gigabytes()


def report(name: str, backbone: str, count: int, device: str | None) -> None:
    chosen = runs.pick_device(device)
    hardware = torch.cuda.get_device_name() if chosen.type == "cuda" else f"{torch.get_num_threads()} CPU threads"
    print(f"Bilevel, 400 steps, on {name}; {hardware}; torch {torch.__version__}")
    print(f"{'':52}{'runs':>6}{'seconds':>9}{'s a run':>9}{'× baseline':>12}{'peak GB':>9}")
    each = {}
    for stage, title in STAGES.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            done, seconds, peak = pool.submit(_time, stage, name, backbone, count, device).result()
        each[stage] = seconds / done
        print(
            f"{title:52}{done:6}{seconds:9.1f}{each[stage]:9.3f}{each['baseline'] / each[stage]:12.1f}{peak:9.2f}",
            flush=True,
        )
