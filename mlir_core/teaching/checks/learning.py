"""Checks for notebooks 5 to 7 and appendix A: the game, the penalties and the meta-gradients."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

from mlir_core.lazy import Tensor, torch
from mlir_core.teaching.checks.kinds import Function, Rng, Words, leaf

Loss = Callable[["Tensor"], "Tensor"]


def _scored(rng: Rng, rows: int) -> tuple[Tensor, Tensor]:
    return leaf(rng.normal(size=(rows, 3))), torch.tensor(rng.integers(3, size=rows))


def _loss(logits: Tensor, labels: Tensor, reduction: str = "mean") -> Tensor:
    return torch.nn.functional.cross_entropy(logits, labels, reduction=reduction)


def _moment_differences(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """The squared differences of the means, and of the covariances."""
    return (first.mean(0) - second.mean(0)).square(), (first.T.cov() - second.T.cov()).square()


def _loss_derivatives(logits: Tensor, labels: Tensor) -> Tensor:
    return (logits.sigmoid() - labels) * logits


def _normalised(weights: Tensor) -> Tensor:
    return weights / weights.sum()


def _convex_loss(rng: Rng) -> Loss:
    centre = torch.tensor(rng.normal(size=5))
    return lambda weights: (weights - centre).cosh().sum()


def _grad(loss: Loss, weights: Tensor) -> Tensor:
    return torch.func.grad(loss)(weights)


def _mldg(w: Tensor, first: Loss, second: Loss, size: float, beta: float, mistake: str = "") -> Tensor:
    task_gradient = _grad(first, w)
    adapted = {"no step": w, "uphill": w + size * task_gradient}.get(mistake, w - size * task_gradient)
    return (0 if mistake == "outer alone" else task_gradient) + beta * _grad(second, adapted)


def _inner(psi: Tensor, inner: Loss, size: float) -> Tensor:
    gradient = _grad(inner, psi)
    return psi - size * gradient / (gradient.abs() + 1e-8)


def _bilevel_case(rng: Rng) -> tuple[Any, ...]:
    psi, adapted = torch.tensor(rng.normal(size=(2, 5)))
    return (
        psi,
        adapted,
        _convex_loss(rng),
        _convex_loss(rng),
        rng.uniform(0.3, 3),
        lambda start, gradient: start - 0.1 * gradient,
    )


def _outer(
    psi: Tensor, adapted: Tensor, task: Loss, outer: Loss, gamma: float, descend: Any, mistake: str = ""
) -> Tensor:
    g = _grad(outer, psi if mistake == "G at psi" else adapted)
    task_gradient = _grad(task, adapted if mistake == "task at adapted" else psi)
    weight = {"uphill": -gamma, "no gamma": 1}.get(mistake, gamma)
    return descend(adapted if mistake == "kept" else psi, task_gradient + weight * g)


def _split(pairs: list[tuple[int, int]], meta_target: int) -> tuple[list[Any], list[Any]]:
    return [pair for pair in pairs if meta_target not in pair], [pair for pair in pairs if meta_target in pair]


def _offsets(z: Tensor, sources: int) -> Tensor:
    """[runs, width, sources]: each source's mean, less the mean of those means."""
    means = z.unflatten(2, (sources, -1)).mean(3)
    return means - means.mean(2, keepdim=True)


