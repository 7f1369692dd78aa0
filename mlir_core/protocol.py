"""DomainBed's protocol: a random search for each method, target and trial, and the table that a rule makes of it."""

from __future__ import annotations

import itertools
import json
import zlib
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from mlir_core import methods, planning, runcache
from mlir_core.analysis import selection, statistics
from mlir_core.data.domains import Card
from mlir_core.errors import InputError
from mlir_core.lazy import pd
from mlir_core.methods.presets import preset as named_preset
from mlir_core.results import Run, Spec


def drawn(card: Card, method: str, trial: int, draw: int, preset: str = "recipe") -> dict[str, Any]:
    """A draw's settings; draw 0 is the default. Methods that share a setting get the same value of it."""
    cls, chosen = methods.get(method), named_preset(preset)
    settings = methods.resolve(cls, card, chosen.defaults)
    space = {item.name: item.metadata.get("search") for item in fields(cls.Settings)} | chosen.search
    for name, search in space.items() if draw else []:
        if search and name in settings:
            settings[name] = search(np.random.default_rng([trial, draw, zlib.crc32(name.encode())]), settings[name])
    return settings


class Search:
    """The runs of one benchmark. Settings given in `fixed` are not searched."""

    def __init__(
        self,
        card: Card,
        *,
        method: Any = None,
        target: Any = None,
        draws: int = 20,
        trials: int = 3,
        rule: str = "source",
        preset: str = "recipe",
        **fixed: Any,
    ) -> None:
        self.card, self.rule = card, selection.rule_named(rule)
        names, targets = planning.methods_of(method), planning.targets_of(card, target)
        draws, trials = planning.count_of("draws", draws), planning.count_of("trials", trials)
        planning.check_settings(card, names, {name: [value] for name, value in fixed.items()})
        domains, nested = range(len(card.domain_names)), self.rule == "leave-one-out"
        if nested and len(domains) < 4:
            raise InputError("leave-one-out holds out a source beside the target, so it needs at least four domains.")
        source_sets = {frozenset([held, other]) for held in targets for other in (domains if nested else [held])}
        planning.check_size(len(names) * draws * trials * len(source_sets))
        # For each method, target and trial: each draw's run, then the runs that also leave out one source.
        self.cells: dict[tuple[str, int, int], list[planning.Plan]] = {}
        for name, trial, draw in itertools.product(names, range(trials), range(draws)):
            settings = drawn(card, name, trial, draw, preset) | fixed
            for held in targets:
                seen_from = [held, *(other for other in domains if nested and other != held)]
                plan = [(other, planning.spec(card, name, [held, other], trial, settings)) for other in seen_from]
                self.cells.setdefault((name, held, trial), []).append(plan)

    @cached_property
    def specs(self) -> list[Spec]:
        return list({spec.key: spec for cell in self.cells.values() for plan in cell for _, spec in plan}.values())

    def choices(self) -> dict[tuple[str, int, int], tuple[int, int, Run] | None]:
        """For each cell whose runs are all finished: the chosen draw, checkpoint and run."""
        chosen: dict[tuple[str, int, int], tuple[int, int, Run] | None] = {}
        for key, cell in self.cells.items():
            found: Any = [[runcache.run(self.card, target, spec, None) for target, spec in plan] for plan in cell]
            if all(map(all, found)):
                best = selection.select(self.rule, [(runs[0], runs[1:]) for runs in found])
                chosen[key] = best and (*best, found[best[0]][0])
        return chosen

    def result(self) -> Benchmark:
        """What is finished so far. A chosen run that has not been probed has no discrepancies."""
        rows, chosen = [], []
        for (method, target, trial), choice in self.choices().items():
            row: dict[str, Any] = {
                "dataset": self.card.name,
                "target": self.card.domain_names[target],
                "method": method,
            }
            row |= {"selection": self.rule, "trial": trial, "status": "ok" if choice else "diverged"}
            if choice:
                draw, k, run = choice
                run = runcache.run(self.card, target, run.spec) or run
                row |= {
                    name: run.curves[name][k]
                    for name in ("source_accuracy", "source_discrepancy", "target_discrepancy")
                }
                row |= {"target_accuracy": float(run.accuracy[k, target, 0]), "draw": draw, "step": run.steps[k]}
                row |= {"settings": json.dumps(run.spec.settings), "precomputed": run.precomputed}
                chosen.append(run.spec)
            rows.append(row)
        return Benchmark(pd.DataFrame(rows, columns=COLUMNS), self.rule, chosen)


