"""Collecting what the gallery holds of a data set: curves, matrices and 2-D pictures, and no image or weight."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from mlir_core import store
from mlir_core.data import builtin
from mlir_core.data.domains import Domains
from mlir_core.experiments import analyses, benchmark_cache, computing, lookup, planning
from mlir_core.experiments.analyses import GEOMETRY, INPUT_PROBE, PROBE, UNWEIGHTED_PROBE, Analysis
from mlir_core.experiments.search import Search
from mlir_core.readers import loading
from mlir_core.readers.loading import Origin
from mlir_core.results import Spec

PERPLEXITIES = [5, 30, 100]
SEEDS = 5


class Pack:
    """Computes what it is asked for, through the user's cache, and collects the entries."""

    def __init__(self, device: str | None) -> None:
        self.device = device
        self.entries = dict[tuple[str, str], bytes]()

    def open(self, origin: Origin) -> Domains:
        data = loading.open_origin(origin)
        if origin.name not in builtin.PLANES:
            self.entries["cards", origin.key] = store.Entry({"card": asdict(data.card)}).to_bytes()
        return data

    def add(self, data: Domains, specs: Iterable[Spec], *analyses: Analysis) -> None:
        specs = list(specs)
        for analysis in analyses or [None]:
            computing.ensure([(data, spec) for spec in specs], analysis, self.device)
        parts = [part for analysis in analyses for part in analysis.parts]
        for spec in specs:
            addresses = [part.address(spec.repeat if lookup.is_of_repeat(spec, part) else spec) for part in parts]
            for address in [("runs", spec.key), *addresses]:
                self.entries[address] = store.require(*address).to_bytes()

    def sweep(self, data: Domains, *analyses: Analysis, **options: Any) -> list[Spec]:
        specs = [spec for _, spec in planning.sweep(data.card, **{"seeds": SEEDS, **options})]
        self.add(data, specs, *analyses)
        return specs

    def pictures(self, data: Domains, specs: list[Spec], inputs: bool = False) -> None:
        for kind, perplexity in [("pca", 0), *(("tsne", value) for value in PERPLEXITIES)]:
            self.add(data, specs, analyses.projection(kind, perplexity, inputs))

    def opening_views(self, data: Domains, target: str | None) -> None:
        """Compare for every target; Features and Geometry for this one, or for all."""
        self.sweep(data, PROBE, UNWEIGHTED_PROBE)
        first = self.sweep(data, GEOMETRY, target=target, seeds=1)
        self.pictures(data, first)
        before = [spec for spec in first if spec.method == "erm"]
        self.pictures(data, before, inputs=True)
        self.add(data, before, INPUT_PROBE)

    def benchmark(self, data: Domains, names: list[str]) -> None:
        for rule in ("source", "oracle"):
            options: dict[str, Any] = {"method": names, "draws": 20, "trials": 3, "rule": rule}
            search = Search(data.card, **options)
            self.add(data, search.specs)
            self.add(data, search.result().chosen, PROBE)
            for address, entry in benchmark_cache.entries(data.card, options, search.result()).items():
                self.entries[address] = entry.to_bytes()
