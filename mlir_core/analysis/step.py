"""One bilevel iteration on 2-D data, watched stage by stage through `Method.note`. The real trainer takes the step."""

from __future__ import annotations

from typing import Any

import numpy as np

from mlir_core import methods
from mlir_core.analysis import frames, probe
from mlir_core.data import preprocessing
from mlir_core.data.domains import Domains
from mlir_core.lazy import torch
from mlir_core.methods.model import Params, Rows, embedding_part, moved
from mlir_core.results import Spec
from mlir_core.store import Entry

VERSION = 1
SHOWN = 40  # rows of each source's batch


def compute(jobs: list[tuple[Domains, Spec]], device: torch.device, step: int) -> list[Entry]:
    return [watch(data, spec, step) for data, spec in jobs]


def _flat(params: Params) -> torch.Tensor:
    return torch.cat([value.detach().flatten() for value in embedding_part(params).values()])


def _unleashed(z: torch.Tensor, y: torch.Tensor, side: torch.Tensor) -> torch.Tensor:
    """For each pair, an adversary with no bound that is trained to the end on this batch: [P, C, d + 1]."""
    shares = torch.cat([side, -side]).repeat_interleave(y.shape[1], 1) / y.shape[1]
    rows, labels = probe.with_ones(z).expand(len(shares), -1, -1), y.flatten().expand(len(shares), -1)
    found = probe.fit(z.new_zeros(len(shares), 2, rows.shape[1]), rows, labels, shares)
    best = (probe.mistakes(found, rows, labels) * shares).sum(2).view(4, -1).argmin(0)
    return found.flatten(0, 1).unflatten(0, (4, -1))[best, torch.arange(len(side))]


def watch(data: Domains, spec: Spec, step: int) -> Entry:
    from mlir_core.training import engine, head, runs

    part, seen = runs.prepare(data, spec), dict[str, dict[str, Any]]()
    embedding = head.Embedding(torch.as_tensor(part.sources.rows), spec.settings)
    trainer = engine.Trainer(methods.get(spec.method), embedding, [part.sources], [spec.settings], [spec.seed])
    method: Any = trainer.method
    before = {name: value.clone() for name, value in trainer.train(step).items()}

    def note(stage: str, **values: Any) -> None:
        if "z" in values:
            values["gaps"] = method.adversaries.gaps(values["z"], values["batch"])[0].tolist()
        seen[stage] = values | {"grads": dict(values.get("grads", {}))}

    method.note = note
    after = trainer.train(step + 1)
    batch, turn, outer = seen["climb"]["batch"], int(seen["meta-target"]["meta_target"]), seen["outer"]
    task_gradient, meta_gradient = _flat(seen["task"]["grads"]), _flat(outer["grads"])
    grid = Rows(preprocessing.apply(part.state, frames.grid(data))[None])

    with torch.no_grad():
        z, z_grid = seen["climb"]["z"], embedding.embed(before, grid)[0]
        right = (method.adversaries.logits(z)[0].argmax(1).view(-1, *batch.y.shape[1:]) == batch.y[0]).float().mean(2)
        nudged = moved(outer["adapted"], outer["grads"], -0.01 / meta_gradient.norm().clamp(min=1e-9)[None])
        places = {
            "psi": z,
            "adapted": outer["z"],
            "nudged": embedding.embed(nudged, batch)[0],
            "after": embedding.embed(after, batch)[0],
        }
        axes = torch.linalg.svd((z[0] - z[0].mean(1, keepdim=True)).nan_to_num(), full_matrices=False).U[:, :2]
        shown = np.arange(z.shape[2]).reshape(batch.y.shape[1:])[:, :SHOWN].ravel()
        arrays = {name: (value[0].T @ axes)[shown].numpy() for name, value in places.items()}
        logits = {
            "adversaries": method.adversaries.logits(z_grid)[0],
            "regions": trainer.model.classify(before, z_grid),
        }
        logits["regions_after"] = trainer.model.classify(after, embedding.embed(after, grid)[0])
        for name, value in logits.items():
            # An adversary is never sure, as its weights are bounded: show its decisions, not its confidence.
            chance = (value * (20 if name == "adversaries" else 1)).softmax(1)[:, 1].nan_to_num(0.5)
            arrays[name] = (100 * chance).view(-1, frames.GRID, frames.GRID).byte().numpy()
        task_after = trainer.model.source_losses(after, places["after"], batch).mean()
        unleashed = _unleashed(z, batch.y[0], method.adversaries.side)
        arrays["unleashed"] = (
            (100 * (unleashed @ probe.with_ones(z_grid)).argmax(1)).view(-1, frames.GRID, frames.GRID).byte().numpy()
        )
        unleashed_right = 1 - probe.mistakes(unleashed, probe.with_ones(z), batch.y.flatten(1)).view(
            -1, *batch.y.shape[1:]
        ).mean(2)
    arrays["x"] = (batch.x[0].numpy() / part.state["scale"] + part.state["mean"])[shown]
    arrays |= {"labels": batch.y.flatten().numpy()[shown], "source": shown // batch.y.shape[2]}
    lengths = {"meta_gradient": meta_gradient, "task_gradient": task_gradient, "distance": _flat(after) - _flat(before)}
    lengths["inner_distance"] = _flat(outer["adapted"]) - _flat(before)
    meta = {
        "meta_target": turn,
        "lr": batch.lr.item(),
        "pairs": method.adversaries.pairs.tolist(),
        "gaps_before": seen["meta-target"]["gaps"],
        "gaps": seen["climb"]["gaps"],
        "gaps_adapted": outer["gaps"],
        "accuracy": {"adversaries": right.tolist(), "unleashed": unleashed_right.tolist()},
        "outer_loss": outer["loss"].item(),
        "task_loss": seen["task"]["loss"].item(),
        "task_loss_after": task_after.item(),
        "cosine": torch.cosine_similarity(task_gradient, meta_gradient, 0).item(),
    }
    return Entry(meta | {name: vector.norm().item() for name, vector in lengths.items()}, arrays)
