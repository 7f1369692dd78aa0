"""What a method works with: batches, a model, and gradients.

Every tensor starts with a run axis R, and rows are the last axis. In the shapes,
S is sources, n rows a source, N = S·n, d the embedding's width and C classes.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol

from mlir_core.lazy import torch

if TYPE_CHECKING:
    from torch import Tensor

Params = dict[str, "Tensor"]


@dataclass
class Rows:
    x: Tensor  # [R, N, ...], or [1, N, ...] when all runs see the same rows


@dataclass
class Batch(Rows):
    """Training rows, source after source."""

    y: Tensor  # [R, S, n]
    filler: Tensor  # [R, S, n]: true where a row stands in for a class that its source lacks
    noise: Tensor  # [R, S, n]: uniform numbers from the run's seed, for a method's own random choices
    step: Tensor  # []
    lr: Tensor  # [R]: this step's η
    phase: str
    restyle: Callable[[Tensor], Tensor] | None = None  # a convolutional embedding applies it to its early feature maps

    def of(self, sources: Tensor) -> Batch:
        """The rows of some sources [R, k] alone."""
        runs = torch.arange(len(self.y), device=self.y.device)[:, None]
        x = self.x.expand(len(runs), *self.x.shape[1:]).unflatten(1, self.y.shape[1:])[runs, sources].flatten(1, 2)
        y, filler, noise = (part[runs, sources] for part in (self.y, self.filler, self.noise))
        return replace(self, x=x, y=y, filler=filler, noise=noise)


class Embedding(Protocol):
    """The network ψ: a small head on cached features, a whole backbone, or a graph network."""

    width: int

    def init(self, generator: torch.Generator) -> Params:
        """One run's initial weights, without the run axis."""

    def embed(self, params: Params, batch: Rows) -> tuple[Tensor, dict[str, Tensor]]:
        """z [R, d, N], and whatever else a method may want."""


@dataclass
class Model:
    """An embedding and a linear task classifier."""

    embedding: Embedding
    classes: int

    def init(self, seed: int) -> Params:
        generator = torch.Generator().manual_seed(seed)
        return self.embedding.init(generator) | new_layer("classifier", self.embedding.width, self.classes, generator)

    def embed(self, params: Params, batch: Rows) -> tuple[Tensor, dict[str, Tensor]]:
        return self.embedding.embed(params, batch)

    def classify(self, params: Params, z: Tensor) -> Tensor:
        return linear(params, "classifier", z)  # [R, C, N]

    def source_losses(self, params: Params, z: Tensor, batch: Batch) -> Tensor:
        """The task loss of each source, [R, S]."""
        return cross_entropy(self.classify(params, z), batch.y.flatten(1)).view_as(batch.y).mean(2)


def embedding_part(params: Params) -> Params:
    """ψ: all but the task classifier."""
    return {name: value for name, value in params.items() if not name.startswith("classifier.")}


def new_layer(name: str, inputs: int, outputs: int, generator: torch.Generator) -> Params:
    """A linear layer, drawn as `torch.nn.Linear` draws it."""
    weight, bias = ((2 * torch.rand(outputs, k, generator=generator) - 1) / inputs**0.5 for k in (inputs, 1))
    return {f"{name}.weight": weight, f"{name}.bias": bias}


def linear(params: Params, name: str, x: Tensor) -> Tensor:
    """[R, inputs, N] → [R, outputs, N]."""
    weight = params[f"{name}.weight"]
    return torch.baddbmm(params[f"{name}.bias"], weight, x.expand(len(weight), -1, -1))


def normalise(z: Tensor) -> Tensor:
    """Layer normalisation of [R, d, N], with no affine part."""
    z = z - z.mean(1, keepdim=True)
    return z * ((z * z).mean(1, keepdim=True) + 1e-5).rsqrt()


def cross_entropy(logits: Tensor, y: Tensor) -> Tensor:
    """Logits [..., C, N] and labels [..., N] → each row's loss [..., N]."""
    return -logits.log_softmax(-2).gather(-2, y.unsqueeze(-2)).squeeze(-2)


def one_hot(y: Tensor, classes: int, like: Tensor) -> Tensor:
    """[..., N] → [..., C, N]."""
    return (y.unsqueeze(-2) == torch.arange(classes, device=y.device)[:, None]).to(like.dtype)


def gradient(loss: Tensor, params: Params, keep_graph: bool = False) -> Params:
    """Each run's gradient of its own loss [R]. Runs share no weights, so summing the losses mixes nothing."""
    grads = torch.autograd.grad(loss.sum(), list(params.values()), retain_graph=keep_graph, materialize_grads=True)
    return dict(zip(params, grads))


def per_run(value: Any, like: Tensor) -> Any:
    """A number for each run [R], shaped to multiply `like`."""
    return value if isinstance(value, float | int) else value.view(-1, *[1] * (like.ndim - 1))


def number(value: Any) -> Any:
    """A lone value on the CPU as a Python number, which is far quicker to compute with. Anything else as it is."""
    return value.item() if getattr(value, "is_cpu", False) and value.numel() == 1 else value


def moved(params: Params, direction: Params, amount: Tensor) -> Params:
    """New leaves at params + amount × direction. No gradient flows back through the move: this is "first order"."""
    with torch.no_grad():
        new = {name: params[name].addcmul(way, per_run(amount, way)) for name, way in direction.items()}
    return params | {name: value.requires_grad_() for name, value in new.items()}
