"""One linear classifier of the labels for each pair of sources, trying to be right on one and wrong on the other."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

from mlir_core.lazy import Tensor, torch
from mlir_core.methods.base import Method
from mlir_core.methods.model import Batch, one_hot, per_run, with_ones
from mlir_core.methods.settings import Common, around, setting


@dataclass(frozen=True)
class AdversarialSettings(Common):
    alpha: float = setting(1.0, "α: the weight of the gaps; in bilevel, also the inner step's size.", around(1))
    adversary_lr: float = setting(0.1, "The adversaries' learning rate.")
    adversary_steps: int = setting(2, "Adversary steps for each step of the embedding.", least=1, most=100)
    bounded: bool = setting(True, "Keep each adversary's weights inside a ball. Without it the gap has no limit.")
    bound: float = setting(1.0, "The ball's radius, as a multiple of the usual one.", least=1e-6)


def usual_radius(width: int) -> float:
    """Of the ball that holds an adversary's weights and bias, for an embedding with this many outputs."""
    return min(1.0, 4 / width**0.5)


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
        self.radius = usual_radius(width)
        self.limit = per_run(self.radius * self.settings.bound, self.weights)

    def involving(self, source: Tensor) -> Tensor:
        """[P]: whether each pair includes this source."""
        return (self.pairs == source).any(1)

    def gaps(self, z: Tensor, batch: Batch) -> Tensor:
        """[R, P]: |loss on a pair's first source − loss on its second|. A loss is −Σ target × log p."""
        log_p = self.logits(z).log_softmax(2)
        return (self._targets(z, batch) * log_p).sum((2, 3)).abs()

    def ascend(self, z: Tensor, batch: Batch) -> None:
        """Gradient ascent on the gaps, with z fixed. As in logistic regression, the gradient is (onehot − p) zᵀ."""
        rows = with_ones(z.detach())  # [R, d + 1, N]
        targets = self._targets(z, batch)
        for _ in range(self.settings.adversary_steps):
            logits = (self.weights.flatten(1, 2) @ rows).view_as(targets)
            errors = self._errors(logits, targets)
            self._step((errors.flatten(1, 2) @ rows.mT).view_as(self.weights))

    def _errors(self, logits: Tensor, targets: Tensor) -> Tensor:
        """[R, P, C, N]: each row's (onehot − p) × its share, signed so as to widen the gap."""
        log_p = logits.log_softmax(2)
        sign = (targets * log_p).sum((2, 3), keepdim=True).sign()  # of what is inside |·|
        return targets.addcmul(targets.sum(2, keepdim=True), log_p.exp(), value=-1).mul_(sign)

    def _step(self, uphill: Tensor) -> None:
        self.adam.descend({"weights": -uphill}, self.settings.adversary_lr)
        if self.settings.bounded:  # back into the ball
            self.weights /= (self.weights.norm(dim=(2, 3), keepdim=True) / self.limit).clamp(min=1)

    def logits(self, z: Tensor) -> Tensor:
        """[R, P, C, N]: every adversary's logits for every row."""
        flat = self.weights.flatten(1, 2)
        return torch.baddbmm(flat[..., -1:], flat[..., :-1], z).unflatten(1, self.weights.shape[1:3])

    def _targets(self, z: Tensor, batch: Batch) -> Tensor:
        """[R, P, C, N]: each row's signed share at its own class, and 0 at the others."""
        truth = one_hot(batch.y.flatten(1), self.weights.shape[2], like=z)  # [R, C, N]
        return truth[:, None] * self._signed_shares(batch)[:, :, None]

    def _signed_shares(self, batch: Batch) -> Tensor:
        """[R, P, N]: each row's weight in a pair's difference of means: +1/n, −1/n, or 0 outside the pair."""
        rows = batch.y.shape[2]
        if self.all_shared:
            return (self.side / rows)[None, :, :, None].expand(-1, -1, -1, rows).flatten(2)
        labels = batch.y.flatten(1)[:, None].expand(-1, len(self.pairs), -1)  # [R, P, N]
        of_shared_class = self.shared.gather(2, labels).unflatten(2, (-1, rows))  # [R, P, S, n]
        counted = of_shared_class & ~batch.filler[:, None]
        counts = counted.sum(3, keepdim=True)
        both_sides = ((counts > 0) * self.side.abs()[..., None]).sum(2, keepdim=True) == 2
        return (self.side[..., None] * (counted & both_sides) / counts.clamp(min=1)).flatten(2)
