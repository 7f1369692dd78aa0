"""IRMv1: no source should gain by rescaling the shared classifier's logits."""

from __future__ import annotations

from dataclasses import dataclass

from mlir_core.lazy import Tensor
from mlir_core.methods.base import Method
from mlir_core.methods.model import Batch, Params, one_hot
from mlir_core.methods.settings import Common, around, setting


@dataclass(frozen=True)
class IRMSettings(Common):
    weight: float = setting(1.0, "λ: the weight of the penalty.", around(1))
    delay: float = setting(0.25, "The share of the steps that pass before the penalty starts.", most=1)


class IRM(Method):
    name = "irm"
    title = "IRM"
    version = 1
    reference = "Arjovsky, Bottou, Gulrajani and Lopez-Paz, Invariant risk minimization, 2019"
    Settings = IRMSettings

    def penalty(self, params: Params, z: Tensor, batch: Batch) -> Tensor:
        logits = self.model.classify(params, z)
        error = logits.softmax(1) - one_hot(batch.y.flatten(1), self.model.classes, z)
        slope = (error * logits).sum(1).view_as(batch.y)  # of each row's loss in w, for logits × w at w = 1
        first, second = slope.tensor_split(2, dim=2)  # the product of two halves estimates the square without bias
        started = batch.step >= self.settings.delay * self.settings.steps
        return started * self.settings.weight * (first.mean(2) * second.mean(2)).mean(1)
