"""Sweep and benchmark: look up, train what is missing, store, and return the results."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mlir_core import devices, progress
from mlir_core.data import loading, tables
from mlir_core.data.domains import Card, Domains
from mlir_core.errors import InputError
from mlir_core.experiments import analyses, computing, lookup, planning, reading_time, training_time
from mlir_core.experiments.analyses import Analysis
from mlir_core.experiments.search import Search
from mlir_core.experiments.summary import Benchmark
from mlir_core.results import Results, Run, Spec
from mlir_core.store import Entry

Data = Domains | loading.Origin | str | Path


def _announce_reading(origin: loading.Origin) -> None:
    """Say how long new images will take. A table is not parsed just to learn whether it lists any."""
    if loading.at_hand(origin) or origin.path.suffix.lower() in tables.SUFFIXES:
        return
    if (reading := reading_time.estimate(origin)).images:
        print(f"{reading.describe(1 / training_time.TWO_CORES)}.", file=sys.stderr)


class LazyData:
    """A data set whose rows are read only if something has to be trained."""

    def __init__(self, data: Data, device: str | None = None, scheduler: str | None = None) -> None:
        self.source = loading.Origin(str(data)) if isinstance(data, str | Path) else data
        self.device = device
        self.scheduler = scheduler
        if device not in (None, "cpu") and not (scheduler and device == "cuda"):
            devices.requested(device)  # refuse it before any long work
        self.card = self._card_of_a_named_set() or self.rows().card

    def _card_of_a_named_set(self) -> Card | None:
        origin = self.source
        if not isinstance(origin, loading.Origin):
            return None
        named = origin.absent or origin.shipped_features or origin.name in loading.BUILT_IN
        return loading.describe(origin) if named else None

    def rows(self) -> Domains:
        if isinstance(self.source, loading.Origin):
            _announce_reading(self.source)
            self.source = loading.open_origin(self.source, self.device)
        if not isinstance(self.source, Domains):
            given = type(self.source).__name__
            raise InputError(f"The data must be a name, a path, or what mlir.load returns; not {given}.")
        return self.source

    def finish(self, specs: Sequence[Spec], analysis: Analysis | None, announce: bool = False) -> None:
        """Compute what is missing of these runs and their analysis."""
        todo = lookup.missing(specs, analysis)
        if announce:
            new = lookup.missing(todo)
            seconds = training_time.seconds(self.card, new, probed=bool(analysis))
            counts = f"{len(specs):,} runs: {len(specs) - len(new):,} cached, {len(new):,} to train"
            cost = f", about {progress.duration(seconds)} on two CPU cores" if new else ""
            print(f"{counts}{cost}.", file=sys.stderr)
        if todo:
            computing.ensure([(self.rows(), spec) for spec in todo], analysis, self.device, self.scheduler)
        if analysis:
            progress.tell([lookup.repeat_note(specs, analysis)])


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
    lazy = LazyData(data, device, scheduler)
    probe = analyses.PROBE if weighted else analyses.UNWEIGHTED_PROBE
    grid = {"alpha": alpha, "gamma": gamma, **settings}
    plan = planning.sweep(lazy.card, target=target, method=method, seeds=seeds, preset=preset, **grid)
    specs = [spec for _, spec in plan]
    progress.tell(planning.caveats(specs))
    lazy.finish(specs, probe, announce or lazy.card.streams_images)
    return collect(lazy.card, plan, probe)


def collect(card: Card, plan: planning.Plan, probe: Analysis | None = analyses.PROBE) -> Results:
    """Those of the planned runs that are finished."""
    return Results([run for target, spec in plan if (run := lookup.run(card, target, spec, probe))])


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
) -> Benchmark:
    """DomainBed's protocol: for each target, draw settings, choose one by the `selection` rule, and repeat."""
    lazy = LazyData(data, device, scheduler)
    fixed = {name: value for name, value in fixed.items() if value is not None}
    search = Search(
        lazy.card, method=method, target=target, draws=draws, trials=trials, rule=selection, preset=preset, **fixed
    )
    progress.tell(planning.caveats(search.specs))
    lazy.finish(search.specs, None, announce=True)
    lazy.finish(search.result().chosen, analyses.PROBE)
    return search.result()


def analyse(data: Domains, runs: Sequence[Run], analysis: Analysis) -> list[Entry]:
    """An analysis of each run, such as `mlir.GEOMETRY` or `mlir.projection("tsne", 30)`."""
    computing.ensure([(data, run.spec) for run in runs], analysis)
    progress.tell([lookup.repeat_note([run.spec for run in runs], analysis)])
    return [entry for run in runs if (entry := lookup.find(run.spec, analysis))]
