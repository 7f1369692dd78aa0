"""The precomputed sweeps of the 2-D sets, over the usual values of two settings."""

from __future__ import annotations

from mlir_core.experiments import grid
from mlir_core.readers import loading
from mlir_core.views.choices import Choices
from mlir_core.views.sweep import Sweep

AXES = [("shift", "alpha"), ("shift", "sources"), ("shift", "rows"), ("m", "order")]


def sweep(name: str, axes: tuple[str, str]) -> Sweep:
    origin = loading.Origin(name)
    choices = Choices(origin, loading.open_origin(origin).card, ["D"])
    return Sweep(choices, {axis: grid.USUAL_VALUES[axis] for axis in axes})
