"""Roughly how many seconds runs and their analyses take on one CPU core. tools/time_dashboard.py checks it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable

from mlir_core import methods, store
from mlir_core.analysis import projection
from mlir_core.data import preprocessing
from mlir_core.data.domains import Card
from mlir_core.experiments.analyses import Analysis
from mlir_core.methods.many_adversaries import MANY
from mlir_core.results import Spec
from mlir_core.training import head
from mlir_core.training.batches import rows_a_step
from mlir_core.training.evaluation import KEPT, TRAINING_SAMPLE
from mlir_core.training.runs import checkpoints

TWO_CORES = 1.4  # how much quicker one process is with a second core
MOST_IN_A_BATCH, _ = head.LIMITS["cpu"]
A_STEP = 3e-3  # a pass through the embedding, however few runs share it


def each(card: Card, specs: Iterable[Spec], budget: float = math.inf) -> dict[str, float]:
    """Each run's training, by key, with its share of what is paid once a split or once a batch of `budget` seconds."""
    runs = {spec.key: spec for spec in specs}
    alike = Counter(spec.structure for spec in runs.values())
    on_split = Counter(spec.split_key for spec in runs.values())
    unfitted = {key for key in on_split if not store.holds("preprocessing", key)}
    sizes = [sum(counts) for counts in card.counts]
    seconds = {}
    for key, spec in runs.items():
        if methods.is_reference(spec.method):
            seconds[key] = _of_reference(card, sizes, spec) + _scaling(card, sizes)
            continue
        own = _arithmetic(card, sizes, spec)
        stepping = A_STEP * spec.settings["steps"] * _passes(spec)
        affordable = max(1, (budget - stepping) / (own + of_probe(card, spec)))
        batch = min(MOST_IN_A_BATCH, alike[spec.structure], affordable)
        shared = stepping + min(batch, len(on_split)) * _scaling(card, sizes)
        fitting = _fitting(card, sizes, spec) / on_split[spec.split_key] if spec.split_key in unfitted else 0
        seconds[key] = own + shared / batch + fitting
    return seconds


def _passes(spec: Spec) -> float:
    """A step's work, where ERM's is 1."""
    s = spec.settings
    inner_loop = 0.5 * (0.4 + s["m"]) * s.get("order", 1) ** 1.5 if "m" in s else 0
    own = {"erm": 0, "mldg": len(spec.sources)}.get(spec.method, 0.6) + s.get("discriminator_steps", 0)
    return 1 + own + inner_loop


def _of_reference(card: Card, sizes: list[int], spec: Spec) -> float:
    rows = sum(sizes[k] for k in spec.sources)
    columns = min(card.columns, preprocessing.COMPONENTS)
    outputs = 1 if len(card.class_names) == 2 else len(card.class_names)
    if "rounds" in spec.settings:  # a tree for each round and output
        return spec.settings["rounds"] * outputs * (1e-3 + columns * (4e-5 + 2e-9 * rows))
    return 0.02 + 5e-8 * rows * columns * outputs * bool(spec.settings)


def _arithmetic(card: Card, sizes: list[int], spec: Spec) -> float:
    s = spec.settings
    columns = min(card.columns, preprocessing.COMPONENTS)
    a_row = card.row_seconds or 4e-7 + s["hidden"] * (4e-9 + 1e-10 * (columns + s["width"]))
    a_row *= (s.get("image_size", 224) / 224) ** 2
    trained = s["steps"] * min(len(spec.sources) * s["batch"], rows_a_step(s["batch"]))
    examined = sum(min(size, rows + TRAINING_SAMPLE) for size, rows in zip(sizes, _unseen(card, spec)))
    network = a_row * (trained * _passes(spec) + 0.35 * len(checkpoints(spec.settings)) * examined)
    return network + _of_adversaries(card, spec, trained) + _of_kernels(spec, trained)


def _of_kernels(spec: Spec, rows: float) -> float:
    """MMD compares every two rows of a step."""
    return 4.5e-8 * rows**2 / spec.settings["steps"] if spec.method == "mmd" else 0


def _of_adversaries(card: Card, spec: Spec, rows: float) -> float:
    """With many sources this is nearly all of the work: each pair has weights to move, and rows to read."""
    s = spec.settings
    sources = len(spec.sources)
    if "adversary_steps" not in s or sources < MANY:
        return 0
    classes = len(card.class_names)
    moved = s["steps"] * s["adversary_steps"] * math.comb(sources, 2) * classes * s["width"]
    return 2e-8 * moved + 1e-8 * rows * (sources - 1) * (classes + s["width"])


def _unseen(card: Card, spec: Spec) -> list[float]:
    """Each domain's rows that are not trained on."""
    return [sum(counts) / (5 if k in spec.sources else 1) for k, counts in enumerate(card.counts)]


def _scaling(card: Card, sizes: list[int]) -> float:
    return sum(sizes) * (1e-6 + 5e-9 * card.columns)


def _fitting(card: Card, sizes: list[int], spec: Spec) -> float:
    return 7e-8 * card.columns * min(preprocessing.SAMPLE, 0.8 * sum(sizes[k] for k in spec.sources))


def of_probe(card: Card, spec: Spec) -> float:
    """The probe's work grows with the square of the number of domains."""
    if methods.is_reference(spec.method):
        return 0.001
    contests = len(card.domain_names) ** 2 * len(checkpoints(spec.settings))
    rows = KEPT if card.shape else min(KEPT, max(map(sum, card.counts)))
    classes = len(card.class_names)
    return 0.02 + (5e-8 if classes == 2 else 12e-8) * contests * rows * (classes + spec.settings["width"])


def of_analysis(card: Card, spec: Spec, analysis: Analysis | None) -> float:
    if analysis is None:
        return 0
    if analysis.kind == "probe":
        return of_probe(card, spec)
    if analysis.kind != "projection":
        return 0.4
    points = min(projection.MOST, sum(min(projection.SHOWN, rows) for rows in _unseen(card, spec)))
    options = analysis.options
    tsne = 4.5e-3 * (0.75 + options["perplexity"] / 120) if options["kind"] == "tsne" else 0
    return 0.03 + points * (tsne + 6e-7 * card.columns * options["inputs"])


def probe_seconds(card: Card, run: Spec) -> float:
    """For one process with two cores."""
    return of_probe(card, run) / TWO_CORES


def seconds(card: Card, specs: Iterable[Spec], probed: bool = True) -> float:
    """For one process with two cores."""
    runs = list(specs)
    return sum(each(card, runs).values()) / TWO_CORES + probed * sum(probe_seconds(card, run) for run in runs)
