"""Measuring Y-discrepancy: how differently can one linear classifier fare on two domains?

A fresh probe learns, on half of the held-out rows, to be right on one domain and wrong on the other.
The difference of its two error rates on the other half estimates the supremum from below.
"""

from __future__ import annotations

import hashlib
import itertools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from mlir_core import progress, store
from mlir_core.data.domains import Domains, index_names
from mlir_core.errors import InputError
from mlir_core.lazy import torch
from mlir_core.methods.adam import Adam
from mlir_core.methods.model import one_hot
from mlir_core.results import Spec
from mlir_core.store import Entry

if TYPE_CHECKING:
    from torch import Tensor

    Gradient = Callable[[Tensor, Callable[[Tensor], Tensor]], Tensor]

VERSION = 1
SMOOTH, SHARP = (100, 0.065), (20, 0.4)  # Adam steps and rate, on each of two objectives


def fit(start: Tensor, z: Tensor, y: Tensor, shares: Tensor) -> Tensor:
    """Two candidates [2, B, C, d + 1] for each of B contests, with rows z [B, d + 1, n] and labels y [B, n].

    The *smooth* one maximises Σ share × log p(y) over rows with a positive share, plus Σ |share| × log(1 − p(y)) over
    the others. It overfits little, but gives up where the domains overlap. The *sharp* one goes on from there, on
    Σ share × p(y), which is nearer to the gap in 0-1 error.

    `shares` is [B, n], or [B, K, n] for K contests on the same rows; the result is then [2, B, K, C, d + 1].
    """
    shape, shares = (*shares.shape[:-1], *start.shape[1:]), shares.reshape(len(z), -1, 1, z.shape[2])
    right, wrong = shares.clamp(min=0), shares.clamp(max=0)
    gradient = _two_classes(z, y) if start.shape[1] == 2 else _any_classes(z, y, start.shape[1])
    found = [start[:, None].expand(-1, shares.shape[1], -1, -1)]
    for slope, steps, rate in (  # each row's objective has this slope in log p(y)
        (lambda p: torch.addcdiv(right, wrong * p, 1.000001 - p), *SMOOTH),
        (lambda p: shares * p, *SHARP),
    ):
        adam = Adam({"probe": found[-1].contiguous().clone()})
        for _ in range(steps):
            adam.descend({"probe": gradient(adam.params["probe"], slope)}, rate)
        found.append(adam.params["probe"])
    return torch.stack(found[1:]).view(2, *shape)


def _any_classes(z: Tensor, y: Tensor, classes: int) -> Gradient:
    """For weights [B, K, C, d + 1]. The gradient of −log p(y) is (p − onehot) zᵀ; each row counts by its slope."""
    truth, rows = one_hot(y, classes, z)[:, None], z.mT.contiguous()

    def gradient(weights: Tensor, slope: Callable[[Tensor], Tensor]) -> Tensor:
        bits = torch.bmm(weights.flatten(1, 2) / math.log(2), rows.mT).unflatten(1, (-1, classes))  # exp2 is quicker
        odds = bits.sub_((bits * truth).sum(2, keepdim=True)).clamp_(-100, 100).exp2_()  # p ÷ p(y), [B, K, C, n]
        p_true = odds.sum(2, keepdim=True).reciprocal_()
        counts = slope(p_true)
        return odds.mul_(counts * p_true).addcmul_(truth, counts, value=-1).flatten(1, 2).bmm(rows).view_as(weights)

    return gradient


def _two_classes(z: Tensor, y: Tensor) -> Gradient:
    """The same at a third of the cost: p(y) is a sigmoid, and the two classes' gradients are opposite."""
    towards = z * (2 * y[:, None] - 1)

    def gradient(weights: Tensor, slope: Callable[[Tensor], Tensor]) -> Tensor:
        p_true = torch.bmm(weights[:, :, 1] - weights[:, :, 0], towards).sigmoid_()[:, :, None]
        first = torch.bmm(slope(p_true).mul_(1 - p_true)[:, :, 0], towards.mT)
        return torch.stack([first, -first], 2)

    return gradient


def score(wrong: Tensor, shares: Tensor) -> Tensor:
    """The better candidate's gap [B], from their mistakes [2, B, n] on rows that they were not fitted to.

    Odd rows choose the candidate that even rows score, and the reverse, so that choosing adds no bias.
    """
    gaps = -(wrong * shares)
    even, odd = gaps[..., 0::2].sum(2), gaps[..., 1::2].sum(2)
    return (even.gather(0, odd.argmax(0)[None]) + odd.gather(0, even.argmax(0)[None]))[0]


def mistakes(probes: Tensor, z: Tensor, y: Tensor) -> Tensor:
    return ((probes @ z).max(-2).indices != y).to(z.dtype)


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
        weights = [
            (shared / np.maximum(size, 1) if weighted else size * 0 + 1)[labels[side]]
            for side, size in zip(sides, sizes)
        ]
        if weights[0].any() and weights[1].any():
            used = slice(len(sides[0]) + len(sides[1]))
            rows[half, a, b, used] = np.concatenate(sides)
            shares[half, a, b, used] = np.r_[weights[0] / weights[0].sum(), -weights[1] / weights[1].sum()]
    return rows.reshape(2, count**2, -1), shares.reshape(2, count**2, -1)


