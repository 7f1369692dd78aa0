"""Measuring Y-discrepancy: how differently can one linear classifier fare on two domains?

A fresh probe learns, on half of the held-out rows, to be right on one domain and wrong on the other.
The difference of its two error rates on the other half estimates the supremum from below.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from mlir_core import store
from mlir_core.data.domains import Domains, index_names
from mlir_core.errors import InputError
from mlir_core.lazy import torch
from mlir_core.methods.adam import Adam
from mlir_core.methods.model import one_hot
from mlir_core.results import Spec
from mlir_core.store import Entry

if TYPE_CHECKING:
    from torch import Tensor

VERSION = 1
STEPS, RATE = 150, 0.05  # at the last checkpoint
WARM_STEPS, WARM_RATE = 30, 0.15  # at each earlier one, starting from the next one's probe


def fit(start: Tensor, z: Tensor, y: Tensor, shares: Tensor, steps: int = STEPS, rate: float = RATE) -> Tensor:
    """Fit B probes [B, C, d + 1] to rows z [B, d + 1, n] with labels y [B, n].

    They maximise Σ share × log p(y) where a row's share is positive, plus Σ |share| × log(1 − p(y)) where negative.
    """
    adam, truth, y, rows = Adam({"probe": start.clone()}), one_hot(y, start.shape[1], z), y[:, None], z.mT.contiguous()
    right, wrong = shares.clamp(min=0)[:, None], shares.clamp(max=0)[:, None]
    for _ in range(steps):
        p = (adam.params["probe"] @ z).softmax(1)
        p_true = p.gather(1, y)
        pull = torch.addcdiv(right, wrong * p_true, 1.000001 - p_true)  # d log(1 − p) = −p / (1 − p) × d log p
        adam.descend({"probe": p.sub_(truth).mul_(pull) @ rows}, rate)
    return adam.params["probe"]


def mistakes(probes: Tensor, z: Tensor, y: Tensor) -> Tensor:
    return ((probes @ z).max(1).indices != y).to(z.dtype)


def with_ones(z: Tensor) -> Tensor:
    return torch.cat([z, torch.ones_like(z[..., :1, :])], -2)


def halves(rows: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Deal rows into two halves with the same mix of classes."""
    rows = rows[np.argsort(labels[rows], kind="stable")]
    return rows[0::2], rows[1::2]


def contests(labels: np.ndarray, domains: np.ndarray, count: int, weighted: bool) -> tuple[np.ndarray, np.ndarray]:
    """For fitting and for scoring, and each ordered pair of domains: the rows and their signed shares [2, count², n].

    A domain meets itself as two halves of its rows. What the probe finds there is noise.
    """
    split = [halves(np.flatnonzero(domains == domain), labels) for domain in range(count)]
    longest = max(1, *(len(part[0]) for part in split))
    rows, shares = np.zeros((2, count, count, 2 * longest), int), np.zeros((2, count, count, 2 * longest), np.float32)
    for half, a, b in np.ndindex(2, count, count):
        sides = (split[a][half], split[b][half]) if a != b else halves(split[a][half], labels)
        sizes = [np.bincount(labels[side], minlength=labels.max() + 1) for side in sides]
        shared = (sizes[0] > 0) & (sizes[1] > 0)
        weights = [(shared / np.maximum(size, 1) if weighted else size * 0 + 1)[labels[side]] for side, size in zip(sides, sizes)]
        if weights[0].any() and weights[1].any():
            used = slice(len(sides[0]) + len(sides[1]))
            rows[half, a, b, used] = np.concatenate(sides)
            shares[half, a, b, used] = np.r_[weights[0] / weights[0].sum(), -weights[1] / weights[1].sum()]
    return rows.reshape(2, count**2, -1), shares.reshape(2, count**2, -1)


