"""Intervals over seeds, paired differences, and what may be concluded from them."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from mlir_core import methods
from mlir_core.lazy import pd

TIE = "no detectable difference"
TOO_FEW = "too few seeds to tell"


def interval(values: Sequence[float] | np.ndarray | pd.Series) -> tuple[float, float]:
    """The mean, and the half-width of its 95% Student interval (NaN for fewer than two values)."""
    from scipy.special import stdtrit

    known = np.asarray(values, float)
    known = known[~np.isnan(known)]
    if len(known) < 2:
        return (float(known[0]) if len(known) else np.nan), np.nan
    return float(known.mean()), float(stdtrit(len(known) - 1, 0.975) * known.std(ddof=1) / len(known) ** 0.5)


def paired(table: pd.DataFrame, metrics: Sequence[str], against: str | None = None, unit: str = "seed") -> pd.DataFrame:
    """Differences between methods, paired by seed and target, then averaged over targets: a seed is one observation.

    `table` has one row for each method, target and seed. Every pair of methods is compared, or each `against` one.
    """
    names = list(dict.fromkeys(table["method"]))
    rows = []
    pairs = [(against, name) for name in names if name != against] if against else itertools.combinations(names, 2)
    wide = table.set_index([unit, "target", "method"])[list(metrics)].unstack("method")
    for metric, (base, method) in itertools.product(metrics, list(pairs)):
        by_seed = (wide[metric, method] - wide[metric, base]).groupby(unit).mean().dropna()
        mean, margin = interval(by_seed)
        finding = (
            TOO_FEW if np.isnan(margin) else TIE if abs(mean) <= margin + 1e-12 else "higher" if mean > 0 else "lower"
        )
        rows.append((metric, method, base, mean, mean - margin, mean + margin, len(by_seed), finding))
    return pd.DataFrame(rows, columns=["metric", "method", "against", "difference", "low", "high", "seeds", "finding"])


def verdict(differences: pd.DataFrame, metric: str) -> str:
    """One metric's findings, in words."""
    rows = differences[differences["metric"] == metric]
    clauses = []
    if (rows["finding"] == TOO_FEW).all():
        return f"{TOO_FEW}: a comparison needs two methods, and two seeds on which both finished."
    if (rows["finding"] == TIE).all():
        return f"{TIE} between the methods."
    for row in rows.itertuples():
        a, b = methods.get(row.method).title, methods.get(row.against).title
        size = f"{100 * abs(row.difference):.1f} points" if "accuracy" in metric else f"{abs(row.difference):.2f}"
        side = {"higher": "above", "lower": "below"}.get(row.finding)
        clauses.append(f"{a} is {size} {side} {b}" if side else f"{a} and {b}: {row.finding}")
    return "; ".join(clauses) + "."


def best_cells(table: pd.DataFrame, metric: str) -> list[tuple[float, float]]:
    """Each (α, γ) that ties for the best mean over seeds, smallest first. A cell in which a run diverged cannot win."""
    cells = table.groupby(["alpha", "gamma"])[metric]
    means = cells.mean()[cells.count() == cells.size()].round(6)
    return means.index[means == means.max()].tolist()
