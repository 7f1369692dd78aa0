"""ERM, invariance learning and Jia and Zhang's bilevel method in ordinary PyTorch, one run at a time.

This file imports nothing from the package, so you can copy it and change it. It takes the same steps as the engine
does with its default settings, and it is the baseline of `mlir-dg speed`.

A batch is x [sources, rows, columns] and y [sources, rows], with the same number of rows from each source domain.
"""

import copy
import itertools
from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

Pair = tuple[int, int]


class Networks(nn.Module):
    """The embedding ψ, the task classifier, and an adversary for each pair of sources."""

    def __init__(self, columns: int, classes: int, sources: int, hidden: int = 128, width: int = 16) -> None:
        super().__init__()
        self.embedding = nn.Sequential(
            nn.Linear(columns, hidden),
            nn.ReLU(),
            nn.Linear(hidden, width),
            nn.LayerNorm(width, elementwise_affine=False),
        )
        self.classifier = nn.Linear(width, classes)
        self.pairs = list(itertools.combinations(range(sources), 2))
        self.adversaries = nn.ModuleList(nn.Linear(width, classes) for _ in self.pairs)
        self.radius = min(1.0, 4 / width**0.5)

    def forward(self, x: Tensor) -> Tensor:
        return self.classifier(self.embedding(x))

    def gaps(self, z: Tensor, y: Tensor, pairs: list[Pair]) -> Tensor:
        """Each pair's estimate of Y-discrepancy: how much its adversary's loss differs between its two sources."""
        gaps = []
        for first, second in pairs:
            adversary = self.adversaries[self.pairs.index((first, second))]
            gap = cross_entropy(adversary(z[first]), y[first]) - cross_entropy(adversary(z[second]), y[second])
            gaps.append(gap.abs())
        return torch.stack(gaps)

    @torch.no_grad()
    def bound_adversaries(self) -> None:
        """Project each adversary's weights into a ball. Otherwise it could widen any gap just by scaling them up."""
        for adversary in self.adversaries:
            norm = nn.utils.parameters_to_vector(adversary.parameters()).norm()
            for parameter in adversary.parameters():
                parameter.div_((norm / self.radius).clamp(min=1))


def outer_gradient(
    networks: Networks, adapted: nn.Module, x: Tensor, y: Tensor, z: Tensor, meta_target: int, step_size: float
) -> tuple[Tensor, ...]:
    """Adapt a copy ψ′ of the embedding to the other sources, and take the gradient of the meta-target's gaps at ψ′."""
    psi = list(networks.embedding.parameters())
    inner_loss = networks.gaps(z, y, [pair for pair in networks.pairs if meta_target not in pair]).mean()
    gradients = torch.autograd.grad(inner_loss, psi, retain_graph=True)
    with torch.no_grad():
        for new, old, gradient in zip(adapted.parameters(), psi, gradients):
            new.copy_(old - step_size * gradient / (gradient.abs() + 1e-8))  # the first step of a fresh Adam
    outer_loss = networks.gaps(adapted(x), y, [pair for pair in networks.pairs if meta_target in pair]).mean()
    return torch.autograd.grad(outer_loss, list(adapted.parameters()))


def train(
    networks: Networks,
    batches: Iterable[tuple[Tensor, Tensor]],
    steps: int,
    method: str = "bilevel",
    alpha: float = 1.0,
    gamma: float = 1.0,
    lr: float = 3e-3,
) -> None:
    """`method` is "erm", "invariance" or "bilevel". Bilevel needs three sources or more."""
    # Bilevel meta-trains for the first three quarters of the steps, and then takes invariance steps.
    meta_training_steps = {"erm": 0, "invariance": 0, "bilevel": steps - steps // 4}[method]
    optimizer = torch.optim.Adam([*networks.embedding.parameters(), *networks.classifier.parameters()], lr)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps, 0.05 * lr)
    adversary_optimizer = torch.optim.Adam(networks.adversaries.parameters(), 0.1, (0.5, 0.999), maximize=True)
    adapted = copy.deepcopy(networks.embedding)

    for step, (x, y) in zip(range(steps), batches):
        z = networks.embedding(x)
        for _ in range(0 if method == "erm" else 2):  # the adversaries widen their gaps, with the embedding fixed
            adversary_optimizer.zero_grad()
            networks.gaps(z.detach(), y, networks.pairs).sum().backward()
            adversary_optimizer.step()
            networks.bound_adversaries()

        optimizer.zero_grad()
        loss = cross_entropy(networks.classifier(z).flatten(0, 1), y.flatten())
        if step < meta_training_steps:
            step_size = alpha * optimizer.param_groups[0]["lr"]
            gradients = outer_gradient(networks, adapted, x, y, z, step % len(x), step_size)
            for parameter, gradient in zip(networks.embedding.parameters(), gradients):
                # Computed at ψ′ and applied to ψ. Below, backward() adds the task's gradient.
                parameter.grad = gamma * gradient
        elif method != "erm":
            loss = loss + alpha * networks.gaps(z, y, networks.pairs).mean()
        loss.backward()
        optimizer.step()
        schedule.step()
