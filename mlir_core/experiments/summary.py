"""A benchmark's table, and its summaries."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mlir_core import methods
from mlir_core.analysis import statistics
from mlir_core.lazy import pd
from mlir_core.results import Spec


@dataclass(frozen=True)
class Benchmark:
    """`table` has a row for each method, target and trial: the chosen run, scored on the target's 80%."""

    table: pd.DataFrame
    selection: str
    chosen: list[Spec]
    record: dict[str, Any] = field(default_factory=dict)  # how to make it again

    def averages(self, metric: str = "target_accuracy") -> dict[str, str]:
        """The summary's "Average" column alone, by each method's title."""
        scale, digits = (100, 1) if "accuracy" in metric else (1, 2)
        targets = self.table["target"].nunique()
        scores = self.table[metric].astype(float)
        trials = scores.groupby([self.table["method"], self.table["trial"]], sort=False).sum(min_count=targets)
        by_method = (scale * trials / targets).groupby(level=0, sort=False)
        return {
            methods.title(name): plus_minus(mean, error, digits)
            for (name, mean), error in zip(by_method.mean().items(), by_method.sem())
        }

    def numbers(self, metric: str = "target_accuracy") -> pd.DataFrame:
        """The summary's figures as numbers: a row a method, and each mean with its standard error beside it."""
        scale = 100 if "accuracy" in metric else 1
        rows = []
        measure = "" if metric == "target_accuracy" else f"; {metric.replace('_', ' ')}"
        corner = f"Method ({self.selection} rule{measure})"
        trials = scale * self.table.pivot(index=["method", "trial"], columns="target", values=metric).astype(float)
        trials = trials[list(dict.fromkeys(self.table["target"]))]
        against = statistics.paired(self.table, [metric], "erm", "trial") if "erm" in trials.index else None
        for method in dict.fromkeys(self.table["method"]):
            of_method = trials.loc[method]
            row: dict[str, Any] = {corner: methods.title(method), "Trials": len(of_method)}
            for name, values in [*of_method.items(), ("Average", of_method.mean(axis=1, skipna=False))]:
                row |= {name: values.mean(), f"{name}: standard error": values.sem()}
            for pair in [] if against is None else against[against["method"] == method].itertuples():
                row |= {"Against ERM": scale * pair.difference, "95% low": scale * pair.low}
                row |= {"95% high": scale * pair.high, "Finding": pair.finding}
            rows.append(row)
        return pd.DataFrame(rows)

    def summary(self, metric: str = "target_accuracy") -> pd.DataFrame:
        """Methods × held-out domains, as mean ± standard error over trials, with the rule named in the corner."""
        digits, worse = (1, 1) if "accuracy" in metric else (2, -1)
        numbers = self.numbers(metric)
        targets = list(dict.fromkeys(self.table["target"]))
        rows = []
        for _, figures in numbers.iterrows():
            row = {numbers.columns[0]: figures.iloc[0]}
            row |= {
                name: plus_minus(figures[name], figures[f"{name}: standard error"], digits)
                for name in [*targets, "Average"]
            }
            row["Worst domain"] = row[(worse * figures[targets].astype(float)).fillna(-np.inf).idxmin()]
            if isinstance(figures.get("Finding"), str):
                low, high = figures["95% low"], figures["95% high"]
                span = "" if np.isnan(low) else f" [{low:+.{digits}f}, {high:+.{digits}f}]"
                row |= {
                    "Against ERM [95%]": f"{figures['Against ERM']:+z.{digits}f}{span}",
                    "Finding": figures["Finding"],
                }
            rows.append(row)
        return pd.DataFrame(rows).fillna("")

    def __repr__(self) -> str:
        return self.summary().to_string(index=False) if len(self.table) else "<no finished runs>"


def plus_minus(mean: float, error: float, digits: int = 1) -> str:
    return "–" if np.isnan(mean) else f"{mean:.{digits}f}" + ("" if np.isnan(error) else f" ± {error:.{digits}f}")
