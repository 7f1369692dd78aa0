"""The rows on which the probe compares each ordered pair of domains, and many such pairs as one batch."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mlir_core.lazy import Tensor, torch
from mlir_core.methods.model import with_ones
from mlir_core.store import Entry

FLOATS_PER_BATCH = 750_000  # what stays in a CPU's cache; a GPU takes 64 times as many


class Half(NamedTuple):
    z: Tensor  # [B, d + 1, n]
    y: Tensor  # [B, n]
    shares: Tensor  # [B, n]: they sum to 1 on the first domain and to −1 on the second, and are 0 for padding


def halves(rows: np.ndarray, labels: np.ndarray, groups: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Divide rows into two halves with the same mix of classes. A subject's rows go together."""
    rows = rows[np.argsort(labels[rows], kind="stable")]
    if groups is None:
        return rows[0::2], rows[1::2]
    subjects = groups[rows]
    in_order = subjects[np.sort(np.unique(subjects, return_index=True)[1])]
    first = np.isin(subjects, in_order[0::2])
    return rows[first], rows[~first]


def samples(run: Entry, domain: int) -> list[np.ndarray]:
    """A domain's rows to fit on, and its rows to score on. One with no labels has none."""
    rows = np.flatnonzero((run["domains"] == domain) & (run["labels"] >= 0))
    if "sample" in run.arrays:
        return [rows[run["sample"][rows] == sample] for sample in (0, 1)]
    return list(halves(rows, run["labels"], run.arrays.get("groups")))


def row_masses(run: Entry) -> np.ndarray:
    """Each row's weight within its domain. Fresh rows are drawn equally from each class."""
    return run.arrays.get("mass", np.ones(len(run["labels"])))


def _pair_rows(run: Entry, count: int, weighted: bool) -> tuple[np.ndarray, np.ndarray]:
    """For fitting and for scoring, and each ordered pair of domains: the rows and their shares, each [2, count², n]."""
    labels = run["labels"]
    masses = row_masses(run)
    by_domain = [samples(run, domain) for domain in range(count)]
    longest = 2 * max(1, *(len(part) for of_domain in by_domain for part in of_domain))
    rows = np.zeros((2, count, count, longest), int)
    shares = np.zeros(rows.shape, np.float32)
    for half, a, b in np.ndindex(2, count, count):
        first, second = (by_domain[a][half], by_domain[b][half]) if a != b else same_domain_samples(run, a, half)
        plus = _equal_classes(labels[first], labels[second]) if weighted else masses[first]
        minus = _equal_classes(labels[second], labels[first]) if weighted else masses[second]
        if plus.any() and minus.any():
            used = len(first) + len(second)
            rows[half, a, b, :used] = np.r_[first, second]
            shares[half, a, b, :used] = np.r_[plus / plus.sum(), -minus / minus.sum()]
    return rows.reshape(2, count**2, -1), shares.reshape(2, count**2, -1)


def same_domain_samples(run: Entry, domain: int, half: int) -> tuple[np.ndarray, np.ndarray]:
    """Two samples of one domain, for the noise floor: a second fresh sample if there is one, or else two halves."""
    rows = samples(run, domain)[half]
    if "sample" in run.arrays:
        return rows, np.flatnonzero((run["domains"] == domain) & (run["sample"] == half + 2))
    return halves(rows, run["labels"], run.arrays.get("groups"))


def _equal_classes(labels: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Weights under which each class that the other side also has counts equally."""
    return np.isin(labels, other) / np.bincount(labels)[labels]


def in_batches(
    runs: list[Entry], count: int, weighted: bool, device: torch.device
) -> Iterator[tuple[tuple[np.ndarray, ...], Half, Half]]:
    """Pairs with similar numbers of rows: their run, checkpoint and two domains, and their two halves."""
    by_split = defaultdict(list)  # runs on one split have the same rows in each pair
    for number, run in enumerate(runs):
        split_arrays = [run[name] for name in ("labels", "domains", "groups") if name in run.arrays] + [row_masses(run)]
        by_split[tuple(array.tobytes() for array in split_arrays)].append(number)
    for numbers in by_split.values():
        z = torch.tensor(np.stack([runs[number]["z"] for number in numbers]), device=device).float()
        for (run, *places), fitting, scoring in _of_one_split(runs[numbers[0]], with_ones(z), count, weighted):
            yield (np.array(numbers)[run], *places), fitting, scoring


def _of_one_split(run: Entry, z: Tensor, count: int, weighted: bool) -> Iterator[tuple[np.ndarray, Half, Half]]:
    """z is [runs, checkpoints, d + 1, rows]. Every checkpoint has its own fresh probes."""
    rows, shares = _pair_rows(run, count, weighted)  # [2, count², n]
    used = ((shares != 0) * np.arange(1, shares.shape[-1] + 1)).max(-1)  # [2, count²]: rows, without the padding
    lengths = np.where(used.all(0), np.ceil(used.max(0) / 32), 0)  # 0: nothing to compare
    labels = torch.tensor(run["labels"].clip(min=0), device=z.device)  # padding may be a row with no label
    by_row = z.mT.contiguous().flatten(0, 2)

    def half(which: int, snapshot: np.ndarray, pair: np.ndarray) -> Half:
        n = used[which, pair].max()
        indices = torch.tensor(rows[which, pair, :n], device=z.device)  # [B, n]
        offset = torch.tensor(snapshot[:, None] * z.shape[3], device=z.device)
        chosen = by_row.index_select(0, (offset + indices).flatten()).unflatten(0, indices.shape)
        return Half(chosen.mT, labels[indices], torch.tensor(shares[which, pair, :n], device=z.device))

    max_floats = FLOATS_PER_BATCH * (1 if z.device.type == "cpu" else 64)
    for length in np.unique(lengths[lengths > 0]):
        pairs = np.flatnonzero(lengths == length)
        cases = np.array(list(itertools.product(range(z.shape[0] * z.shape[1]), pairs)))
        size = max(1, max_floats // (used[0, pairs].max() * sum(run["classifier"].shape[1:])))
        for part in np.split(cases, range(size, len(cases), size)):
            snapshot, pair = part.T
            places = np.array([*divmod(snapshot, z.shape[1]), *divmod(pair, count)])
            yield places, half(0, snapshot, pair), half(1, snapshot, pair)
