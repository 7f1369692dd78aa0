"""IRMv1: no source should gain by rescaling the shared classifier's logits."""

from mlir_core.lazy import Tensor
from mlir_core.methods.annealing import Annealed
from mlir_core.methods.model import Batch, Params, one_hot


class IRM(Annealed):
    name = "irm"
    title = "IRM"
    version = 2
    reference = "Arjovsky, Bottou, Gulrajani and Lopez-Paz, Invariant risk minimization, 2019"

    def penalty(self, params: Params, z: Tensor, batch: Batch) -> Tensor:
        logits = self.model.classify(params, z)
        error = logits.softmax(1) - one_hot(batch.y.flatten(1), self.model.classes, z)
        derivative = (error * logits).sum(1).view_as(batch.y)  # of each row's loss in w, for logits × w at w = 1
        first, second = derivative.tensor_split(2, dim=2)  # the product of two halves estimates the square without bias
        return self.weight_now(batch) * (first.mean(2) * second.mean(2)).mean(1)
