"""The rows on which the probe compares each ordered pair of domains, and many such contests as one batch."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mlir_core.lazy import Tensor, torch
from mlir_core.methods.model import with_ones
from mlir_core.store import Entry

FLOATS_A_BATCH = 1_500_000  # what stays in a CPU's cache; a GPU takes 64 times as many


class Half(NamedTuple):
    z: Tensor  # [B, d + 1, n]
    y: Tensor  # [B, n]
    shares: Tensor  # [B, n]: they sum to 1 on the first domain and to −1 on the second, and are 0 for padding


def halves(rows: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Deal rows into two halves with the same mix of classes."""
    rows = rows[np.argsort(labels[rows], kind="stable")]
    return rows[0::2], rows[1::2]


def contests(labels: np.ndarray, domains: np.ndarray, count: int, weighted: bool) -> tuple[np.ndarray, np.ndarray]:
    """For fitting and for scoring, and each ordered pair of domains: the rows and their shares, each [2, count², n].

    A domain meets itself as two halves of its rows. What the probe finds there is noise.
    """
    dealt = [halves(np.flatnonzero(domains == domain), labels) for domain in range(count)]
    longest = 2 * max(1, *(len(first) for first, _ in dealt))
    rows = np.zeros((2, count, count, longest), int)
    shares = np.zeros(rows.shape, np.float32)
    for half, a, b in np.ndindex(2, count, count):
        first, second = (dealt[a][half], dealt[b][half]) if a != b else halves(dealt[a][half], labels)
        plus = _weights(labels[first], labels[second], weighted)
        minus = _weights(labels[second], labels[first], weighted)
        if plus.any() and minus.any():
            used = len(first) + len(second)
            rows[half, a, b, :used] = np.r_[first, second]
            shares[half, a, b, :used] = np.r_[plus / plus.sum(), -minus / minus.sum()]
    return rows.reshape(2, count**2, -1), shares.reshape(2, count**2, -1)


def _weights(labels: np.ndarray, other: np.ndarray, weighted: bool) -> np.ndarray:
    """Weighted, each class that the other side also has counts equally. Otherwise each row does."""
    return np.isin(labels, other) / np.bincount(labels)[labels] if weighted else np.ones(len(labels))


def in_batches(
    runs: list[Entry], count: int, weighted: bool, device: torch.device
) -> Iterator[tuple[tuple[np.ndarray, ...], Tensor, Half, Half]]:
    """Contests of similar length: their run, checkpoint and two domains; their task classifiers; and their halves."""
    rows, shares = _of_runs(runs, count, weighted)  # [2, runs, count, count, n]
    used = ((shares != 0) * np.arange(1, shares.shape[-1] + 1)).max(-1)  # each half's rows, without the padding
    rounded_up = 16 * np.ceil(used.max(0) / 16).astype(int)
    lengths = np.where(used.all(0), rounded_up, 0)  # 0: nothing to compare
    lengths = lengths[:, None].repeat(len(runs[0]["z"]), 1)  # every checkpoint has its own fresh probes
    z = torch.tensor(np.stack([run["z"].mT for run in runs]), device=device)  # [runs, checkpoints, rows, d]
    classifier = torch.tensor(np.stack([run["classifier"] for run in runs]), device=device)
    labels = torch.tensor(np.stack([run["labels"] for run in runs]), device=device)

    def half(which: int, places: np.ndarray, n: int) -> Half:
        run, _, first, second = places.T
        own, share = (torch.tensor(part[which, run, first, second, :n], device=device) for part in (rows, shares))
        of_run, checkpoint = torch.tensor(places.T[:2, :, None], device=device)
        return Half(with_ones(z[of_run, checkpoint, own].float().mT), labels[of_run, own], share)

    room = FLOATS_A_BATCH * (1 if device.type == "cpu" else 64)
    for n in np.unique(lengths[lengths > 0]):
        alike = np.argwhere(lengths == n)
        size = max(1, room // (n * sum(classifier.shape[2:])))
        for places in np.split(alike, range(size, len(alike), size)):
            yield tuple(places.T), classifier[places[:, 0], places[:, 1]], half(0, places, n), half(1, places, n)


def _of_runs(runs: list[Entry], count: int, weighted: bool) -> list[np.ndarray]:
    """Every run's `contests`, padded to one length. Runs on one split have the same."""
    keys = [run["labels"].tobytes() + run["domains"].tobytes() for run in runs]
    plans = {
        key: contests(run["labels"], run["domains"], count, weighted) for key, run in dict(zip(keys, runs)).items()
    }
    longest = max(rows.shape[2] for rows, _ in plans.values())

    def padded(part: np.ndarray) -> np.ndarray:
        return np.pad(part, ((0, 0), (0, 0), (0, longest - part.shape[2]))).reshape(2, count, count, longest)

    return [np.stack([padded(plans[key][part]) for key in keys], 1) for part in range(2)]
