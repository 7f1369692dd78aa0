"""How much each feature of a table should count, so that many columns of noise cannot hide an informative one."""

from __future__ import annotations

import numpy as np

from mlir_core.lazy import Tensor, torch

FALSE_DISCOVERIES = 0.05
DOUBTFUL_SHARE = 0.25  # the variance left to all the doubtful columns together, as a share of the others'


def weights(x: Tensor, labels: np.ndarray, column_of: np.ndarray) -> np.ndarray:
    """A factor for each standardised feature of x [rows, features]. A text column's categories share a `column_of`.

    A column is doubtful if a χ² test finds no link between it and the label. It is scaled down and not dropped,
    since it may still matter together with another.
    """
    from scipy import stats

    y = torch.tensor(np.unique(labels, return_inverse=True)[1])
    sizes = y.bincount()
    sums = x.new_zeros(len(sizes), x.shape[1]).index_add_(0, y, x)  # [classes, features]
    between = (sums**2 / sizes[:, None]).sum(0).numpy()  # the sum of squares that the classes explain
    _, column, features = np.unique(column_of, return_inverse=True, return_counts=True)
    free = np.maximum(features - 1, 1)  # a column's last category follows from the others
    chance = stats.chi2.sf(np.bincount(column, between) * free / features, free * max(1, len(sizes) - 1))
    doubtful = stats.false_discovery_control(chance) > FALSE_DISCOVERIES
    if doubtful.all() or not doubtful.any():
        return np.ones(len(column))
    factor = min(1, np.sqrt(DOUBTFUL_SHARE * (~doubtful).sum() / doubtful.sum()))
    return np.where(doubtful, factor, 1.0)[column]
