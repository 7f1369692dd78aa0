"""The playground's settings, and the runs that they mean."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from mlir_core import methods
from mlir_core.data.domains import Card
from mlir_core.data.loading import Origin
from mlir_core.experiments import planning

FILM_CHECKPOINTS = 24
WATCHED_STEP = 1


@dataclass(frozen=True)
class Scene:
    """The fields are named as in the playground's URL."""

    set: str = "moons"
    shift: float = 1.0
    sources: int = 3
    inner: float = 3.0  # α
    outer: float = 3.0  # γ
    balanced: bool = True
    bounded: bool = True
    seed: int = 0

    @property
    def origin(self) -> Origin:
        return Origin(self.set, shape={"shift": self.shift, "sources": self.sources})

    def plan(self, card: Card, names: Sequence[str] = methods.DEFAULT) -> planning.Plan:
        """A run of each method, with the last domain as target."""
        settings = dict(
            alpha=self.inner,
            gamma=self.outer,
            balanced=self.balanced,
            bounded=self.bounded,
            checkpoints=FILM_CHECKPOINTS,
        )
        return [(self.sources, planning.spec(card, name, [self.sources], self.seed, settings)) for name in names]
