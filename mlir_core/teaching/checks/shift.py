"""Checks for notebooks 1 to 4: risk, kinds of shift, corrections and distances."""

from __future__ import annotations

from typing import Any

import numpy as np

from mlir_core.lazy import Tensor, torch
from mlir_core.teaching.checks.kinds import Function, Rng, Words, leaf


def _some_losses(rng: Rng) -> tuple[list[Tensor], int]:
    return [torch.tensor(rng.random(rows)) for rows in (3, 8, 5, 12)], int(rng.integers(4))


def _mean_of_means(losses: list[Tensor]) -> Tensor:
    return torch.stack([of_domain.mean() for of_domain in losses]).mean()


def _without(items: list[Any], place: int) -> list[Any]:
    return items[:place] + items[place + 1 :]


def _from_odds(odds: float) -> float:
    return odds / (1 + odds)


def _shares(rng: Rng, *shape: int) -> np.ndarray:
    return rng.dirichlet([2, 2, 2], shape or None)


def _normalised(rows: np.ndarray) -> np.ndarray:
    return rows / rows.sum(1, keepdims=True)


EXERCISES: dict[str, Function | Words] = {
    "risk": Function(
        lambda rng: (rng.normal(size=41), rng.integers(2, size=41)),
        lambda logits, labels: np.mean((logits > 0) != labels),
        "Turn the logits into answers first, and then compare those with the labels.",
        {
            "That is the accuracy. A risk counts the mistakes.": lambda logits, labels: np.mean((logits > 0) == labels),
            "That is a count. A risk is a mean over the rows.": lambda logits, labels: np.sum((logits > 0) != labels),
            "A logit is not a probability. At which logit is the probability one half?": (
                lambda logits, labels: np.mean((logits > 0.5) != labels)
            ),
        },
    ),
    "erm_objective": Function(
        _some_losses,
        lambda losses, target: _mean_of_means(_without(losses, target)),
        "There are two means: within each source, and then over the sources.",
        {
            "The target's rows are in your objective. They must never reach training.": (
                lambda losses, target: _mean_of_means(losses)
            ),
            "The target is not always the last domain.": lambda losses, target: _mean_of_means(losses[:-1]),
            "Pooling the rows lets a large source outweigh a small one.": (
                lambda losses, target: torch.cat(_without(losses, target)).mean()
            ),
        },
    ),
    "settings": Words(
        {"adaptation": "adapt", "generalization": "generali[sz]", "robustness": "robust"},
        {
            "new scanner": ({"adaptation"}, "Is anything of the target in hand while you train?"),
            "sold worldwide": ({"generalization"}, "What do you have of the places where it will be used?"),
            "tampering": ({"robustness"}, "Are the changes a new place, or a set that you can write down?"),
        },
    ),
    "posterior": Function(
        lambda rng: (rng.uniform(0.2, 6), rng.uniform(0.05, 0.95)),
        lambda ratio, share: _from_odds(ratio * share / (1 - share)),
        "Write Bayes' rule for both classes, and divide one by the other.",
        {
            "The share has no effect on your answer.": lambda ratio, share: _from_odds(ratio),
            "Those are the odds. Turn them into a probability.": lambda ratio, share: ratio * share / (1 - share),
            "A larger share of class 1 should make it more likely, not less.": (
                lambda ratio, share: _from_odds(ratio * (1 - share) / share)
            ),
        },
    ),
    "best_threshold": Function(
        lambda rng: (rng.uniform(0.05, 0.95), rng.uniform(0.4, 2)),
        lambda share, sigma: sigma**2 / 2 * np.log((1 - share) / share),
        "Take the logarithm of the ratio of the two Gaussian densities. The squares of x cancel.",
        {
            "Check the sign: if class 1 is common, should it take more evidence to say 1, or less?": (
                lambda share, sigma: sigma**2 / 2 * np.log(share / (1 - share))
            ),
            "It is out by a constant factor. Expand (x + 1)² − (x − 1)² again.": (
                lambda share, sigma: sigma**2 * np.log((1 - share) / share)
            ),
            "The exponent of a Gaussian has the variance in it, not the standard deviation.": (
                lambda share, sigma: sigma / 2 * np.log((1 - share) / share)
            ),
        },
    ),
    "kinds": Words(
        {"covariate": "covar", "label": "label|prior|target", "concept": "concept|conditional"},
        {
            "specialist": ({"label"}, "The disease looks the same at both. Which factor is that?"),
            "guideline": ({"concept"}, "The same patient would now get another answer."),
            "older town": ({"covariate"}, "A given patient has the same risk in both. Which factor is that?"),
        },
    ),
    "importance_weights": Function(
        lambda rng: (rng.uniform(0.05, 0.95, 5), int(rng.integers(100, 300)), int(rng.integers(400, 900))),
        lambda chance, source_rows, target_rows: chance / (1 - chance) * source_rows / target_rows,
        "Start from the odds that the classifier gives to the target.",
        {
            "It is upside down: rows that look like the target should weigh more.": (
                lambda chance, source_rows, target_rows: (1 - chance) / chance * target_rows / source_rows
            ),
            "The classifier's odds also reflect how many rows each side had.": (
                lambda chance, source_rows, target_rows: chance / (1 - chance)
            ),
            "You correct for the sizes the wrong way round.": (
                lambda chance, source_rows, target_rows: chance / (1 - chance) * target_rows / source_rows
            ),
        },
    ),
    "effective_rows": Function(
        lambda rng: (rng.exponential(3, size=9),),
        lambda weights: weights.sum() ** 2 / (weights**2).sum(),
        "With equal weights it must give the number of rows, and doubling every weight must change nothing.",
        {
            "That is the number of rows, whatever their weights.": len,
            "The weights need not sum to 1.": lambda weights: 1 / (weights**2).sum(),
            "That is the factor by which the variance is multiplied.": (
                lambda weights: (weights**2).sum() / weights.sum() ** 2
            ),
        },
    ),
    "target_shares": Function(
        lambda rng: ((np.eye(3) + _shares(rng, 3).T) / 2, _shares(rng)),
        np.linalg.solve,
        "The answers' shares are the confusion matrix times the unknown.",
        {
            "Rows are answers and columns are true classes. Is yours transposed?": (
                lambda confusion, answered: np.linalg.solve(confusion.T, answered)
            ),
            "That confuses the classes once more. You need to undo the confusion.": np.matmul,
            "Those are the shares of the answers, mistakes included.": lambda confusion, answered: answered,
        },
    ),
    "adjusted": Function(
        lambda rng: (_shares(rng, 4), _shares(rng), _shares(rng)),
        lambda chances, old, new: _normalised(chances * new / old),
        "Which factor of Bayes' rule has changed?",
        {
            "Each row must sum to 1.": lambda chances, old, new: chances * new / old,
            "A class that has become commoner should gain.": lambda chances, old, new: _normalised(chances * old / new),
            "The old shares are still in the probabilities.": lambda chances, old, new: _normalised(chances * new),
        },
    ),
    "y_discrepancy": Function(
        lambda rng: (rng.random(7), rng.random(7)),
        lambda first, second: np.abs(first - second).max(),
        "Find each classifier's gap, and then the widest.",
        {
            "Swapping the domains should not change a distance.": lambda first, second: (first - second).max(),
            "The same classifier must be scored on both domains.": lambda first, second: abs(
                first.max() - second.max()
            ),
            "A guarantee for every classifier needs the worst one, not a typical one.": (
                lambda first, second: np.abs(first - second).mean()
            ),
        },
    ),
    "probe_loss": Function(
        lambda rng: (leaf(rng.uniform(0.05, 0.95, 6)), leaf(rng.uniform(0.05, 0.95, 9))),
        lambda first, second: -first.log().mean() - (1 - second).log().mean(),
        "It is two cross-entropies, each a mean over its own domain's rows.",
        {
            "That probe wants to be right on both domains.": (
                lambda first, second: -first.log().mean() - second.log().mean()
            ),
            "Check the sign: this is to be minimised.": (
                lambda first, second: first.log().mean() + (1 - second).log().mean()
            ),
            "That has no floor: one very wrong row could win it all. Ask for the opposite label instead.": (
                lambda first, second: -first.log().mean() + second.log().mean()
            ),
        },
    ),
}
