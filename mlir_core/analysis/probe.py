"""Measuring Y-discrepancy: how differently can one linear classifier fare on two domains?

Each ordered pair of domains is a *contest*, on rows that were not trained on.

    1  On half of the rows, a fresh probe learns to be right on the first domain and wrong on the second.
    2  A copy goes on, with an objective that is nearer to the gap in 0-1 error.
    3  The other half scores the better of the two.
    4  The larger of a pair's two directions is kept.

That estimates the supremum from below. In the shapes, B is contests and n their rows.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from mlir_core import progress, store
from mlir_core.analysis.contests import in_batches
from mlir_core.data.domains import Domains, index_names
from mlir_core.errors import InputError
from mlir_core.lazy import Tensor, torch
from mlir_core.methods.adam import Adam
from mlir_core.methods.model import one_hot
from mlir_core.results import Spec
from mlir_core.store import Entry

Slope = Callable[[Tensor], Tensor]
Gradient = Callable[[Tensor, Slope], Tensor]

VERSION = 1
START = 0.3  # a probe starts at this multiple of the task classifier
SMOOTH = (100, 0.065)  # Adam's steps and rate, in step 1
SHARP = (20, 0.4)  # and in step 2


def matrices(runs: list[Entry], count: int, weighted: bool = True, device: str | torch.device = "cpu") -> np.ndarray:
    """[runs, checkpoints, count, count], for `embeddings` entries of one shape. NaN where no rows can be compared."""
    gaps = np.full((len(runs), len(runs[0]["z"]), count, count), np.nan, np.float32)
    for places, classifier, fitting, scoring in in_batches(runs, count, weighted, torch.device(device)):
        progress.pulse("Measuring")
        probes = fit(START * classifier, fitting.z, fitting.y, fitting.shares)  # steps 1 and 2
        gaps[places] = score(mistakes(probes, scoring.z, scoring.y), scoring.shares).cpu().numpy()  # step 3
    return np.maximum(gaps, gaps.mT).clip(0, 1)  # step 4


def fit(start: Tensor, z: Tensor, y: Tensor, shares: Tensor) -> Tensor:
    """Two probes [2, B, C, d + 1], from rows z [B, d + 1, n] with labels y [B, n].

    `shares` [B, n] is each row's weight: positive in the first domain, and negative in the second.
    """
    if shares.ndim == 3:  # [B, K, n]: K contests on the same rows
        return torch.stack([fit(start, z, y, own) for own in shares.unbind(1)], 2)
    classes = start.shape[1]
    gradient = _gradient_for_two_classes(z, y) if classes == 2 else _gradient(z, y, classes)
    first = shares.clamp(min=0)
    second = shares.clamp(max=0)
    # Step 1 maximises mean log p(y) on the first domain + mean log(1 − p(y)) on the second. It overfits little.
    smooth = _climb(start, gradient, lambda p: first + second * p / (1.000001 - p), *SMOOTH)
    # Step 2 maximises the difference of mean p(y). It does not give up where the domains overlap.
    sharp = _climb(smooth, gradient, lambda p: shares * p, *SHARP)
    return torch.stack([smooth, sharp])


def _climb(start: Tensor, gradient: Gradient, slope: Slope, steps: int, rate: float) -> Tensor:
    """Maximise an objective, given each row's `slope` in log p(y)."""
    probe = start.clone()
    adam = Adam({"probe": probe})
    for _ in range(steps):
        adam.descend({"probe": gradient(probe, slope)}, rate)
    return probe


def _gradient(z: Tensor, y: Tensor, classes: int) -> Gradient:
    """Of −log p(y) it is (p − onehot) zᵀ, and each row counts by its slope."""
    truth = one_hot(y, classes, like=z)  # [B, C, n]
    rows = z.mT.contiguous()  # [B, n, d + 1]

    def gradient(probe: Tensor, slope: Slope) -> Tensor:
        p = (probe @ rows.mT).softmax(1)  # [B, C, n]
        weight = slope(p.gather(1, y[:, None])[:, 0])  # [B, n]
        return p.sub_(truth).mul_(weight[:, None]) @ rows

    return gradient


def _gradient_for_two_classes(z: Tensor, y: Tensor) -> Gradient:
    """The same at a third of the cost: p(y) is a sigmoid, and the two classes' gradients are opposite."""
    signed = z * (2 * y[:, None] - 1)

    def gradient(probe: Tensor, slope: Slope) -> Tensor:
        p = (probe.diff(dim=1) @ signed)[:, 0].sigmoid_()  # [B, n]
        first = slope(p).mul_(1 - p)[:, None] @ signed.mT
        return torch.cat([first, -first], 1)

    return gradient


def mistakes(probes: Tensor, z: Tensor, y: Tensor) -> Tensor:
    return ((probes @ z).max(-2).indices != y).to(z.dtype)


def score(wrong: Tensor, shares: Tensor) -> Tensor:
    """The better probe's gap [B], from their mistakes [2, B, n] on rows that they were not fitted to.

    Odd rows choose the probe that even rows score, and the reverse, so that choosing adds no bias.
    """
    gaps = -(wrong * shares)
    even = gaps[..., 0::2].sum(2)  # [2, B]
    odd = gaps[..., 1::2].sum(2)
    return (even.gather(0, odd.argmax(0)[None]) + odd.gather(0, even.argmax(0)[None]))[0]


def compute(jobs: list[tuple[Domains, Spec]], device: torch.device, weighted: bool = True) -> list[Entry]:
    """Each run's discrepancy matrices. Unweighted, rows count equally, as in Definition 1, and label shift shows."""
    alike: dict[tuple[int, ...], dict[str, Entry]] = defaultdict(dict)
    for data, spec in jobs:
        run = store.require("embeddings", spec.key)
        alike[len(data.card.domain_names), *run["z"].shape, *run["classifier"].shape][spec.key] = run
    found: dict[str, np.ndarray] = {}
    for (count, *_), runs in alike.items():
        found |= zip(runs, matrices(list(runs.values()), count, weighted, device))
    return [Entry(arrays={"discrepancy": found[spec.key]}) for _, spec in jobs]


def discrepancy(z: np.ndarray, labels: np.ndarray, domains: np.ndarray, weighted: bool = True) -> np.ndarray:
    """The matrix of Y-discrepancies between domains of any rows z [n, d], in the sorted order of the domains.

    >>> labels = np.arange(400) % 2
    >>> domains = np.arange(400) // 200
    >>> float(discrepancy(labels ^ domains, labels, domains)[0, 1].round(2))  # the second has its classes swapped
    1.0
    """
    if not len(z) == len(labels) == len(domains):
        raise InputError(f"Lengths differ: {len(z)} rows, {len(labels)} labels, {len(domains)} domains.")
    order = np.random.default_rng(0).permutation(len(z))
    y, classes, _ = index_names(labels)
    d, names, _ = index_names(domains)
    z = np.asarray(z, np.float32).reshape(len(z), -1)[order]
    z = (z - z.mean(0)) / (z.std(0) + 1e-9)
    start = np.zeros((1, len(classes), z.shape[1] + 1), np.float32)
    run = Entry(arrays={"z": z.T[None], "labels": y[order], "domains": d[order], "classifier": start})
    return matrices([run], len(names), weighted)[0, 0]
