"""What every view has."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from mlir_core.data.domains import Domains
from mlir_core.experiments import computing, lookup, running
from mlir_core.experiments.analyses import PROBE, Analysis
from mlir_core.experiments.grid import Part
from mlir_core.readers import loading
from mlir_core.results import Run, Spec
from mlir_core.store import Entry


class View:
    """A subclass is a dataclass. Its fields and its runs are all that its figure depends on."""

    name: str  # of its figure, on a page and as a file
    probe: Analysis | None = PROBE  # it gives the runs their discrepancy curves
    other_analyses: Sequence[Analysis] = ()

    @cached_property
    def parts(self) -> list[Part]:
        """The runs that it needs, by data set."""
        raise NotImplementedError

    def figure(self) -> Any:
        raise NotImplementedError

    def caption(self) -> str:
        """How to read the figure, in Markdown."""
        raise NotImplementedError

    @property
    def analyses(self) -> list[Analysis]:
        return list(filter(None, [self.probe, *self.other_analyses]))

    @property
    def key(self) -> Any:
        """All that its figure depends on, as JSON."""
        return [repr(self), [(run.spec.key, run.target, run.precomputed) for run in self.runs]]

    @property
    def data(self) -> Domains:
        """The rows of its first part."""
        return loading.open_cached(self.parts[0].origin)

    @cached_property
    def runs(self) -> list[Run]:
        """Those that are finished, with all their analyses."""
        runs = []
        for part in self.parts:
            finished = running.collect(part.card, part.plan, self.probe).runs
            runs += [replace(run, variant="fine-tuned") for run in finished] if part.origin.finetune else finished
        return [run for run in runs if all(lookup.find(run.spec, analysis) for analysis in self.other_analyses)]

    def entries(self, analysis: Analysis) -> list[Entry]:
        return [entry for run in self.runs if (entry := lookup.find(run.spec, analysis))]

    def repeat_note(self) -> str:
        """What a user must be told if any of its analyses was made of a run's repeat."""
        specs = [run.spec for run in self.runs if run.probed_repeat or self.other_analyses]
        return lookup.repeat_note(specs, *self.analyses)

    def wanted(self, part: Part) -> Iterable[tuple[Spec, Analysis]]:
        """The analyses that this part may still lack, in the order in which to compute them."""
        finished = {run.spec.key for run in self.runs}
        return itertools.product([spec for spec in part.specs if spec.key not in finished], self.analyses)

    def refresh(self) -> None:
        """Look the runs up again when they are next used."""
        vars(self).pop("runs", None)

    def compute(self) -> None:
        """Train and measure what is missing, in this process."""
        for part in self.parts:
            missing = [(spec, analysis) for spec, analysis in self.wanted(part) if lookup.missing([spec], analysis)]
            for analysis in {repr(analysis): analysis for _, analysis in missing}.values():
                data = loading.open_cached(part.origin)
                computing.ensure([(data, spec) for spec, needed in missing if needed == analysis], analysis)
                self.refresh()