EXERCISES: dict[str, Function | Words] = {
    "gap": Function(
        lambda rng: (*_scored(rng, 6), *_scored(rng, 9)),
        lambda a, y_a, b, y_b: (_loss(a, y_a) - _loss(b, y_b)).abs(),
        "Take one mean cross-entropy for each source. F.cross_entropy wants logits, not probabilities.",
        {
            "A gap is never negative, whichever source comes first.": (
                lambda a, y_a, b, y_b: _loss(a, y_a) - _loss(b, y_b)
            ),
            "That is a task loss: it asks for both to be right.": lambda a, y_a, b, y_b: _loss(a, y_a) + _loss(b, y_b),
            "With sums, the larger source would always seem worse.": (
                lambda a, y_a, b, y_b: (_loss(a, y_a, "sum") - _loss(b, y_b, "sum")).abs()
            ),
        },
    ),
    "embedding_loss": Function(
        lambda rng: (leaf(rng.random()), leaf(rng.random(3)), rng.uniform(0.2, 5)),
        lambda task, gaps, alpha: task + alpha * gaps.mean(),
        "At α = 0 it must be the task loss alone.",
        {
            "Check the sign: the adversaries widen the gaps, but this is the embedding's turn.": (
                lambda task, gaps, alpha: task - alpha * gaps.mean()
            ),
            "With a sum, α would grow stronger with every source added.": (
                lambda task, gaps, alpha: task + alpha * gaps.sum()
            ),
        },
    ),
    "into_ball": Function(
        lambda rng: (torch.tensor(rng.normal(size=(2, 4)) * rng.choice([0.1, 3])), rng.uniform(0.5, 2)),
        lambda weights, radius: weights / (weights.norm() / radius).clamp(min=1),
        "Measure the length of all the weights together, and keep their direction.",
        {
            "Weights that are already inside should stay as they are.": (
                lambda weights, radius: radius * weights / weights.norm()
            ),
            "Clipping each weight gives a box, and changes the direction.": (
                lambda weights, radius: weights.clamp(-radius, radius)
            ),
        },
    ),
    "coral": Function(
        lambda rng: (leaf(rng.normal(size=(8, 3))), leaf(rng.normal(1, 2, size=(11, 3)))),
        lambda first, second: sum(part.mean() for part in _moment_differences(first, second)),
        "torch.cov wants a variable in each row, so transpose first.",
        {
            "Two clouds of one shape in different places would pass.": (
                lambda *both: _moment_differences(*both)[1].mean()
            ),
            "Two clouds with one centre and different shapes would pass.": (
                lambda *both: _moment_differences(*both)[0].mean()
            ),
            "Take means over the entries, so that the width does not matter.": (
                lambda first, second: sum(part.sum() for part in _moment_differences(first, second))
            ),
        },
    ),
    "parents": Words(
        {"digit": "digit|shape", "label": "label", "domain": "domain|environment", "colour": "colou?r"},
        {
            "label": ({"digit"}, "What is read when the label is made? Being correlated is not enough."),
            "colour": ({"label", "domain"}, "Two things are read when a digit is painted."),
            "picture": ({"digit", "colour"}, "What would you need in order to draw it?"),
        },
    ),
    "vrex_penalty": Function(
        lambda rng: (leaf(rng.random(3)),),
        lambda losses: losses.var(correction=0),
        "It must be 0 when the losses are equal, however large they are.",
        {
            "Divide by the number of sources. By default torch divides by one fewer.": lambda losses: losses.var(),
            "That is the standard deviation.": lambda losses: losses.std(correction=0),
        },
    ),
    "irm_penalty": Function(
        lambda rng: (leaf(rng.normal(size=12)), torch.tensor(rng.integers(2, size=12)).double()),
        lambda logits, labels: _loss_derivatives(logits, labels).mean() ** 2,
        "Differentiate one row's loss with respect to w by the chain rule, and set w = 1.",
        {
            "Average the rows' derivatives first: they may cancel, and at the optimum they do.": (
                lambda logits, labels: _loss_derivatives(logits, labels).square().mean()
            ),
            "A negative derivative would be rewarded.": lambda logits, labels: _loss_derivatives(logits, labels).mean(),
            "The chain rule gives one more factor: how does w × logit change with w?": (
                lambda logits, labels: (logits.sigmoid() - labels).mean() ** 2
            ),
        },
    ),
    "group_weights": Function(
        lambda rng: (torch.tensor(rng.dirichlet([2, 2, 2])), torch.tensor(rng.random(3)), rng.uniform(0.1, 2)),
        lambda q, losses, step: _normalised(q * (step * losses).exp()),
        "Multiply, and then rescale.",
        {
            "Check the sign: a source that is doing badly should gain weight.": (
                lambda q, losses, step: _normalised(q * (-step * losses).exp())
            ),
            "The weights must sum to 1.": lambda q, losses, step: q * (step * losses).exp(),
            "The old weights are forgotten.": lambda q, losses, step: _normalised((step * losses).exp()),
        },
    ),
    "quadratic_meta_gradient": Function(
        lambda rng: (*rng.normal(size=3), rng.uniform(0.5, 3), rng.uniform(0.05, 0.4)),
        lambda w, a, b, h, s: (1 - s * h) * (w - s * h * (w - a) - b),
        "Write w′ in terms of w, and then use the chain rule.",
        {
            "That is first order: w′ also moves when w does.": lambda w, a, b, h, s: w - s * h * (w - a) - b,
            "The outer gradient belongs at w′, not at w.": lambda w, a, b, h, s: (1 - s * h) * (w - b),
            "Check the sign: the inner step goes downhill.": (
                lambda w, a, b, h, s: (1 + s * h) * (w + s * h * (w - a) - b)
            ),
        },
    ),
    "mldg_gradient": Function(
        lambda rng: (
            torch.tensor(rng.normal(size=5)),
            _convex_loss(rng),
            _convex_loss(rng),
            rng.uniform(0.1, 0.3),
            rng.uniform(2, 3),
        ),
        _mldg,
        "There are two gradients, and they are taken at different weights.",
        {
            "Without the trial step this is only ERM with weights.": partial(_mldg, mistake="no step"),
            "Check the sign: the trial step goes downhill.": partial(_mldg, mistake="uphill"),
            "MLDG also descends the first source's own loss.": partial(_mldg, mistake="outer alone"),
        },
    ),
    "split_pairs": Function(
        lambda rng: (list(itertools.combinations(range(rng.integers(3, 6)), 2)), int(rng.integers(3))),
        _split,
        "Every pair goes in exactly one of the two lists, in its old order.",
        {
            "The inner pairs come first.": lambda pairs, meta_target: _split(pairs, meta_target)[::-1],
            "The meta-target is in your inner loop, so it is no longer held out.": (
                lambda pairs, meta_target: (pairs, _split(pairs, meta_target)[1])
            ),
        },
    ),
    "inner_step": Function(
        lambda rng: (torch.tensor(rng.normal(size=5)), _convex_loss(rng), rng.uniform(0.1, 0.3)),
        _inner,
        "Each weight moves by the same distance, whatever the size of its own gradient.",
        {
            "Check the sign: the inner step narrows the gaps.": lambda psi, inner, size: _inner(psi, inner, -size),
            "That is a plain gradient step. Ours is the first step of Adam.": (
                lambda psi, inner, size: psi - size * _grad(inner, psi)
            ),
        },
    ),
    "outer_step": Function(
        _bilevel_case,
        _outer,
        "Ask of each gradient where it is taken, and of the step where it starts.",
        {
            "You have kept ψ′. It is a copy, which is discarded.": partial(_outer, mistake="kept"),
            "G is taken before the inner step, so that step has no effect.": partial(_outer, mistake="G at psi"),
            "The task's gradient belongs at the real weights.": partial(_outer, mistake="task at adapted"),
            "Check the sign: this widens the gaps to the meta-target.": partial(_outer, mistake="uphill"),
            "γ has no effect on your step.": partial(_outer, mistake="no gamma"),
        },
    ),
    "mean_mismatch": Function(
        lambda rng: (leaf(rng.normal(size=(2, 4, 15))), 3),
        lambda z, sources: _offsets(z, sources).square().sum(1).mean(1),
        "z.unflatten(2, (sources, -1)) is [runs, width, sources, rows].",
        {
            "You have mixed the runs. Each needs a number of its own.": (
                lambda z, sources: _offsets(z, sources).square().sum(1).mean()
            ),
            "A squared distance is a sum over the width.": lambda z, sources: (
                _offsets(z, sources).square().mean((1, 2))
            ),
        },
    ),
}
