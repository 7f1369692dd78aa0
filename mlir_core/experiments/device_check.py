"""Does a device compute what the CPU does? A few steps of every method, with and without CUDA graphs, and the probe."""

from __future__ import annotations

import platform
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from mlir_core import devices, extensions, methods
from mlir_core.analysis import probe
from mlir_core.data.domains import Domains
from mlir_core.experiments import planning
from mlir_core.lazy import Tensor, torch
from mlir_core.readers import loading
from mlir_core.training import runs, splits

# Adversarial training amplifies rounding errors, so the steps are few. They reach both of bilevel's phases.
SHORT = {"steps": 8, "batch": 8, "warmup": 0, "checkpoints": 1}
# In float32, Adam would turn the rounding of a tiny gradient into a whole step.
FOR_FLOAT32 = {"optimizer": "plain", "inner_step": "plain", "adversary_lr": 1e-3}
TOLERANCE = {"float64": 1e-6, "float32": 0.05}  # of the distance that the weights move
PROBE_TOLERANCE = 0.05  # of a discrepancy


def report(name: str | None) -> bool:
    """Print a Markdown table, and return whether all is well."""
    device = torch.device(devices.requested(name))
    precision = "float32" if device.type == "mps" else "float64"  # MPS has no float64
    print(f"{device.type}: {devices.describe(device)}; {precision}; torch {torch.__version__}; {platform.platform()}\n")
    if problem := devices.problem(device.type):
        print(f"FAILED: torch sees this device but cannot compute on it: {problem}")
        return False
    print(f"| {'Data':7} | {'Method':19} | {'Eager steps':14} | {'CUDA graphs':14} |")
    print(f"|{'-' * 9}|{'-' * 21}|{'-' * 16}|{'-' * 16}|")
    failed = 0
    for data, method, eager, graphs in _rows(device, precision):
        print(f"| {data:7} | {method:19} | {eager:14} | {graphs:14} |", flush=True)
        failed += "FAILED" in eager + graphs
    print("\nA figure is the difference from the CPU: for a method, as a share of how far its weights moved.")
    if device.type == "cpu":
        print("No GPU was checked: this compares the CPU with itself.")
    print(f"{failed} failed." if failed else "All agree with the CPU.")
    return not failed


def _rows(device: torch.device, precision: str) -> Iterator[tuple[str, str, str, str]]:
    plane = loading.load("moons")
    with tempfile.TemporaryDirectory() as scratch:
        samples = [resolve_name(extension.sample)(Path(scratch)) for extension in extensions.BY_KIND.values()]
        for data in [plane, *samples]:
            for method in methods.networks(data.card):
                if data is plane or method == "bilevel" or methods.get(method).needs:
                    difference = partial(_difference, data, method, device, precision)
                    eager = _verdict(partial(difference, graphs=False), TOLERANCE[precision])
                    recorded = device.type == "cuda" and not data.card.streams_images
                    graphs = (
                        _verdict(partial(difference, graphs=True), TOLERANCE[precision]) if recorded else "not used"
                    )
                    yield data.card.name, method, eager, graphs
    yield plane.card.name, "the probe", _verdict(partial(_probe_difference, plane, device), PROBE_TOLERANCE), "not used"


def _verdict(measure: Callable[[], float], tolerance: float) -> str:
    try:
        difference = measure()
    except Exception as error:  # the other rows may still tell something
        return f"FAILED, {type(error).__name__}: {' '.join(str(error).split())[:200]}"
    return f"{'ok' if difference <= tolerance else 'FAILED'}, {difference:.0e}"


def _difference(data: Domains, method: str, device: torch.device, precision: str, graphs: bool) -> float:
    settings: dict[str, Any] = SHORT | (FOR_FLOAT32 if precision == "float32" else {})
    specs = [planning.spec(data.card, method, [0], seed, settings) for seed in (0, 1)]
    specs = specs[:1] if data.card.streams_images else specs
    parts = [splits.prepare(data, spec) for spec in specs]

    def movement(where: torch.device, graphs: bool) -> Tensor:
        trainer = runs.new_trainer(specs, parts, device=where, dtype=getattr(torch, precision))
        trainer.use_graphs = graphs
        start = torch.cat([value.flatten() for value in trainer.weights().values()])
        end = torch.cat([value.flatten() for value in trainer.train().values()])
        if graphs and not trainer.use_graphs:
            raise RuntimeError("a step could not be recorded")
        return (end - start).cpu()

    expected = movement(torch.device("cpu"), graphs=False)
    return float((movement(device, graphs) - expected).norm() / expected.norm())


def _probe_difference(data: Domains, device: torch.device) -> float:
    spec = planning.spec(data.card, "erm", [0], 0, SHORT)
    run = runs.train([(data, spec)], device.type)["embeddings", spec.key]
    count = len(data.card.domain_names)
    measure = partial(probe.matrices, [run], count)
    return max(
        np.abs(measure(device=device, bounded=bounded) - measure(bounded=bounded)).mean() for bounded in (False, True)
    )
