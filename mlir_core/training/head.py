"""The usual embedding: a small network on top of cached features.

A data set's card names the module that embeds it. Any module with `fit`, `inputs`, `Embedding` and `LIMITS` will do.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor

from mlir_core.data import preprocessing
from mlir_core.data.domains import Domains
from mlir_core.methods.model import Params, Rows, new_layer

LIMITS = {"cpu": (100, 512), "cuda": (1024, 2048)}  # runs in a batch, and rows evaluated at once


def fit(data: Domains, rows: np.ndarray) -> dict[str, np.ndarray]:
    return preprocessing.fit(data.features, rows, by_column=data.card.kind == "table")


def inputs(data: Domains, rows: np.ndarray, state: dict[str, np.ndarray], settings: dict[str, Any]) -> Tensor:
    return preprocessing.apply(state, data.features, rows)


class Embedding:
    def __init__(self, example: Tensor, settings: dict[str, Any]) -> None:
        self.columns, self.hidden, self.width = example.shape[-1], settings["hidden"], settings["width"]

    def init(self, generator: torch.Generator) -> Params:
        hidden = new_layer("hidden", self.columns, self.hidden, generator)
        return hidden | new_layer("output", self.hidden, self.width, generator)

    @staticmethod
    def embed(params: Params, batch: Rows) -> tuple[Tensor, dict[str, Tensor]]:
        weights = (params[f"{layer}.{part}"] for layer in ("hidden", "output") for part in ("weight", "bias"))
        return Network.apply(batch.x, *weights), {}


class Network(torch.autograd.Function):
    """z = layer_norm(W₂ relu(W₁x + b₁) + b₂), with its gradient written out.

    Most of a step is spent here. Working in place on the large tensors, as autograd cannot, saves up to a fifth.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor) -> Tensor:
        x = x.expand(len(w1), -1, -1)
        hidden = torch.bmm(x, w1.mT).add_(b1.mT).relu_()  # [R, N, hidden]: products are quickest this way round
        z = torch.baddbmm(b2, w2, hidden.mT)  # [R, d, N]
        mean = z.new_full((len(z), 1, z.shape[1]), 1 / z.shape[1])  # mean.bmm averages over d, faster than .mean(1)
        z -= mean.bmm(z)
        scale = mean.bmm(z * z).add_(1e-5).rsqrt_()
        ctx.save_for_backward(x, hidden, w2, mean, scale, z.mul_(scale))
        return z

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, dz: Tensor) -> tuple[Tensor | None, ...]:
        x, hidden, w2, mean, scale, z = ctx.saved_tensors
        d2 = (dz - mean.bmm(dz)).addcmul_(z, mean.bmm(dz * z), value=-1).mul_(scale)
        d1 = torch.bmm(d2.mT, w2)
        torch.ops.aten.threshold_backward(d1, hidden, 0, grad_input=d1)  # zero where the ReLU was off
        dw1 = torch.bmm(d1.mT, x) if x.shape[2] > 8 else torch.bmm(x.mT, d1).mT  # a narrow result is slow
        return None, dw1, d1.sum(1)[..., None], torch.bmm(d2, hidden), d2.sum(2, keepdim=True)
