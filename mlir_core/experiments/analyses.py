"""What can be measured of a trained run.

An *analysis* is a module with a VERSION and `compute(jobs, device, **options)`, such as `analysis.probe`.
It is keyed apart from training, so improving one retrains nothing.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from importlib import import_module
from types import ModuleType
from typing import Any

from mlir_core import store
from mlir_core.analysis import frames, geometry, inputs, predictions, probe
from mlir_core.analysis import projection as pictures
from mlir_core.analysis import step as watching
from mlir_core.results import Spec


@dataclass(frozen=True)
class Analysis:
    module: str  # by name, so that it can be sent to a worker as JSON
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def code(self) -> ModuleType:
        return import_module(self.module)

    @property
    def kind(self) -> str:
        return self.module.rpartition(".")[2]

    @property
    def parts(self) -> list[Analysis]:
        """What it stores, each under its own key. So a run can gain one measure of the probe and keep the other."""
        return [self, Analysis(self.module, self.options | {"bounded": True})] if self.kind == "probe" else [self]

    def address(self, spec: Spec) -> tuple[str, str]:
        """Its kind and key in the store."""
        return self.kind, store.key_prefix(spec.key) + store.digest(spec.key, self.code.VERSION, self.options)


PROBE = Analysis(probe.__name__)
UNWEIGHTED_PROBE = Analysis(probe.__name__, {"weighted": False})
GEOMETRY = Analysis(geometry.__name__)
FRAMES = Analysis(frames.__name__)
INPUT_PROBE = Analysis(inputs.__name__)
PREDICTIONS = Analysis(predictions.__name__)


def projection(kind: str = "tsne", perplexity: int = 30, inputs: bool = False) -> Analysis:
    """A 2-D picture of a run's embedding, or of its inputs."""
    options = {"kind": kind, "perplexity": perplexity if kind == "tsne" else 0, "inputs": inputs}
    return Analysis(pictures.__name__, options)


def one_step(step: int) -> Analysis:
    return Analysis(watching.__name__, {"step": step})
