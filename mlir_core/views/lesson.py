"""A lesson's answer: every seed of its evidence, and a film of the typical one."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mlir_core import plots
from mlir_core.experiments.analyses import FRAMES
from mlir_core.experiments.grid import Part
from mlir_core.lazy import pd
from mlir_core.results import Measure
from mlir_core.teaching import explanations
from mlir_core.teaching.lessons import Lesson
from mlir_core.views import captions
from mlir_core.views.base import View


@dataclass
class Evidence(View):
    name = "lesson"

    lesson: Lesson
    bounded: bool = True

    @cached_property
    def parts(self) -> list[Part]:
        return self.lesson.parts()

    @cached_property
    def table(self) -> pd.DataFrame:
        return self.lesson.evidence()

    def figure(self) -> Any:
        return plots.dots(self.table, self.lesson.shown_metrics(self.bounded), by="arm")

    def caption(self) -> str:
        seeds = captions.counted(self.table, "arm", "seed")
        metrics = set(self.lesson.shown_metrics(self.bounded))
        asks = [explanations.measure(bounded) for bounded in (True, False) if metrics & set(Measure.of(bounded))]
        return " ".join([f"A small dot is one seed; a large one is the mean of {seeds}, with its 95% interval.", *asks])


@dataclass
class LessonFilm(View):
    """Its runs are chosen from the evidence, so that must be finished first."""

    name = "playground"
    other_analyses = (FRAMES,)

    lesson: Lesson
    bounded: bool = True
    reveal: bool = False

    @cached_property
    def parts(self) -> list[Part]:
        return self.lesson.film_parts()

    def figure(self) -> Any:
        asked = self.lesson.asked(self.bounded)
        labels = [arm.label for arm in self.lesson.arms]
        return plots.film(self.data, self.runs, self.entries(FRAMES), self.reveal, 0, asked, labels, self.bounded)

    def caption(self) -> str:
        return explanations.film(self.runs[0].spec.seed, self.reveal, self.lesson.asked(self.bounded), self.bounded)
