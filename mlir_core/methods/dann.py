"""DANN and CDANN: a discriminator learns to name each row's source, and the embedding learns to defeat it."""

from __future__ import annotations

from dataclasses import dataclass

from mlir_core.lazy import Tensor, torch
from mlir_core.methods.base import Method
from mlir_core.methods.model import Batch, Params, cross_entropy, gradient, linear, new_layer, one_hot
from mlir_core.methods.settings import Common, around, setting

HIDDEN = 32


@dataclass(frozen=True)
class DANNSettings(Common):
    weight: float = setting(0.3, "λ: the weight that the reversed gradient rises to.", around(1))
    discriminator_lr: float = setting(0.02, "The discriminator's learning rate.", around(0.5))


class DANN(Method):
    name = "dann"
    title = "DANN"
    version = 1
    reference = "Ganin et al., Domain-adversarial training of neural networks, 2016"
    Settings = DANNSettings

    def setup(self) -> None:
        width = self.model.embedding.width
        outputs = self.heads() * self.sources
        self.discriminator = self.learner(
            "discriminator",
            lambda rng: new_layer("hidden", width, HIDDEN, rng) | new_layer("out", HIDDEN, outputs, rng),
        )

    def heads(self) -> int:
        return 1

    def penalty(self, params: Params, z: Tensor, batch: Batch) -> Tensor:
        grads = gradient(self.domain_loss(z.detach(), batch), self.discriminator.params)
        self.discriminator.descend(grads, self.settings.discriminator_lr)
        ramp = torch.tanh(5 * batch.step.to(z.dtype) / self.settings.steps)  # the paper's 2 / (1 + e^(−10p)) − 1
        return -self.settings.weight * ramp * self.domain_loss(z, batch)

    def head_losses(self, z: Tensor, batch: Batch) -> Tensor:
        """[R, heads, N]: each head's loss at naming each row's source."""
        own = self.discriminator.params
        logits = linear(own, "out", linear(own, "hidden", z).relu()).unflatten(1, (-1, self.sources))
        source = torch.arange(z.shape[2], device=z.device) // batch.y.shape[2]
        return cross_entropy(logits, source.expand(*logits.shape[:2], -1))

    def domain_loss(self, z: Tensor, batch: Batch) -> Tensor:
        return self.head_losses(z, batch).mean((1, 2))


class CDANN(DANN):
    """One head for each class and one for all rows, with rows weighted so that class shares give no source away."""

    name = "cdann"
    title = "CDANN"
    version = 1
    reference = "Li et al., Deep domain generalization via conditional invariant adversarial networks, 2018"

    def heads(self) -> int:
        return self.model.classes + 1

    def domain_loss(self, z: Tensor, batch: Batch) -> Tensor:
        losses = self.head_losses(z, batch)
        conditional = losses.gather(1, batch.y.flatten(1)[:, None])[:, 0]
        share = 1 / one_hot(batch.y, self.model.classes, z).sum(3).gather(2, batch.y).flatten(1)
        return ((conditional + losses[:, -1]) * share).sum(1) / (2 * share.sum(1))
