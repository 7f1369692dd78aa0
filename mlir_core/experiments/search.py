"""DomainBed's protocol: a random search for each method, target and trial, and what a rule chooses from it."""

from __future__ import annotations

import itertools
import json
import zlib
from dataclasses import fields
from functools import cached_property
from typing import Any

import numpy as np

from mlir_core import methods
from mlir_core.analysis import selection
from mlir_core.data.domains import Card
from mlir_core.errors import InputError
from mlir_core.experiments import arguments, lookup, planning
from mlir_core.experiments.summary import Benchmark
from mlir_core.lazy import pd
from mlir_core.methods.presets import preset as named_preset
from mlir_core.results import METRICS, Run, Spec


def drawn(card: Card, method: str, trial: int, draw: int, preset: str = "recipe", **fixed: Any) -> dict[str, Any]:
    """A draw's settings; draw 0 is the default. Methods that share a setting get the same value of it."""
    cls = methods.get(method)
    chosen = named_preset(preset)
    settings = methods.resolve(cls, card, chosen.defaults | fixed)
    space = {item.name: item.metadata.get("search") for item in fields(cls.Settings)} | chosen.search
    for name, search in space.items() if draw else []:
        if search and name in settings and name not in fixed:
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
        self.card = card
        self.rule = selection.rule_named(rule)
        names = arguments.methods_of(method)
        targets = card.labelled if target is None else arguments.targets_of(card, target)
        if blank := [card.domain_names[held] for held in targets if held not in card.labelled]:
            raise InputError(f"{blank[0]} has no labels, so a benchmark cannot score it.")
        draws = arguments.count_of("draws", draws)
        trials = arguments.count_of("trials", trials)
        arguments.check_settings(card, names, {name: [value] for name, value in fixed.items()})
        domains = card.labelled
        nested = self.rule == "leave-one-out"
        if nested and len(domains) < 4:
            raise InputError("leave-one-out holds out a source beside the target, so it needs at least four domains.")
        source_sets = {frozenset([held, other]) for held in targets for other in (domains if nested else [held])}
        arguments.check_size(len(names) * draws * trials * len(source_sets))
        # For each method, target and trial: each draw's run, then the runs that also leave out one source.
        self.cells: dict[tuple[str, int, int], list[planning.Plan]] = {}
        versions = {name: planning.version_of(name) for name in names}
        for name, trial, draw in itertools.product(names, range(trials), range(draws)):
            for held in targets:
                settings = drawn(card.without([held]), name, trial, draw, preset, **fixed)
                seen_from = [held, *(other for other in domains if nested and other != held)]
                runs = [
                    planning.spec(card, name, [held, other_target], trial, settings, versions[name])
                    for other_target in seen_from
                ]
                self.cells.setdefault((name, held, trial), []).append(list(zip(seen_from, runs)))

    @cached_property
    def specs(self) -> list[Spec]:
        return list({spec.key: spec for cell in self.cells.values() for plan in cell for _, spec in plan}.values())

    def choices(self) -> dict[tuple[str, int, int], tuple[int, int, Run] | None]:
        """For each cell whose runs are all finished: the chosen draw, checkpoint and run."""
        chosen: dict[tuple[str, int, int], tuple[int, int, Run] | None] = {}
        for key, cell in self.cells.items():
            draws: Any = [[lookup.run(self.card, target, spec, None) for target, spec in plan] for plan in cell]
            if all(map(all, draws)):
                best = selection.select(self.rule, [(runs[0], runs[1:]) for runs in draws])
                chosen[key] = best and (*best, draws[best[0]][0])
        return chosen

    def _status(self, key: tuple[str, int, int], choice: tuple[int, int, Run] | None) -> str:
        """The chosen run's, or why none could be chosen."""
        if choice:
            return choice[2].status
        records = [lookup.find(spec) for plan in self.cells[key] for _, spec in plan]
        diverged = any(record and record.meta["status"] == "diverged" for record in records)
        return "diverged" if diverged else "no validation rows"

    def result(self) -> Benchmark:
        """What is finished so far. A chosen run that has not been probed has no discrepancies."""
        rows = []
        chosen = []
        for key, choice in self.choices().items():
            method, target, trial = key
            row: dict[str, Any] = {
                "dataset": self.card.name,
                "target": self.card.domain_names[target],
                "method": method,
            }
            row |= {"selection": self.rule, "trial": trial, "status": self._status(key, choice)}
            if choice:
                draw, k, run = choice
                run = lookup.run(self.card, target, run.spec) or run
                row |= {name: run.curves[name][k] for name in METRICS}
                row |= {"target_accuracy": float(run.accuracy[k, target, 0]), "draw": draw, "step": run.steps[k]}
                row |= {"settings": json.dumps(run.spec.settings), "precomputed": run.precomputed}
                chosen.append(run.spec)
            rows.append(row)
        return Benchmark(pd.DataFrame(rows, columns=COLUMNS), self.rule, chosen)


COLUMNS = ["dataset", "target", "method", "selection", "trial", "status"]
COLUMNS += [*METRICS, "draw", "step", "settings", "precomputed"]
