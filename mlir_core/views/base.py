"""What every view has."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from mlir_core.data.domains import Domains
from mlir_core.experiments import computing, lookup, running
from mlir_core.experiments.analyses import PROBE, Analysis
from mlir_core.experiments.grid import Part
from mlir_core.readers import loading
from mlir_core.results import Run
from mlir_core.store import Entry


class View:
    """A subclass is a dataclass. Its fields and its runs are all that its figure depends on."""

    name: str  # of its figure, on a page and as a file
    analyses: Sequence[Analysis] = (PROBE,)  # what it needs of each run

    @cached_property
    def parts(self) -> list[Part]:
        """The runs that it needs, by data set."""
        raise NotImplementedError

    def figure(self) -> Any:
        raise NotImplementedError

    def caption(self) -> str:
        """How to read the figure, in Markdown."""
        raise NotImplementedError

    @cached_property
    def data(self) -> Domains:
        """The rows of its first part."""
        return loading.open_origin(self.parts[0].origin)

    @cached_property
    def runs(self) -> list[Run]:
        """Those that are finished, with all their analyses."""
        probe = PROBE if PROBE in self.analyses else None
        runs = [run for part in self.parts for run in running.collect(part.card, part.plan, probe).runs]
        return [run for run in runs if all(lookup.find(run.spec, analysis) for analysis in self.analyses)]

    def entries(self, analysis: Analysis) -> list[Entry]:
        return [entry for run in self.runs if (entry := lookup.find(run.spec, analysis))]

    def compute(self) -> None:
        """Train and measure what is missing, in this process."""
        for part, analysis in itertools.product(self.parts, self.analyses):
            if missing := lookup.missing(part.specs, analysis):
                data = loading.open_origin(part.origin)
                computing.ensure([(data, spec) for spec in missing], analysis)
