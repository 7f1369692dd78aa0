"""Adam with a learning rate for each run, which torch's own does not offer."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mlir_core.lazy import torch
from mlir_core.methods.model import Params, number, per_run

if TYPE_CHECKING:
    from torch import Tensor

BETA2, EPSILON = 0.999, 1e-8


class Adam:
    """All of its state is in tensors that are updated in place, so a CUDA graph can replay a step."""

    def __init__(self, params: Params, beta1: Tensor | float = 0.9) -> None:
        self.params, self.beta1 = params, beta1
        self.first = {name: torch.zeros_like(value) for name, value in params.items()}
        self.second = {name: torch.zeros_like(value) for name, value in params.items()}
        self.count = next(iter(self.first.values())).new_zeros(())

    def descend(self, grads: Params, lr: Tensor | float) -> None:
        beta1, lr = number(self.beta1), number(lr)
        with torch.no_grad():
            self.count += 1
            count = number(self.count)
            correction = (1 - BETA2**count) ** 0.5
            rate, epsilon, pull = lr * (-correction / (1 - beta1**count)), EPSILON * correction, 1 - beta1
            for name, grad in grads.items():
                first = self.first[name].lerp_(grad, per_run(pull, grad))
                second = self.second[name].mul_(BETA2).addcmul_(grad, grad, value=1 - BETA2)
                scale = second.sqrt().add_(epsilon)
                if isinstance(rate, float):
                    self.params[name].addcdiv_(first, scale, value=max(rate, -1e38))  # torch refuses more
                else:
                    self.params[name].addcmul_(torch.div(first, scale, out=scale), per_run(rate, grad))

    def state(self) -> Params:
        groups = {"value": self.params, "first": self.first, "second": self.second, "count": {"": self.count}}
        return {f"{group}/{name}": value for group, tensors in groups.items() for name, value in tensors.items()}
