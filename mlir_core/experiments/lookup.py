"""Finding runs and their analyses in the cache. Nothing here computes.

Viewing a result never changes it: a stored entry is never replaced. The gallery holds no weights, and a user
may prune theirs. An analysis that needs them is then made of the run's *repeat*, which has a key of its own.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from mlir_core import methods, store
from mlir_core.data.domains import Card
from mlir_core.experiments.analyses import PROBE, Analysis
from mlir_core.results import ANY_LINEAR, BOUNDED, IMBALANCE_METRICS, Run, Spec
from mlir_core.store import Entry


def find(spec: Spec, analysis: Analysis | None = None) -> Entry | None:
    """A run's record, or else an analysis of it with the arrays of all its parts."""
    if analysis is None:
        return _of_run(spec, None)
    whole = Entry()
    for part in analysis.parts:
        if (entry := find_part(spec, part)) is None:
            return None
        whole.meta |= entry.meta
        whole.arrays |= entry.arrays
    return whole


def find_part(spec: Spec, part: Analysis) -> Entry | None:
    return _of_run(spec, part) or _of_repeat(spec, part)


def _of_run(spec: Spec, analysis: Analysis | None) -> Entry | None:
    """A record and its analyses come from the user's cache if the run is there, and otherwise from the gallery."""
    read = store.read if store.holds("runs", spec.key) else store.read_gallery
    return read(*(analysis.address(spec) if analysis else ("runs", spec.key)))


def _of_repeat(spec: Spec, analysis: Analysis) -> Entry | None:
    address = analysis.address(spec.repeat)
    precomputed = None if store.holds("runs", spec.key) else store.read_gallery(*address)
    return precomputed or store.read(*address)


def is_of_repeat(spec: Spec, part: Analysis) -> bool:
    return bool(_of_repeat(spec, part) and not _of_run(spec, part))


def repeat_note(specs: Iterable[Spec], *analyses: Analysis) -> str:
    """What a user must be told if any of these analyses is of a repeat."""
    parts = [part for analysis in analyses for part in analysis.parts]
    count = sum(any(is_of_repeat(spec, part) for part in parts) for spec in specs)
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
    if (measured := find(spec, probe) if probe else Entry()) is None:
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
        measured.arrays.get(ANY_LINEAR.quantity),
        methods.get(spec.method).meta_test_start(spec.settings),
        precomputed=not store.holds("runs", spec.key),
        probed_repeat=bool(probe and repeat_note([spec], probe)),
        shape={name: value for name, value in card.shape.items() if name != "seed"},
        imbalance_metrics=_imbalance_metrics(card, target, spec, record) if card.imbalanced else {},
        bounded_discrepancy=measured.arrays.get(BOUNDED.quantity),
    )


def _imbalance_metrics(card: Card, target: int, spec: Spec, record: Entry) -> dict[str, float]:
    """The target's balanced accuracy, and the score there of always giving the sources' commonest class."""
    counts = np.array(card.counts)
    commonest = counts[spec.sources].sum(0).argmax()
    majority = counts[target, commonest] / counts[target].sum() if counts[target].any() else np.nan
    known = "balanced" in record.arrays and record.meta["status"] != "diverged"
    return dict(zip(IMBALANCE_METRICS, [float(record["balanced"][target]) if known else np.nan, float(majority)]))


def with_weights(spec: Spec) -> Spec:
    """The run to take weights from: this one, or its repeat if this one is finished and its weights are not stored."""
    return spec if is_whole(spec) or find(spec) is None else spec.repeat


def listed(card: Card) -> list[Spec]:
    """The finished runs that fine-tuned on this data. They are too slow to train on demand, so pages look them up."""
    kind = f"runs/listed/{card.fingerprint}"
    entries = [store.read_gallery("listed", card.fingerprint), *(store.read(kind, key) for key in store.keys(kind))]
    specs = [Spec(**fields) for entry in entries if entry for fields in entry.meta["specs"]]
    return list({spec.key: spec for spec in specs if spec.method in methods.available() and find(spec)}.values())


def has_weights(spec: Spec) -> bool:
    """Whether its files are there. `is_whole` also reads them, which is too slow for a page."""
    return all(store.holds(kind, spec.key) for kind in ("runs", "embeddings", "weights"))


def is_whole(spec: Spec) -> bool:
    """Whether the run is whole in the user's own cache. The gallery holds no weights."""
    parts = [("runs", spec.key), ("embeddings", spec.key), ("weights", spec.key), ("preprocessing", spec.split_key)]
    return all(store.read(*part) for part in parts)
