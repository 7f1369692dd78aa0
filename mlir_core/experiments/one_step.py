"""One bilevel iteration on 2-D data, stage by stage. The real trainer takes the step, and is watched."""

from __future__ import annotations

from typing import Any

import numpy as np

from mlir_core import methods
from mlir_core.analysis import frames
from mlir_core.data import preprocessing
from mlir_core.data.domains import Domains
from mlir_core.lazy import Tensor, torch
from mlir_core.methods.bilevel import Bilevel
from mlir_core.methods.model import Batch, Params, Rows, embedding_part, gradient, moved
from mlir_core.results import Spec
from mlir_core.store import Entry
from mlir_core.training import runs, splits

SHOWN = 40  # rows of each source's batch
NUDGE = 0.01  # how far ψ′ is moved down the outer gradient, to show its direction


class Watched(Bilevel):
    """Records the intermediate values of the last step, and changes none of them."""

    def gradients(self, params: Params, batch: Batch) -> Params:
        self.batch = batch
        self.z = self.model.embed(params, batch)[0].detach()
        self.gaps_before = self.adversaries.gaps(self.z, batch)
        return super().gradients(params, batch)

    def meta_gradient(self, params: Params, z: Tensor, batch: Batch, meta_target: Tensor) -> Params:
        self.meta_target = int(meta_target)
        self.task = self.task_loss(params, z, batch)
        self.task_grads = gradient(self.task, params, keep_graph=True)
        self.meta_grads = super().meta_gradient(params, z, batch, meta_target)
        return self.meta_grads

    def outer_loss(self, params: Params, z: Tensor, batch: Batch, meta_target: Tensor) -> Tensor:
        self.adapted = {name: value.detach().clone() for name, value in params.items()}
        self.outer = super().outer_loss(params, z, batch, meta_target)
        return self.outer


def compute(jobs: list[tuple[Domains, Spec]], device: torch.device, step: int) -> list[Entry]:
    return [watch(data, spec, step) for data, spec in jobs]


def watch(data: Domains, spec: Spec, step: int) -> Entry:
    part = splits.prepare(data, spec)
    watched = type("Watched", (Watched, methods.get(spec.method)), {})  # bilevel, or a variant of it
    trainer = runs.new_trainer([spec], [part], watched)
    seen: Any = trainer.method
    before = {name: value.clone() for name, value in trainer.train(step).items()}
    after = trainer.train(step + 1)
    with torch.no_grad():
        grid = Rows(preprocessing.apply(part.state, frames.grid(data))[None])
        maps = _decisions(seen, before, after, grid)
        points = _points(seen, before, after)
        points["x"] = points["x"] / part.state["scale"] + part.state["mean"]
        return Entry(_numbers(seen, before, after), maps | points)


def _flat(params: Params) -> Tensor:
    return torch.cat([value.flatten() for value in embedding_part(params).values()])


def _adversary_losses(seen: Watched) -> Tensor:
    """[P, S, n]: each adversary's cross-entropy on each row of the batch, after its update."""
    log_p = seen.adversaries.logits(seen.z)[0].log_softmax(1)
    y = seen.batch.y[0]
    return -log_p.take_along_dim(y.view(1, 1, -1), 1).view(-1, *y.shape)


def _numbers(seen: Watched, before: Params, after: Params) -> dict[str, Any]:
    batch = seen.batch
    z_adapted, _ = seen.model.embed(seen.adapted, batch)
    z_after, _ = seen.model.embed(after, batch)
    return {
        "meta_target": seen.meta_target,
        "lr": batch.lr.item(),
        "pairs": seen.adversaries.pairs.tolist(),
        "losses": _adversary_losses(seen).mean(2).tolist(),
        "gaps_before": seen.gaps_before[0].tolist(),
        "gaps": seen.adversaries.gaps(seen.z, batch)[0].tolist(),
        "gaps_adapted": seen.adversaries.gaps(z_adapted, batch)[0].tolist(),
        "outer_loss": seen.outer.item(),
        "task_loss": seen.task.item(),
        "task_loss_after": seen.model.source_losses(after, z_after, batch).mean().item(),
        "cosine": torch.cosine_similarity(_flat(seen.task_grads), _flat(seen.meta_grads), 0).item(),
        "meta_gradient": _flat(seen.meta_grads).norm().item(),
        "task_gradient": _flat(seen.task_grads).norm().item(),
        "distance": (_flat(after) - _flat(before)).norm().item(),
        "inner_distance": (_flat(seen.adapted) - _flat(before)).norm().item(),
    }


def _points(seen: Watched, before: Params, after: Params) -> dict[str, np.ndarray]:
    """Some rows of the batch, and where each set of weights puts them on the two main axes of the embedding at ψ."""
    batch = seen.batch
    shown = np.arange(batch.y.numel()).reshape(batch.y.shape[1:])[:, :SHOWN].ravel()
    centred = seen.z[0] - seen.z[0].mean(1, keepdim=True)
    axes = torch.linalg.svd(centred.nan_to_num(), full_matrices=False).U[:, :2]
    nudged = moved(seen.adapted, seen.meta_grads, -NUDGE / _flat(seen.meta_grads).norm().clamp(min=1e-9)[None])
    points = {"x": batch.x[0].numpy(), "labels": batch.y.flatten().numpy()}
    points["losses"] = _adversary_losses(seen).flatten(1).T.numpy()  # [rows, P]
    for name, weights in {"psi": before, "adapted": seen.adapted, "nudged": nudged, "after": after}.items():
        z, _ = seen.model.embed(weights, batch)
        points[name] = (z[0].T @ axes).numpy()
    return {name: values[shown] for name, values in points.items()} | {"source": shown // batch.y.shape[2]}


def _decisions(seen: Watched, before: Params, after: Params, grid: Rows) -> dict[str, np.ndarray]:
    """Each classifier's probability of class 1 over the grid, in percent."""
    model = seen.model
    z_grid, _ = model.embed(before, grid)
    probabilities = {
        # Bounded weights keep an adversary's probabilities near one half, so sharpen them to show its decisions.
        "adversaries": (20 * seen.adversaries.logits(z_grid)[0]).softmax(1)[:, 1],
        "regions": model.classify(before, z_grid).softmax(1)[:, 1],
        "regions_after": model.classify(after, model.embed(after, grid)[0]).softmax(1)[:, 1],
    }
    return {
        name: (100 * p.nan_to_num(0.5)).view(-1, frames.GRID, frames.GRID).byte().numpy()
        for name, p in probabilities.items()
    }
