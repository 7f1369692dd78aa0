"""How far apart the domains lie before any training: the discrepancy of a run's inputs."""

from __future__ import annotations

import numpy as np

from mlir_core.analysis import probe
from mlir_core.data import preprocessing

COMPONENTS = 16  # as many as the usual embedding has outputs, so that the two figures are comparable


def discrepancy(x: np.ndarray, labels: np.ndarray, domains: np.ndarray, count: int, sources: list[int]) -> np.ndarray:
    """[count, count], by any linear classifier. It is NaN for a domain that has no labels."""
    leading = _leading(x.astype(np.float32), np.isin(domains, sources))
    known = labels >= 0
    measured = np.unique(domains[known])
    matrix = np.full((count, count), np.nan, np.float32)
    matrix[np.ix_(measured, measured)] = probe.discrepancy(leading[known], labels[known], domains[known])
    return matrix


def _leading(x: np.ndarray, is_source: np.ndarray) -> np.ndarray:
    """The rows on the sources' principal components."""
    state = preprocessing.fit(x, np.flatnonzero(is_source), by_column=False)
    x = preprocessing.apply(state, x).numpy()
    axes = np.linalg.svd(x[is_source], full_matrices=False)[2]
    return x @ axes[:COMPONENTS].T
