"""MLDG, first order: a step that helps the other sources should also help the one that is left out."""

from __future__ import annotations

from dataclasses import dataclass

from mlir_core.lazy import torch
from mlir_core.methods.base import Method
from mlir_core.methods.model import Batch, Params, moved, plus
from mlir_core.methods.settings import Common, around, setting


@dataclass(frozen=True)
class MLDGSettings(Common):
    weight: float = setting(1.0, "β: the weight of the meta-test loss.", around(1))
    step_size: float = setting(0.01, "The size of the plain gradient step to θ′.", around(1))


class MLDG(Method):
    name = "mldg"
    title = "MLDG"
    version = 1
    reference = "Li, Yang, Song and Hospedales, Learning to generalize: meta-learning for domain generalization, 2018"
    Settings = MLDGSettings

    def gradients(self, params: Params, batch: Batch) -> Params:
        order = (torch.arange(self.sources, device=batch.y.device) + batch.step) % self.sources
        inner = self.task_gradient(params, batch.of(order[None, 1:]))
        outer = self.task_gradient(moved(params, inner, -self.settings.step_size), batch.of(order[None, :1]))
        return plus(inner, outer, self.settings.weight)
