"""Running a reference. Its class probabilities serve as its embedding, so it is evaluated and drawn like any run."""

from __future__ import annotations

from typing import Any

import numpy as np

from mlir_core.lazy import Tensor, torch
from mlir_core.methods.model import Model, Params, Rows
from mlir_core.methods.references import Reference
from mlir_core.results import Spec
from mlir_core.store import Entry
from mlir_core.training.batches import Sources
from mlir_core.training.evaluation import summarise
from mlir_core.training.splits import Split

ROWS_AT_ONCE = 4096


class Probabilities:
    """A fitted reference, in the shape of an embedding."""

    def __init__(self, reference: type[Reference], sources: Sources, settings: dict[str, Any], seed: int) -> None:
        self.classifier = reference.classifier(settings, seed).fit(np.asarray(sources.rows), sources.labels)
        self.width = len(self.classifier.classes_)

    def init(self, generator: torch.Generator | None = None) -> Params:
        """The classifier that passes them on unchanged, with a run axis of one."""
        return {"classifier.weight": torch.eye(self.width)[None], "classifier.bias": torch.zeros(1, self.width, 1)}

    def embed(self, params: Params, batch: Rows) -> tuple[Tensor, dict[str, Tensor]]:
        return self._probabilities(batch.x[0].numpy()).T[None].float(), {}

    def _probabilities(self, x: np.ndarray) -> Tensor:
        """For a classifier that gives only scores, their softmax, which keeps its predictions and its ranking."""
        if hasattr(self.classifier, "predict_proba"):
            return torch.tensor(self.classifier.predict_proba(x))
        if not hasattr(self.classifier, "decision_function"):
            return torch.eye(self.width)[self.classifier.predict(x)]
        scores = self.classifier.decision_function(x)
        return torch.tensor(np.c_[0 * scores, scores] if scores.ndim == 1 else scores).softmax(1)


def run(reference: type[Reference], spec: Spec, part: Split) -> dict[str, Entry]:
    """Its entries by kind, with one checkpoint at step 0."""
    fitted = Probabilities(reference, part.sources, spec.settings, spec.seed)
    figures = part.evaluation.measure(Model(fitted, fitted.width), fitted.init(), ROWS_AT_ONCE, last=True)
    log = {f"0/{name}": value[0] for name, value in figures.items()}
    return summarise(part.evaluation, log, [0], diverged=False)
