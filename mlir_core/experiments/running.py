"""Sweep and benchmark: look up, train what is missing, store, and return the results."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mlir_core import devices, progress
from mlir_core.data.domains import Card, Domains
from mlir_core.errors import InputError
from mlir_core.experiments import (
    analyses,
    arguments,
    computing,
    grid,
    lookup,
    planning,
    reading_time,
    records,
    training_time,
)
from mlir_core.experiments.analyses import Analysis
from mlir_core.experiments.search import Search
from mlir_core.experiments.summary import Benchmark
from mlir_core.readers import loading, tables
from mlir_core.results import Results, Run, Spec
from mlir_core.store import Entry
from mlir_core.training import own_network

Data = Domains | loading.Origin | str | Path
FAILURES = {
    "diverged": "They are left out of the means and the differences, and their settings cannot be chosen.",
    "collapsed": "Each has shrunk its embedding to a point, or predicts one class for every row. They are counted, "
    "but a low discrepancy is then meaningless. Lower α or γ, or balance the batches if a class is rare.",
}


def _announce_reading(origin: loading.Origin) -> None:
    """Say how long new images will take. A table is not parsed just to learn whether it lists any."""
    if loading.opens_quickly(origin) or tables.suffix(origin.path) in tables.SUFFIXES:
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
        card = loading.describe(origin) if named else None
        return None if card and card.questions else card

    def rows(self) -> Domains:
        if isinstance(self.source, loading.Origin):
            _announce_reading(self.source)
            self.source = loading.open_origin(self.source, self.device)
        if not isinstance(self.source, Domains):
            given = type(self.source).__name__
            raise InputError(f"The data must be a name, a path, or what mlir.load returns; not {given}.")
        loading.report(self.source)
        return self.source

    @property
    def origin(self) -> loading.Origin | None:
        return self.source if isinstance(self.source, loading.Origin) else self.rows().origin

    def network_settings(self, network: own_network.MakeNetwork | None, given: dict[str, Any]) -> dict[str, Any]:
        """The settings that stand for a user's network, if there is one."""
        if network is not None and self.scheduler:
            raise InputError("Your own network trains on this computer only. Leave out the scheduler.")
        return {} if network is None else own_network.register(network, self.card, given)

    def finish(self, specs: Sequence[Spec], analysis: Analysis | None, announce: bool = False) -> None:
        """Compute what is missing of these runs and their analysis."""
        self.finish_parts([grid.Part(grid.AS_GIVEN, self.card, [(0, spec) for spec in specs])], analysis, announce)

    def finish_parts(self, parts: list[grid.Part], analysis: Analysis | None, announce: bool = False) -> None:
        """The same for the parts of a grid. They train together."""
        if announce:
            _announce_training(parts, analysis)
        jobs = []
        for part in parts:
            if todo := lookup.missing(part.specs, analysis):
                rows = self.rows() if part.origin == grid.AS_GIVEN else loading.open_origin(part.origin)
                if rows.card.fingerprint != part.card.fingerprint:
                    raise InputError(f"These rows of {rows.card.name} differ from the gallery's. Run this again.")
                jobs += [(rows, spec) for spec in todo]
        computing.ensure(jobs, analysis, self.device, self.scheduler)
        if analysis:
            progress.tell([lookup.repeat_note([spec for part in parts for spec in part.specs], analysis)])


def _announce_training(parts: list[grid.Part], analysis: Analysis | None) -> None:
    missing = [(part.card, lookup.missing(part.specs)) for part in parts]
    training = sum(sum(training_time.each(card, specs).values()) for card, specs in missing)
    measuring = sum(training_time.of_analysis(card, spec, analysis) for card, specs in missing for spec in specs)
    seconds = (training + measuring) / training_time.TWO_CORES
    total = sum(len(part.plan) for part in parts)
    new = sum(len(specs) for _, specs in missing)
    cost = f", about {progress.duration(seconds)} on two CPU cores" if new else ""
    print(f"{total:,} runs: {total - new:,} cached, {new:,} to train{cost}.", file=sys.stderr)