def matrices(runs: list[Entry], count: int, weighted: bool = True, device: str | torch.device = "cpu") -> np.ndarray:
    """[runs, checkpoints, count, count], for `embeddings` entries of one shape. NaN where no rows can be compared."""
    keys = [run["labels"].tobytes() + run["domains"].tobytes() for run in runs]
    plans = {key: contests(run["labels"], run["domains"], count, weighted) for key, run in dict(zip(keys, runs)).items()}
    longest = max(plan[0].shape[2] for plan in plans.values())
    rows, shares = (
        torch.tensor(np.concatenate([_padded(plans[key][part], longest) for key in keys], 1), device=device)
        for part in range(2)
    )
    z, classifier, labels = (
        torch.tensor(np.stack([run[name] for run in runs]), device=device) for name in ("z", "classifier", "labels")
    )
    owner = torch.arange(len(runs), device=device).repeat_interleave(count**2)  # each contest's run
    scores = torch.empty(len(owner), z.shape[1], device=device)
    room = 100_000_000 if z.is_cuda else 3_000_000  # on a CPU, what stays in its cache
    for part in torch.arange(len(owner), device=device).split(max(1, room // (longest * sum(classifier.shape[2:])))):
        run, probes = owner[part, None], 0.3 * classifier[owner[part], -1]
        y = labels[run, rows[:, part]]
        for k in reversed(range(z.shape[1])):
            x = with_ones(z[:, k].mT[run, rows[:, part]].float().mT)  # [2, B, d + 1, n]
            last = k == z.shape[1] - 1
            schedule = (STEPS, RATE) if last else (WARM_STEPS, WARM_RATE)
            probes = fit(probes if last else 0.7 * probes, x[0], y[0], shares[0, part], *schedule)
            scores[part, k] = -(mistakes(probes, x[1], y[1]) * shares[1, part]).sum(1)
    scores[~shares.any(2).all(0)] = torch.nan
    scores = scores.view(len(runs), count, count, -1).permute(0, 3, 1, 2)
    return torch.maximum(scores, scores.mT).clamp(0, 1).cpu().numpy()


def _padded(plan: np.ndarray, length: int) -> np.ndarray:
    return np.pad(plan, ((0, 0), (0, 0), (0, length - plan.shape[2])))


def compute(jobs: list[tuple[Domains, Spec]], device: torch.device, weighted: bool = True) -> list[Entry]:
    """Each run's discrepancy matrices. Unweighted, rows count equally, as in Definition 1, and label shift shows."""
    runs = [store.require("embeddings", spec.key) for _, spec in jobs]
    alike: dict[tuple[int, ...], list[int]] = {}
    for k, ((data, _), run) in enumerate(zip(jobs, runs)):
        alike.setdefault((len(data.card.domain_names), *run["z"].shape, *run["classifier"].shape), []).append(k)
    found = {}
    for shape, group in alike.items():
        found |= dict(zip(group, matrices([runs[k] for k in group], shape[0], weighted, device)))
    return [Entry(arrays={"discrepancy": found[k]}) for k in range(len(jobs))]


def discrepancy(z: np.ndarray, labels: np.ndarray, domains: np.ndarray, weighted: bool = True) -> np.ndarray:
    """The matrix of Y-discrepancies between domains of any rows z [n, d], in the sorted order of the domains."""
    if not len(z) == len(labels) == len(domains):
        raise InputError(f"Lengths differ: {len(z)} rows, {len(labels)} labels, {len(domains)} domains.")
    order = np.random.default_rng(0).permutation(len(z))
    (y, classes, _), (d, names, _) = index_names(labels), index_names(domains)
    z = np.asarray(z, np.float32).reshape(len(z), -1)[order]
    z = (z - z.mean(0)) / (z.std(0) + 1e-9)
    start = np.zeros((1, len(classes), z.shape[1] + 1), np.float32)
    run = Entry(arrays={"z": z.T[None], "labels": y[order], "domains": d[order], "classifier": start})
    return matrices([run], len(names), weighted)[0, 0]
