"""Jia and Zhang's bilevel method. ψ is the embedding's weights, and η the learning rate.

    meta-training (Algorithm 1), at each step
      1  take the next source as the meta-target
      2  update the adversaries by gradient ascent on their gaps, at ψ
      3  ψ′ = ψ after m steps of size αη down the mean gap among the other sources
      4  G  = the gradient, at ψ′, of the mean gap between the meta-target and each other source
      5  descend from ψ: the gradient of the task loss + γ × G; discard ψ′

    meta-test (Algorithm 2)
         invariance steps, from the meta-trained state

The settings, and the other choices that they allow, are in bilevel_options.py.
"""

from mlir_core.lazy import Tensor
from mlir_core.methods.bilevel_options import BilevelOptions, InnerOptimiser
from mlir_core.methods.invariance import Invariance
from mlir_core.methods.model import Batch, Params, embedding_part, gradient, mean_of, plus


class Bilevel(BilevelOptions, Invariance):
    name = "bilevel"
    title = "Bilevel"
    version = 1
    reference = "Jia and Zhang, Meta-learning the invariant representation for domain generalization, 2022"

    def gradients(self, params: Params, batch: Batch) -> Params:
        if batch.phase == "meta-test":
            return super().gradients(params, batch)  # invariance
        meta_targets = self.meta_targets(batch)  # line 1: the next source, unless the settings ask for all
        z, _ = self.model.embed(params, batch)  # [R, d, N]
        self.adversaries.ascend(z, batch)  # line 2
        grads = gradient(self.task_loss(params, z, batch), params, keep_graph=True)
        for meta_target in meta_targets:
            g = self.meta_gradient(params, z, batch, meta_target)  # lines 3 and 4
            grads = plus(grads, g, self.settings.gamma / len(meta_targets))  # line 5
        return grads

    def meta_gradient(self, params: Params, z: Tensor, batch: Batch, meta_target: Tensor) -> Params:
        """G: the gradient of the meta-target's gaps, after the embedding has adapted to the other sources."""
        psi = embedding_part(params)
        exact = self.settings.order == 2
        optimiser = InnerOptimiser(self.settings.inner_step, self.settings.alpha * batch.lr, exact)
        adapted = params
        for _ in range(self.settings.m):  # line 3
            inner = self.inner_loss(adapted, z, batch, meta_target, psi)  # [R]
            adapted = optimiser.step(adapted, inner)
            z, _ = self.model.embed(adapted, batch)
        outer = self.outer_loss(adapted, z, batch, meta_target)  # line 4
        if exact:
            return gradient(outer, psi, keep_graph=True)  # back through the inner steps
        return gradient(outer, embedding_part(adapted), keep_graph=True)  # first order: taken at ψ′, applied at ψ

    def inner_loss(self, params: Params, z: Tensor, batch: Batch, meta_target: Tensor, start: Params) -> Tensor:
        """Equation 5: the mean gap among the other sources. `start` is ψ, for the variants that use it."""
        return mean_of(self.adversaries.gaps(z, batch), ~self.adversaries.involving(meta_target))

    def outer_loss(self, params: Params, z: Tensor, batch: Batch, meta_target: Tensor) -> Tensor:
        """Equation 4: the mean gap between the meta-target and each other source."""
        return mean_of(self.adversaries.gaps(z, batch), self.adversaries.involving(meta_target))
