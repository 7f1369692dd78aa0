"""CORAL and MMD: penalise a distance between the sources' embeddings that does not look at the labels."""

from __future__ import annotations

from dataclasses import dataclass

from mlir_core.lazy import Tensor, torch
from mlir_core.methods.base import Method
from mlir_core.methods.model import Batch, Params
from mlir_core.methods.settings import Common, around, setting


@dataclass(frozen=True)
class MomentSettings(Common):
    weight: float = setting(1.0, "λ: the weight of the mean distance between pairs of sources.", around(1))


def mean_pair_distance(inner: Tensor) -> Tensor:
    """The mean of |a − b|² over pairs of sources, from their inner products [R, S, S]."""
    sources = inner.shape[1]
    return 2 * (sources * inner.diagonal(dim1=1, dim2=2).sum(1) - inner.sum((1, 2))) / (sources * (sources - 1))


class CORAL(Method):
    """|covariance of one source − covariance of another|² / 4d²."""

    name = "coral"
    title = "CORAL"
    version = 1
    reference = "Sun and Saenko, Deep CORAL: correlation alignment for deep domain adaptation, 2016"
    Settings = MomentSettings

    def penalty(self, params: Params, z: Tensor, batch: Batch) -> Tensor:
        z = z.unflatten(2, batch.y.shape[1:]).transpose(1, 2)  # [R, S, d, n]
        z = z - z.mean(3, keepdim=True)
        covariance = (z @ z.mT).flatten(2) / (z.shape[3] - 1)
        return self.settings.weight * mean_pair_distance(covariance @ covariance.mT) / (4 * z.shape[2] ** 2)


class MMD(Method):
    """The squared maximum mean discrepancy, under the sum of Gaussian kernels exp(−|a − b|² / s), s = d/2, d and 2d."""

    name = "mmd"
    title = "MMD"
    version = 1
    reference = "Li, Pan, Wang and Kot, Domain generalization with adversarial feature learning, 2018"
    Settings = MomentSettings

    def penalty(self, params: Params, z: Tensor, batch: Batch) -> Tensor:
        z = z / z.shape[1] ** 0.5
        half = -(z * z).sum(1, keepdim=True) / 2
        ones = torch.ones_like(z[:, :1])
        wide = (torch.cat([z, half, ones], 1).mT @ torch.cat([z, ones, half], 1)).exp()  # [R, N, N], s = 2d
        middle = wide * wide
        kernel = torch.addcmul(wide + middle, middle, middle)
        blocks = kernel.unflatten(1, batch.y.shape[1:]).sum(2).unflatten(2, batch.y.shape[1:]).sum(3)
        return self.settings.weight * mean_pair_distance(blocks / batch.y.shape[2] ** 2)