COLUMNS = ["dataset", "target", "method", "selection", "trial", "status", "source_accuracy", "target_accuracy"]
COLUMNS += ["source_discrepancy", "target_discrepancy", "draw", "step", "settings", "precomputed"]


@dataclass(frozen=True)
class Benchmark:
    """`table` has a row for each method, target and trial: the chosen run, scored on the target's 80%."""

    table: pd.DataFrame
    selection: str
    chosen: list[Spec]

    def averages(self, metric: str = "target_accuracy") -> dict[str, str]:
        """The summary's "Average" column alone, by each method's title."""
        scale, digits = (100, 1) if "accuracy" in metric else (1, 2)
        targets, scores = self.table["target"].nunique(), self.table[metric].astype(float)
        trials = scores.groupby([self.table["method"], self.table["trial"]], sort=False).sum(min_count=targets)
        by_method = (scale * trials / targets).groupby(level=0, sort=False)
        return {
            methods.get(name).title: plus_minus(mean, error, digits)
            for (name, mean), error in zip(by_method.mean().items(), by_method.sem())
        }

    def numbers(self, metric: str = "target_accuracy") -> pd.DataFrame:
        """The summary's figures as numbers: a row a method, and each mean with its standard error beside it."""
        scale, rows = 100 if "accuracy" in metric else 1, []
        trials = scale * self.table.pivot(index=["method", "trial"], columns="target", values=metric).astype(float)
        trials = trials[list(dict.fromkeys(self.table["target"]))]
        against = statistics.paired(self.table, [metric], "erm", "trial") if "erm" in trials.index else None
        for method in dict.fromkeys(self.table["method"]):
            own = trials.loc[method]
            row: dict[str, Any] = {f"Method ({self.selection} rule)": methods.get(method).title, "Trials": len(own)}
            for name, values in [*own.items(), ("Average", own.mean(axis=1, skipna=False))]:
                row |= {name: values.mean(), f"{name}: standard error": values.sem()}
            for pair in [] if against is None else against[against["method"] == method].itertuples():
                row |= {"Against ERM": scale * pair.difference, "95% low": scale * pair.low}
                row |= {"95% high": scale * pair.high, "Finding": pair.finding}
            rows.append(row)
        return pd.DataFrame(rows)

    def summary(self, metric: str = "target_accuracy") -> pd.DataFrame:
        """Methods × held-out domains, as mean ± standard error over trials, with the rule named in the corner."""
        digits, worse = (1, 1) if "accuracy" in metric else (2, -1)
        numbers, targets, rows = self.numbers(metric), list(dict.fromkeys(self.table["target"])), []
        for _, own in numbers.iterrows():
            row = {numbers.columns[0]: own.iloc[0]}
            row |= {
                name: plus_minus(own[name], own[f"{name}: standard error"], digits) for name in [*targets, "Average"]
            }
            row["Worst domain"] = row[(worse * own[targets].astype(float)).fillna(-np.inf).idxmin()]
            if isinstance(own.get("Finding"), str):
                low, high = own["95% low"], own["95% high"]
                span = "" if np.isnan(low) else f" [{low:+.{digits}f}, {high:+.{digits}f}]"
                row |= {"Against ERM [95%]": f"{own['Against ERM']:+z.{digits}f}{span}", "Finding": own["Finding"]}
            rows.append(row)
        return pd.DataFrame(rows).fillna("")

    def __repr__(self) -> str:
        return self.summary().to_string(index=False) if len(self.table) else "<no finished runs>"


def plus_minus(mean: float, error: float, digits: int = 1) -> str:
    return "–" if np.isnan(mean) else f"{mean:.{digits}f}" + ("" if np.isnan(error) else f" ± {error:.{digits}f}")