def sweep(
    data: Data,
    *,
    target: str | Sequence[str] | None = None,
    method: Any = None,
    network: own_network.MakeNetwork | None = None,
    alpha: float | Sequence[float] | None = None,
    gamma: float | Sequence[float] | None = None,
    seeds: int = 3,
    preset: str = "recipe",
    weighted: bool = True,
    device: str | None = None,
    scheduler: str | None = None,
    announce: bool = False,
    fresh: bool = False,
    **settings: Any,
) -> Results:
    """Train and measure every combination of target, method, setting and seed.

    By default: each domain in turn as target; ERM, invariance and bilevel; α = γ = 1; seeds 0 to 2.
    A method is a name or a scikit-learn classifier. `network` is a function that returns a fresh `nn.Module`.
    Any other setting, such as `steps` or `m`, also takes a value or a list, as do a 2-D set's `shift`, `sources` and
    `rows`. With `weighted=False` the discrepancies count rows equally instead of classes. `fresh` takes seeds that no
    other sweep has, and new rows of a 2-D set. `announce` first prints the number of runs and a time estimate.
    """
    lazy = LazyData(data, device, scheduler)
    probe = analyses.PROBE if weighted else analyses.UNWEIGHTED_PROBE
    options: dict[str, Any] = {"target": target, "method": method, "alpha": alpha, "gamma": gamma, **settings}
    options = arguments.reusable(options) | lazy.network_settings(network, settings)
    options |= {"seeds": seeds, "preset": preset, "fresh": fresh}
    parts = grid.plan(lazy.card, **options)
    arguments.check_lists_are_used(lazy.card, options)
    specs = [spec for part in parts for spec in part.specs]
    progress.tell(planning.caveats(specs))
    lazy.finish_parts(parts, probe, announce or lazy.card.streams_images)
    record = records.of("sweep", lazy.origin, lazy.card, options | {"weighted": weighted}, specs)
    runs = [run for part in parts for run in collect(part.card, part.plan, probe).runs]
    progress.tell(failures(runs))
    return Results(runs, record)


def failures(runs: Sequence[Run]) -> list[str]:
    """How many runs diverged or collapsed, and what becomes of them."""
    statuses = Counter(run.status for run in runs)
    return [
        f"{statuses[name]:,} of {len(runs):,} runs {name}. {why}" for name, why in FAILURES.items() if statuses[name]
    ]


def collect(card: Card, plan: planning.Plan, probe: Analysis | None = analyses.PROBE) -> Results:
    """Those of the planned runs that are finished."""
    return Results([run for target, spec in plan if (run := lookup.run(card, target, spec, probe))])


def benchmark(
    data: Data,
    *,
    method: Any = None,
    network: own_network.MakeNetwork | None = None,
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
    fixed |= lazy.network_settings(network, fixed)
    options: dict[str, Any] = {"target": target, "method": method, "draws": draws, "trials": trials, "preset": preset}
    options = arguments.reusable(options)
    shapes, fixed = grid.split(lazy.card, options["method"], fixed)
    if any(len(values) > 1 for values in shapes.values()):
        raise InputError("A benchmark takes one value of shift, sources and rows. To vary them, use a sweep.")
    if shapes:
        shape = lazy.card.shape | {name: values[0] for name, values in shapes.items()}
        lazy = LazyData(loading.Origin(lazy.card.name, shape=shape), device, scheduler)
    search = Search(lazy.card, rule=selection, **options, **fixed)
    progress.tell(planning.caveats(search.specs))
    lazy.finish(search.specs, None, announce=True)
    lazy.finish(search.result().chosen, analyses.PROBE)
    result = search.result()
    options |= {"selection": selection, **fixed}
    return replace(result, record=records.of("benchmark", lazy.origin, lazy.card, options, result.chosen))


def analyse(data: Domains, runs: Sequence[Run], analysis: Analysis) -> list[Entry]:
    """An analysis of each run, such as `mlir.GEOMETRY` or `mlir.projection("tsne", 30)`."""
    if not isinstance(data, Domains) or any(run.spec.data != data.card.fingerprint for run in runs):
        raise InputError("analyse takes what mlir.load returned, and runs that were trained on exactly those data.")
    computing.ensure([(data, run.spec) for run in runs], analysis)
    progress.tell([lookup.repeat_note([run.spec for run in runs], analysis)])
    return [entry for run in runs if (entry := lookup.find(run.spec, analysis))]
