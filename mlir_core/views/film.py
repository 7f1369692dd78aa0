"""Training on a 2-D set, as a film."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mlir_core import methods, plots
from mlir_core.experiments.analyses import FRAMES
from mlir_core.experiments.grid import Part
from mlir_core.teaching import explanations
from mlir_core.teaching.scenes import Scene
from mlir_core.views.base import View


@dataclass
class Film(View):
    name = "playground"
    other_analyses = (FRAMES,)

    scene: Scene
    names: Sequence[str] = tuple(methods.DEFAULT)
    reveal: bool = False
    bounded: bool = True

    @cached_property
    def parts(self) -> list[Part]:
        return [self.scene.part(self.names)]

    def figure(self) -> Any:
        entries = self.entries(FRAMES)
        return plots.film(self.data, self.runs, entries, self.reveal, len(self.names), bounded=self.bounded)

    def caption(self) -> str:
        text = explanations.film(self.scene.seed, self.reveal, bounded=self.bounded)
        if any(map(methods.is_reference, self.names)):
            text += " A reference shows its class probabilities, and has no discrepancy."
        return text