def matrices(runs: list[Entry], count: int, weighted: bool = True, device: str | torch.device = "cpu") -> np.ndarray:
    """[runs, checkpoints, count, count], for `embeddings` entries of one shape. NaN where no rows can be compared."""
    keys = [run["labels"].tobytes() + run["domains"].tobytes() for run in runs]
    plans = {
        key: contests(run["labels"], run["domains"], count, weighted) for key, run in dict(zip(keys, runs)).items()
    }
    longest = max(plan[0].shape[2] for plan in plans.values())
    rows, shares = (
        torch.tensor(np.concatenate([_padded(plans[key][part], longest) for key in keys], 1), device=device)
        for part in range(2)
    )
    z, classifier, labels = (
        torch.tensor(np.stack([run[name] for run in runs]), device=device) for name in ("z", "classifier", "labels")
    )
    z, found = z.mT.contiguous(), torch.empty(*z.shape[:2], count**2, device=device)

    def rows_of(half: int, run: Tensor, k: Tensor, pair: Tensor, n: int) -> tuple[Tensor, Tensor, Tensor]:
        own, share = (part[half, run * count**2 + pair, :n] for part in (rows, shares))
        x = z.flatten(0, 2).index_select(0, (((run * z.shape[1] + k) * z.shape[2])[:, None] + own).flatten())
        return with_ones(x.view(*own.shape, -1).float().mT), labels[run[:, None], own], share

    # Every checkpoint has its own fresh probes, so all read alike. Contests of similar length go together.
    lengths = ((shares != 0) * torch.arange(1, longest + 1, device=device)).amax((0, 2)).view(len(runs), 1, count, -1)
    lengths = ((lengths.maximum(lengths.mT).clamp(min=1) + 15) // 16 * 16).expand(-1, z.shape[1], -1, -1)
    original = torch.tensor(_originals(runs, keys), device=device)
    needed = (original == torch.arange(len(original), device=device)).view(len(runs), -1, 1, 1)
    a, b = torch.meshgrid(*[torch.arange(count, device=device)] * 2, indexing="ij")
    room = 100_000_000 if z.is_cuda else 1_500_000  # on a CPU, what stays in its cache
    for n, (pairs, ways) in itertools.product(lengths.unique().tolist(), [(a < b, 2), (a == b, 1)]):
        size = max(1, room // (n * (ways * classifier.shape[2] + classifier.shape[3])))
        for part in filter(len, ((lengths == n) & pairs & needed).nonzero().split(size)):
            progress.pulse("Measuring")
            run, k, first, second = part.T
            directions = [first * count + second, second * count + first][:ways]  # they share their rows
            x, y, share = rows_of(0, run, k, directions[0], n)
            probes = fit(0.3 * classifier[run, k], x, y, torch.stack([share, -share][:ways], 1))
            for way, pair in enumerate(directions):
                x, y, scored = rows_of(1, run, k, pair, n)
                gap = score(mistakes(probes[:, :, way], x, y), scored)
                found[run, k, pair] = gap.where(share.any(1) & scored.any(1), torch.nan)
    found = found.flatten(0, 1)[original].view(len(runs), -1, count, count)
    return torch.maximum(found, found.mT).clamp(0, 1).cpu().numpy()


def _originals(runs: list[Entry], keys: list[bytes]) -> list[int]:
    """For each checkpoint of each run, the first that equals it. Runs of one seed start alike, and are probed once."""
    checkpoints = ((key, *both) for key, run in zip(keys, runs) for both in zip(run["z"], run["classifier"]))
    marks = (hashlib.sha256(key + z.tobytes() + weights.tobytes()).digest() for key, z, weights in checkpoints)
    first: dict[bytes, int] = {}
    return [first.setdefault(mark, place) for place, mark in enumerate(marks)]


def _padded(plan: np.ndarray, length: int) -> np.ndarray:
    return np.pad(plan, ((0, 0), (0, 0), (0, length - plan.shape[2])))


def compute(jobs: list[tuple[Domains, Spec]], device: torch.device, weighted: bool = True) -> list[Entry]:
    """Each run's discrepancy matrices. Unweighted, rows count equally, as in Definition 1, and label shift shows."""
    runs = [store.require("embeddings", spec.key) for _, spec in jobs]
    alike: dict[tuple[int, ...], list[int]] = {}
    for k, ((data, _), run) in enumerate(zip(jobs, runs)):
        alike.setdefault((len(data.card.domain_names), *run["z"].shape, *run["classifier"].shape), []).append(k)
    found: dict[int, np.ndarray] = {}
    for shape, group in alike.items():
        with torch.inference_mode():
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
