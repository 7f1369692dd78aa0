"""Jia and Zhang's bilevel method: meta-training (Algorithm 1), then meta-test (Algorithm 2), which is invariance."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from mlir_core.lazy import torch
from mlir_core.methods.adam import EPSILON, Adam
from mlir_core.methods.adversaries import AdversarialSettings
from mlir_core.methods.invariance import Invariance
from mlir_core.methods.model import Batch, Params, embedding_part, gradient, moved, per_run
from mlir_core.methods.settings import around, setting

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class BilevelSettings(AdversarialSettings):
    gamma: float = setting(1.0, "γ: the weight of the outer gradient.", around(1))
    m: int = setting(1, "Inner steps; 0 is a control with no inner loop.", most=100)
    inner_step: str = setting("adam", "Steps of a fresh Adam, or of the plain gradient.", among=("adam", "plain"))
    meta_test_steps: int = setting(-1, "Final steps given to meta-test; -1 is a quarter of them all.", least=-1)
    task_on_meta_target: bool = setting(True, "Keep the meta-target in the task loss, as ERM does.")
    every_meta_target: bool = setting(False, "Let every source be meta-target in each update (Equation 6).")


class Bilevel(Invariance):
    name, title, version = "bilevel", "Bilevel", 1
    reference = "Jia and Zhang, Meta-learning the invariant representation for domain generalization, 2022"
    Settings: ClassVar[type] = BilevelSettings

    @classmethod
    def meta_test_start(cls, settings: dict[str, Any]) -> int:
        steps, last = settings["steps"], settings["meta_test_steps"]
        return max(0, steps - (steps // 4 if last < 0 else last))

    @classmethod
    def caveat(cls, sources: int) -> str:
        return "" if sources > 2 else "With two sources, the inner loop of bilevel has no pair of domains to compare."

    def gradients(self, params: Params, batch: Batch) -> Params:
        if batch.phase == "meta-test":
            return super().gradients(params, batch)
        turn = batch.step % self.sources  # the meta-target
        z, _ = self.model.embed(params, batch)
        self.note("meta-target", meta_target=turn, z=z, batch=batch)
        self.adversaries.climb(z, batch)
        self.note("climb", z=z, batch=batch)

        losses = self.model.source_losses(params, z, batch)
        task = losses.mean(1) if self.settings.task_on_meta_target else mean_of(losses, self.others(turn))
        grads = gradient(task, params, keep_graph=True)
        self.note("task", loss=task, grads=grads)

        turns = self.sources if self.settings.every_meta_target else 1
        for k in range(turns):
            for name, outer in self.meta_gradient(params, z, batch, (turn + k) % self.sources).items():
                grads[name] = grads[name].addcmul(outer, per_run(self.settings.gamma / turns, outer))
        return grads

    def meta_gradient(self, params: Params, z: Tensor, batch: Batch, turn: Tensor) -> Params:
        """G: the gradient of the outer loss at ψ′. It is applied at ψ, and ψ′ is discarded."""
        adapted, start, adam = params, embedding_part(params), None
        rate = self.settings.alpha * batch.lr
        for _ in range(self.settings.m):
            inner = self.inner_loss(adapted, z, batch, turn, start)
            slope = gradient(inner, embedding_part(adapted), keep_graph=adapted is params)
            if self.settings.inner_step == "plain":
                adapted = moved(adapted, slope, -rate)
            elif self.settings.m == 1:  # a fresh Adam's first step has this closed form
                adapted = moved(adapted, {name: g / g.abs().add_(EPSILON) for name, g in slope.items()}, -rate)
            else:
                adam = adam or Adam({name: value.detach().clone() for name, value in start.items()})
                adam.descend(slope, rate)
                adapted = params | {name: value.detach().requires_grad_() for name, value in adam.params.items()}
            z, _ = self.model.embed(adapted, batch)
        outer = self.outer_loss(adapted, z, batch, turn)
        grads = gradient(outer, embedding_part(adapted), keep_graph=adapted is params)
        self.note("outer", adapted=adapted, z=z, batch=batch, loss=outer, grads=grads)
        return grads

    def inner_loss(self, params: Params, z: Tensor, batch: Batch, turn: Tensor, start: Params) -> Tensor:
        """Equation 5: the mean gap among the other sources."""
        return mean_of(self.adversaries.gaps(z, batch), ~self.adversaries.involving(turn))

    def outer_loss(self, params: Params, z: Tensor, batch: Batch, turn: Tensor) -> Tensor:
        """Equation 4: the mean gap between the meta-target and each other source."""
        return mean_of(self.adversaries.gaps(z, batch), self.adversaries.involving(turn))

    def others(self, turn: Tensor) -> Tensor:
        return torch.arange(self.sources, device=turn.device) != turn


def mean_of(values: Tensor, chosen: Tensor) -> Tensor:
    """The mean of the chosen columns of [R, k]; 0 if there are none."""
    return (values * chosen).sum(1) / chosen.sum().clamp(min=1)
