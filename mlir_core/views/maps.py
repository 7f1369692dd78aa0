"""Where one method beats another on a 2-D set, over the usual values of two settings."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mlir_core import plots
from mlir_core.experiments import grid, planning
from mlir_core.experiments.gallery import SEEDS
from mlir_core.readers import loading
from mlir_core.results import Results
from mlir_core.teaching import readings
from mlir_core.views.base import View

AXES = [("shift", "alpha"), ("shift", "sources"), ("shift", "rows"), ("m", "order")]  # of the precomputed maps


@dataclass
class DifferenceMap(View):
    name = "difference"

    plane: str
    axes: tuple[str, str]
    pair: tuple[str, str] = ("invariance", "erm")

    @cached_property
    def parts(self) -> list[grid.Part]:
        origin = loading.Origin(self.plane)
        varied: dict[str, Any] = {axis: grid.USUAL_VALUES[axis] for axis in self.axes}
        return grid.plan(loading.open_origin(origin).card, origin, target="D", seeds=SEEDS, **varied)

    def figure(self) -> Any:
        return plots.difference_map(Results(self.runs), *self.pair, axes=self.axes)

    def caption(self) -> str:
        notes = ["Where α and γ are not an axis, they are 1.", *planning.caveats(run.spec for run in self.runs)]
        return " ".join([readings.difference(f"{SEEDS} seeds"), *notes])
