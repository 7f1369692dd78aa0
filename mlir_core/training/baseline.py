"""The bilevel recipe as one would ordinarily write it: `nn.Module`s and `torch.optim`, one run at a time."""

from __future__ import annotations

import copy
import itertools
from typing import Any

import torch
from torch import nn
from torch.nn.functional import cross_entropy

from mlir_core.training.batches import Sources, draw


def train(sources: Sources, s: dict[str, Any], seed: int, device: torch.device) -> nn.Module:
    """It does no needless work: one forward pass serves the adversaries, the task loss and the inner step."""
    assert isinstance(sources.rows, torch.Tensor)
    torch.manual_seed(seed)
    count, classes = sources.counts.shape
    rows = sources.rows.to(device)
    width = s["width"]
    layers = [nn.Linear(rows.shape[1], s["hidden"]), nn.ReLU(), nn.Linear(s["hidden"], width)]
    embedding = nn.Sequential(*layers, nn.LayerNorm(width, elementwise_affine=False)).to(device)
    adapted = copy.deepcopy(embedding)
    classifier = nn.Linear(width, classes).to(device)
    adversaries = {pair: nn.Linear(width, classes).to(device) for pair in itertools.combinations(range(count), 2)}
    optimiser = torch.optim.Adam([*embedding.parameters(), *classifier.parameters()], s["lr"])
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, s["steps"], s["final_lr"] * s["lr"])
    climber = torch.optim.Adam(
        nn.ModuleList(adversaries.values()).parameters(), s["adversary_lr"], (0.5, 0.999), maximize=True
    )
    drawn = {
        key: torch.tensor(value, device=device)
        for key, value in draw(sources, seed, s["steps"], s["batch"], True).items()
    }

    def gap(z: torch.Tensor, y: torch.Tensor, pairs: list[tuple[int, int]]) -> torch.Tensor:
        losses = [[cross_entropy(adversaries[pair](z[k]), y[k]) for k in pair] for pair in pairs]
        return torch.stack([(first - second).abs() for first, second in losses]).mean()

    for step, (index, y) in enumerate(zip(drawn["index"], drawn["y"])):
        x = rows[index]
        z = embedding(x)
        for _ in range(s["adversary_steps"]):
            climber.zero_grad()
            gap(z.detach(), y, list(adversaries)).backward()
            climber.step()
            with torch.no_grad():
                for adversary in adversaries.values():
                    norm = (adversary.weight.square().sum() + adversary.bias.square().sum()).sqrt().clamp(min=1)
                    adversary.weight.div_(norm)
                    adversary.bias.div_(norm)
        optimiser.zero_grad()
        loss = cross_entropy(classifier(z).flatten(0, 1), y.flatten())
        if step >= s["steps"] - s["steps"] // 4:
            (loss + s["alpha"] * gap(z, y, list(adversaries))).backward()
        else:
            inner = gap(z, y, [pair for pair in adversaries if step % count not in pair])
            slopes = torch.autograd.grad(inner, list(embedding.parameters()), retain_graph=True)
            with torch.no_grad():
                for new, old, slope in zip(adapted.parameters(), embedding.parameters(), slopes):
                    new.copy_(old - s["alpha"] * schedule.get_last_lr()[0] * slope / (slope.abs() + 1e-8))
            outer = gap(adapted(x), y, [pair for pair in adversaries if step % count in pair])
            for parameter, grad in zip(embedding.parameters(), torch.autograd.grad(outer, list(adapted.parameters()))):
                parameter.grad = s["gamma"] * grad
            loss.backward()
        optimiser.step()
        schedule.step()
    return nn.Sequential(embedding, classifier)
