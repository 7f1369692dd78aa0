"""The same adversaries, for many sources. Each reads only its own pair's 2n rows, in place of all N.

With three sources that is slower, as the rows must be copied. With a hundred it is a fiftieth of the work.
"""

from __future__ import annotations

from mlir_core.lazy import Tensor
from mlir_core.methods.adversaries import Adversaries
from mlir_core.methods.model import Batch, one_hot, with_ones

MANY = 9  # sources


class ManyAdversaries(Adversaries):
    def _seen(self, z: Tensor, batch: Batch) -> Tensor:
        """[R, P, d + 1, 2n]: the rows of each pair's first source, and then of its second."""
        by_source = with_ones(z).mT.unflatten(1, batch.y.shape[1:])  # [R, S, n, d + 1]
        return self._of_pairs(by_source).flatten(2, 3).mT

    def _of_pairs(self, values: Tensor) -> Tensor:
        """[R, S, ...] → [R, P, 2, ...]."""
        return values.index_select(1, self.pairs.flatten()).unflatten(1, (-1, 2))

    def gaps(self, z: Tensor, batch: Batch) -> Tensor:
        log_p = (self.weights @ self._seen(z, batch)).log_softmax(2)
        return (self._targets(z, batch) * log_p).sum((2, 3)).abs()

    def ascend(self, z: Tensor, batch: Batch) -> None:
        rows = self._seen(z.detach(), batch)
        targets = self._targets(z, batch)
        for _ in range(self.settings.adversary_steps):
            errors = self._errors(self.weights @ rows, targets)
            self._step(errors @ rows.mT)

    def _targets(self, z: Tensor, batch: Batch) -> Tensor:
        """[R, P, C, 2n]. Only the rows of a class that both sources have are counted."""
        labels = self._of_pairs(batch.y)  # [R, P, 2, n]
        counted = self.shared.gather(2, labels.flatten(2)).view_as(labels) & ~self._of_pairs(batch.filler)
        counts = counted.sum(3, keepdim=True)
        shares = (counted & (counts > 0).all(2, keepdim=True)).to(z.dtype) / counts.clamp(min=1)
        shares[:, :, 1] *= -1
        return one_hot(labels.flatten(2), self.weights.shape[2], like=z) * shares.flatten(2)[:, :, None]
