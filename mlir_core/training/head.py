"""The usual embedding: a small network on top of cached features. An extension's embedding has the same parts."""

from __future__ import annotations

from typing import Any

import numpy as np

from mlir_core.data import preprocessing
from mlir_core.data.domains import Domains
from mlir_core.lazy import Tensor, torch
from mlir_core.methods.model import Params, Rows, linear, new_layer, normalise

LIMITS = {"cpu": (100, 512), "cuda": (1024, 2048)}  # runs in a batch, and rows evaluated at once


def fit(data: Domains, rows: np.ndarray) -> dict[str, np.ndarray]:
    return preprocessing.fit(data.features, rows, by_column=data.card.kind == "table")


def inputs(data: Domains, rows: np.ndarray, state: dict[str, np.ndarray], settings: dict[str, Any]) -> Tensor:
    return preprocessing.apply(state, data.features, rows)


class Embedding:
    def __init__(self, example: Tensor, settings: dict[str, Any]) -> None:
        self.columns = example.shape[-1]
        self.hidden = settings["hidden"]
        self.width = settings["width"]

    def init(self, generator: torch.Generator) -> Params:
        hidden = new_layer("hidden", self.columns, self.hidden, generator)
        return hidden | new_layer("output", self.hidden, self.width, generator)

    @staticmethod
    def embed(params: Params, batch: Rows) -> tuple[Tensor, dict[str, Tensor]]:
        hidden = linear(params, "hidden", batch.x.mT).relu_()  # [R, hidden, N]
        return normalise(linear(params, "output", hidden)), {}  # [R, d, N]
