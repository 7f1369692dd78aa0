"""V-REx and GroupDRO: both act on the sources' separate losses, so that none stays high."""

from dataclasses import dataclass

from mlir_core.lazy import Tensor, torch
from mlir_core.methods.annealing import Annealed
from mlir_core.methods.base import Method
from mlir_core.methods.model import Batch, Params, gradient
from mlir_core.methods.settings import Common, log_uniform, setting


class VREx(Annealed):
    """Penalise the variance of the sources' losses."""

    name = "vrex"
    title = "V-REx"
    version = 1
    reference = "Krueger et al., Out-of-distribution generalization via risk extrapolation, 2021"

    def penalty(self, params: Params, z: Tensor, batch: Batch) -> Tensor:
        losses = self.model.source_losses(params, z, batch)  # [R, S]
        return self.weight_now(batch) * losses.var(1, correction=0)


@dataclass(frozen=True)
class GroupDROSettings(Common):
    ascent: float = setting(0.01, "How fast the weight moves to the sources with high loss.", log_uniform(1e-3, 0.1))


class GroupDRO(Method):
    """Descend a weighted mean of the sources' losses. Each step multiplies a weight q by exp(ascent × its loss)."""

    name = "groupdro"
    title = "GroupDRO"
    version = 1
    reference = "Sagawa, Koh, Hashimoto and Liang, Distributionally robust neural networks for group shifts, 2020"
    Settings = GroupDROSettings

    def setup(self) -> None:
        learner = self.learner("sources", lambda rng: {"log_q": torch.zeros(self.sources)})
        self.log_q = learner.params["log_q"].requires_grad_(False)  # [R, S]

    def gradients(self, params: Params, batch: Batch) -> Params:
        z, _ = self.model.embed(params, batch)
        losses = self.model.source_losses(params, z, batch)  # [R, S]
        self.log_q += self.settings.ascent[:, None] * losses.detach()
        return gradient((self.log_q.softmax(1) * losses).sum(1), params)
