"""The schedule that IRM and V-REx share: fit the sources first, and then bring in a penalty that may be very heavy."""

from dataclasses import dataclass
from typing import ClassVar

from mlir_core.lazy import Tensor
from mlir_core.methods.base import Method
from mlir_core.methods.model import Batch
from mlir_core.methods.settings import Common, log_uniform, setting


@dataclass(frozen=True)
class AnnealedSettings(Common):
    weight: float = setting(
        1.0, "λ: the weight of the penalty. During the delay it is at most 1.", log_uniform(0.1, 1e5)
    )
    delay: float = setting(0.1, "The share of the steps before λ applies in full.", log_uniform(2e-4, 2), most=2)


class Annealed(Method):
    Settings: ClassVar[type] = AnnealedSettings

    def started(self, step: Tensor) -> Tensor:
        return step >= self.settings.delay * self.settings.steps  # [R]

    def weight_now(self, batch: Batch) -> Tensor:
        return self.settings.weight.where(self.started(batch.step), self.settings.weight.clamp(max=1))

    def restarts(self, batch: Batch) -> Tensor:
        """Reset Adam when the penalty starts. Its small second moments would make the next steps huge."""
        return self.started(batch.step) & ~self.started(batch.step - 1)
