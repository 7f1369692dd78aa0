"""Time the baseline, the engine, and the whole pipeline, each in a fresh process with an empty cache."""

from __future__ import annotations

import math
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import torch

from mlir_core import devices, plain_pytorch
from mlir_core.data.assembly import assemble
from mlir_core.data.domains import Domains
from mlir_core.errors import InputError
from mlir_core.experiments import analyses, computing, planning
from mlir_core.readers import loading
from mlir_core.results import Spec
from mlir_core.training import batches, grouping, runs, splits

BASELINE_RUNS = 5
FACTORS = [0, 0.01, 0.1, 1, 10]
STAGES = {
    "baseline": "Baseline: nn.Module loop, training",
    "engine": "Engine: training",
    "curves": "Engine: with preprocessing, accuracy curves, cache",
    "probe": "Engine: with the probe too",
}


def large(rows: int = 586_575, columns: int = 2048, classes: int = 345, domains: int = 6) -> Domains:
    """Noisy class centres, offset by domain, in DomainNet's shape."""
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=rows)
    d = rng.integers(domains, size=rows)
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


def _jobs(name: str, backbone: str | None, count: int) -> list[grouping.Job]:
    data = large() if name == "large" else loading.load(name, backbone)
    if len(data.card.domain_names) < 4 or not data.card.uses_head:
        raise InputError("The speed benchmark needs features from at least four domains.")
    plan = planning.sweep(data.card, method="bilevel", alpha=FACTORS, gamma=FACTORS, seeds=math.ceil(count / 100))
    return [(data, spec) for _, spec in plan[:count]]


def _work(stage: str, jobs: list[grouping.Job], device: torch.device) -> Callable[[], object]:
    """What a stage times. The first two leave out the preprocessing."""
    if stage in ("curves", "probe"):
        return lambda: computing.ensure(jobs, analyses.PROBE if stage == "probe" else None, device.type)
    one_a_split = {spec.split_key: (data, spec) for data, spec in jobs}
    parts = {key: splits.prepare(*job) for key, job in one_a_split.items()}

    def engine() -> None:
        for batch in grouping.in_batches(jobs, device):
            specs = [spec for _, spec in batch]
            runs.new_trainer(specs, [parts[spec.split_key] for spec in specs], device=device).train()

    if stage == "engine":
        return engine
    torch.optim.Adam([torch.zeros(1)])  # torch.optim's first use has imports of its own
    return lambda: [_plain_loop(parts[spec.split_key].sources, spec, device) for _, spec in jobs]


def _plain_loop(sources: batches.Sources, spec: Spec, device: torch.device) -> plain_pytorch.Networks:
    settings = spec.settings
    rows = torch.as_tensor(sources.rows, device=device)
    drawn = batches.draw(sources, spec.seed, settings["steps"], settings["batch"], balanced=True)
    indices, labels = (torch.tensor(drawn[name], device=device) for name in ("index", "y"))
    count, classes = sources.counts.shape
    networks = plain_pytorch.Networks(rows.shape[1], classes, count, settings["hidden"], settings["width"]).to(device)
    chosen = {name: settings[name] for name in ("steps", "alpha", "gamma", "lr")}
    plain_pytorch.train(networks, ((rows[index], y) for index, y in zip(indices, labels)), **chosen)
    return networks


def _time(stage: str, name: str, backbone: str | None, count: int, device: torch.device) -> tuple[int, float, float]:
    jobs = _jobs(name, backbone, min(count, BASELINE_RUNS) if stage == "baseline" else count)
    work = _work(stage, jobs, device)
    with tempfile.TemporaryDirectory() as empty:
        os.environ |= {"MLIR_CACHE": empty, "MLIR_GALLERY": "0"}
        start = time.perf_counter()
        work()
        torch.ones(1, device=device).item()  # wait for the device
        return len(jobs), time.perf_counter() - start, _peak_gigabytes()


def report(name: str, backbone: str | None, count: int, device: str | None) -> None:
    chosen = devices.pick(device)
    print(f"Bilevel, 400 steps, on {name}; {devices.describe(chosen)}; torch {torch.__version__}")
    print(f"{'':52}{'runs':>6}{'seconds':>9}{'s a run':>9}{'× baseline':>12}{'peak GB':>9}")
    each = {}
    for stage, title in STAGES.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            done, seconds, peak = pool.submit(_time, stage, name, backbone, count, chosen).result()
        each[stage] = seconds / done
        ratio = each["baseline"] / each[stage]
        print(f"{title:52}{done:6}{seconds:9.1f}{each[stage]:9.3f}{ratio:12.1f}{peak:9.2f}", flush=True)
