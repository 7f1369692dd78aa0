"""One linear classifier of the labels for each pair of sources, trying to be right on one and wrong on the other."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

from mlir_core.lazy import Tensor, torch
from mlir_core.methods.base import Method
from mlir_core.methods.model import Batch, cross_entropy, gradient, one_hot
from mlir_core.methods.settings import Common, around, setting


@dataclass(frozen=True)
class AdversarialSettings(Common):
    alpha: float = setting(1.0, "α: the weight of the gaps; in bilevel, also the inner step's size.", around(1))
    adversary_lr: float = setting(0.1, "The adversaries' learning rate.")
    adversary_steps: int = setting(2, "Adversary steps for each step of the embedding.", least=1, most=100)
    bounded: bool = setting(True, "Keep each adversary's weights inside a ball. Without it the gap has no limit.")


class Adversaries:
    """With P pairs, the weights are [R, P, C, d + 1]; the last column is the bias."""

    def __init__(self, method: Method) -> None:
        self.settings = method.settings
        pairs = list(itertools.combinations(range(method.sources), 2))
        self.pairs = torch.tensor(pairs, device=method.present.device)  # [P, 2]
        first, second = one_hot(self.pairs.T, method.sources, like=self.settings.lr).mT
        self.side = first - second  # [P, S]: +1 for a pair's first source, −1 for its second
        self.shared = method.present[:, self.pairs].all(2)  # [R, P, C]: the classes on which a pair is compared
        self.all_shared = self.shared.is_meta or bool(self.shared.all())

        width = method.model.embedding.width
        shape = (len(pairs), method.model.classes, width + 1)
        self.adam = method.learner("adversaries", lambda rng: {"weights": 0.01 * torch.randn(shape, generator=rng)})
        self.weights = self.adam.params["weights"].requires_grad_(False)  # constants, to the embedding
        self.radius = min(1.0, 4 / width**0.5)

    def involving(self, source: Tensor) -> Tensor:
        """[P]: whether each pair includes this source."""
        return (self.pairs == source).any(1)

    def gaps(self, z: Tensor, batch: Batch, weights: Tensor | None = None) -> Tensor:
        """[R, P]: |loss on a pair's first source − loss on its second|."""
        losses = cross_entropy(self.logits(z, weights), self._labels(batch))  # [R, P, N]
        return (losses * self._signed_shares(batch)).sum(2).abs()

    def climb(self, z: Tensor, batch: Batch) -> None:
        """Widen the gaps, while the embedding stays still."""
        for _ in range(self.settings.adversary_steps):
            weights = self.weights.detach().requires_grad_()
            downhill = gradient(-self.gaps(z.detach(), batch, weights), {"weights": weights})
            self.adam.descend(downhill, self.settings.adversary_lr)
            if self.settings.bounded:  # back into the ball
                self.weights /= (self.weights.norm(dim=(2, 3), keepdim=True) / self.radius).clamp(min=1)

    def logits(self, z: Tensor, weights: Tensor | None = None) -> Tensor:
        """[R, P, C, N]: every adversary's answer on every row."""
        flat = (self.weights if weights is None else weights).flatten(1, 2)
        return torch.baddbmm(flat[..., -1:], flat[..., :-1], z).unflatten(1, self.weights.shape[1:3])

    def _labels(self, batch: Batch) -> Tensor:
        return batch.y.flatten(1)[:, None].expand(-1, len(self.pairs), -1)  # [R, P, N]

    def _signed_shares(self, batch: Batch) -> Tensor:
        """[R, P, N]: each row's weight in a pair's difference of means: +1/n, −1/n, or 0 outside the pair."""
        rows = batch.y.shape[2]
        if self.all_shared:
            return (self.side / rows)[None, :, :, None].expand(-1, -1, -1, rows).flatten(2)
        of_shared_class = self.shared.gather(2, self._labels(batch)).unflatten(2, (-1, rows))  # [R, P, S, n]
        counted = of_shared_class & ~batch.filler[:, None]
        counts = counted.sum(3, keepdim=True)
        both_sides = ((counts > 0) * self.side.abs()[..., None]).sum(2, keepdim=True) == 2
        return (self.side[..., None] * (counted & both_sides) / counts.clamp(min=1)).flatten(2)
