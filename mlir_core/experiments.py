"""Sweep and benchmark: look up, train what is missing, store, and return the results."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mlir_core import loading, planning, progress, protocol, reading_time, runcache, training_time
from mlir_core.data import tables
from mlir_core.data.domains import Card, Domains
from mlir_core.errors import InputError
from mlir_core.results import Results, Run, Spec
from mlir_core.store import Entry

Data = Domains | loading.Origin | str | Path


def _announce_reading(origin: loading.Origin) -> None:
    """Say how long new images will take. A table is not parsed just to learn whether it lists any."""
    if loading.at_hand(origin) or origin.path.suffix.lower() in tables.SUFFIXES:
        return
    if (reading := reading_time.estimate(origin)).images:
        print(f"{reading.describe(1 / training_time.TWO_CORES)}.", file=sys.stderr)


class Opened:
    """A data set whose rows are read only if something has to be trained."""

    def __init__(self, data: Data, device: str | None = None, scheduler: str | None = None) -> None:
        self.source = loading.Origin(str(data)) if isinstance(data, str | Path) else data
        self.device, self.scheduler = device, scheduler
        if device not in (None, "cpu") and not (scheduler and device == "cuda"):
            from mlir_core.training.runs import pick_device

            pick_device(device)
        known = None
        if isinstance(origin := self.source, loading.Origin):
            named = origin.absent or origin.shipped_features or origin.name in loading.BUILT_IN
            known = loading.describe(origin) if named else None
        self.card: Card = known or self.rows().card

    def rows(self) -> Domains:
        if isinstance(self.source, loading.Origin):
            _announce_reading(self.source)
            self.source = loading.open_origin(self.source, self.device)
        if not isinstance(self.source, Domains):
            raise InputError(
                f"The data must be a name, a path, or what mlir.load returns; not {type(self.source).__name__}."
            )
        return self.source

    def finish(self, specs: Sequence[Spec], analysis: runcache.Analysis | None, announce: bool = False) -> None:
        todo = runcache.missing(specs, analysis)
        if announce:
            new = runcache.missing(todo)
            cost = (
                f", about {progress.duration(planning.seconds(self.card, new, bool(analysis)))} on two CPU cores"
                if new
                else ""
            )
            print(
                f"{len(specs):,} runs: {len(specs) - len(new):,} cached, {len(new):,} to train{cost}.", file=sys.stderr
            )
        if todo:
            runcache.ensure([(self.rows(), spec) for spec in todo], analysis, self.device, self.scheduler)
        if analysis:
            planning.warn_of([runcache.repeat_note(specs, analysis)])


def sweep(
    data: Data,
    *,
    target: str | Sequence[str] | None = None,
    method: str | Sequence[str] | None = None,
    alpha: float | Sequence[float] | None = None,
    gamma: float | Sequence[float] | None = None,
    seeds: int = 3,
    preset: str = "recipe",
    weighted: bool = True,
    device: str | None = None,
    scheduler: str | None = None,
    announce: bool = False,
    **settings: Any,
) -> Results:
    """Train and measure every combination of target, method, setting and seed.

    By default: each domain in turn as target; ERM, invariance and bilevel; α = γ = 1; seeds 0 to 2.
    Any other setting, such as `steps` or `m`, also takes a value or a list. With `weighted=False` the discrepancies
    count rows equally instead of classes. `announce` first prints the number of runs and a time estimate.
    """
    opened, probe = Opened(data, device, scheduler), runcache.PROBE if weighted else runcache.UNWEIGHTED_PROBE
    grid = {"alpha": alpha, "gamma": gamma, **settings}
    plan = planning.sweep(opened.card, target=target, method=method, seeds=seeds, preset=preset, **grid)
    specs = [spec for _, spec in plan]
    planning.warn_of(planning.caveats(specs))
    opened.finish(specs, probe, announce or opened.card.kind == "images")
    return collect(opened.card, plan, probe)


def collect(card: Card, plan: planning.Plan, probe: runcache.Analysis | None = runcache.PROBE) -> Results:
    """Those of the planned runs that are finished."""
    return Results([run for target, spec in plan if (run := runcache.run(card, target, spec, probe))])


def benchmark(
    data: Data,
    *,
    method: str | Sequence[str] | None = None,
    target: str | Sequence[str] | None = None,
    draws: int = 20,
    trials: int = 3,
    selection: str = "source",
    preset: str = "recipe",
    device: str | None = None,
    scheduler: str | None = None,
    **fixed: Any,
) -> protocol.Benchmark:
    """DomainBed's protocol: for each target, draw settings, choose one by the `selection` rule, and repeat."""
    opened, fixed = Opened(data, device, scheduler), {name: value for name, value in fixed.items() if value is not None}
    search = protocol.Search(
        opened.card, method=method, target=target, draws=draws, trials=trials, rule=selection, preset=preset, **fixed
    )
    planning.warn_of(planning.caveats(search.specs))
    opened.finish(search.specs, None, announce=True)
    opened.finish(search.result().chosen, runcache.PROBE)
    return search.result()


def analyse(data: Domains, runs: Sequence[Run], analysis: runcache.Analysis) -> list[Entry]:
    """An analysis of each run, such as `runcache.GEOMETRY` or `runcache.projection("tsne", 30)`."""
    runcache.ensure([(data, run.spec) for run in runs], analysis)
    planning.warn_of([runcache.repeat_note([run.spec for run in runs], analysis)])
    return [entry for run in runs if (entry := runcache.find(run.spec, analysis))]
