"""Checks for notebooks 8 to 10 and appendices B and C: bounds, selection, intervals and pictures."""

from __future__ import annotations

import numpy as np

from mlir_core.teaching.checks.kinds import Function, Rng, Words


def _distances(rng: Rng) -> tuple[np.ndarray, list[int]]:
    places = rng.random(5)
    return np.abs(places[:, None] - places), sorted(rng.permutation(5)[:4].tolist())


def _among(matrix: np.ndarray, sources: list[int]) -> float:
    """The sum over pairs of these domains, each pair once."""
    return matrix[np.ix_(sources, sources)].sum() / 2


def _t_quantile(count: int) -> float:
    from scipy.special import stdtrit

    return stdtrit(count - 1, 0.975)


def _margin(differences: np.ndarray, ddof: int = 1) -> float:
    return _t_quantile(len(differences)) * differences.std(ddof=ddof) / np.sqrt(len(differences))


def _nearest(z: np.ndarray) -> np.ndarray:
    return np.linalg.norm(z[:, None] - z, axis=2).argsort(1)[:, 1]


def _gaussian_weights(distances: np.ndarray, sigma: float) -> np.ndarray:
    heights = np.exp(-(distances**2) / (2 * sigma**2))
    return heights / heights.sum()


def _perplexity(chances: np.ndarray) -> float:
    return np.exp(-(chances * np.log(chances)).sum())


def _scaled_by(rows: np.ndarray, reference: np.ndarray) -> np.ndarray:
    return (rows - reference.mean(0)) / reference.std(0)


def _contrast(matrices: np.ndarray, ill: np.ndarray) -> np.ndarray:
    return matrices[ill].mean(0) - matrices[~ill].mean(0)


EXERCISES: dict[str, Function | Words] = {
    "mixture_distance": Function(
        lambda rng: (rng.random((8, 3)), rng.random(8), rng.dirichlet([2, 2, 2])),
        lambda sources, target, beta: np.abs(sources @ beta - target).max(),
        "A classifier's error on a mixture is the same mixture of its errors.",
        {
            "That mixes the distances. Mix the errors first: they may cancel.": (
                lambda sources, target, beta: np.abs(sources.T - target).max(1) @ beta
            ),
            "A gap counts in either direction.": lambda sources, target, beta: (sources @ beta - target).max(),
            "β has no effect on your answer.": lambda sources, target, beta: np.abs(sources.mean(1) - target).max(),
        },
    ),
    "spread": Function(
        _distances,
        lambda matrix, sources: 2 / len(sources) * _among(matrix, sources),
        "N is the number of sources, and the sum is over i < j.",
        {
            "The matrix holds every pair twice.": lambda matrix, sources: 4 / len(sources) * _among(matrix, sources),
            "The target is in your sum. This term is about the sources alone.": (
                lambda matrix, sources: matrix.sum() / len(sources)
            ),
            "That is the mean over pairs. The bound has another factor in front.": (
                lambda matrix, sources: _among(matrix, sources) / (len(sources) * (len(sources) - 1) / 2)
            ),
        },
    ),
    "domains_needed": Function(
        lambda rng: (rng.uniform(0.02, 0.3), rng.uniform(0.01, 0.2)),
        lambda slack, delta: np.ceil(np.log(1 / delta) / (2 * slack**2)),
        "Set the last term equal to the slack, and solve for N.",
        {
            "Domains come whole: round up.": lambda slack, delta: np.log(1 / delta) / (2 * slack**2),
            "The term has a square root.": lambda slack, delta: np.ceil(np.log(1 / delta) / (2 * slack)),
        },
    ),
    "by_sources": Function(
        lambda rng: (rng.random((30, 4)), int(rng.integers(4))),
        lambda accuracy, target: np.delete(accuracy, target, 1).mean(1).argmax(),
        "Give each setting one score, and return the place of the best.",
        {
            "The target's column is in your score. It must not be used for selection.": lambda accuracy, target: (
                accuracy.mean(1).argmax()
            ),
            "That is the oracle.": lambda accuracy, target: accuracy[:, target].argmax(),
            "The target is not always the last column.": lambda accuracy, target: accuracy[:, :-1].mean(1).argmax(),
        },
    ),
    "by_leaving_out": Function(
        lambda rng: (rng.random((30, 3, 3)),),
        lambda accuracy: accuracy.diagonal(0, 1, 2).mean(1).argmax(),
        "Each model has just one score that counts.",
        {"Some of those scores are on sources that the model trained on.": lambda table: table.mean((1, 2)).argmax()},
    ),
    "half_width": Function(
        lambda rng: tuple(rng.random((2, rng.integers(3, 9)))),
        lambda first, second: _margin(first - second),
        "Subtract within each seed first. Student's quantile is at 0.975, with one degree fewer than the seeds.",
        {
            "That treats the methods as independent, and throws the pairing away.": (
                lambda first, second: np.hypot(_margin(first), _margin(second))
            ),
            "NumPy's standard deviation divides by n unless you pass ddof.": (
                lambda first, second: _margin(first - second, 0)
            ),
            "1.96 is for very many seeds. With a few, use Student's quantile.": (
                lambda first, second: 1.96 * _margin(first - second) / _t_quantile(len(first))
            ),
            "That is the spread of single seeds. The mean of n seeds varies less.": (
                lambda first, second: _margin(first - second) * np.sqrt(len(first))
            ),
        },
    ),
    "perplexity_of": Function(
        lambda rng: (rng.uniform(0.2, 2, 12), rng.uniform(0.4, 0.9)),
        lambda distances, sigma: _perplexity(_gaussian_weights(distances, sigma)),
        "The probabilities must sum to 1. If k neighbours are equally near, the answer must be k.",
        {
            "That is the entropy. One step remains.": lambda *both: np.log(_perplexity(_gaussian_weights(*both))),
            "The logarithm and the power need the same base.": lambda *both: (
                2 ** np.log(_perplexity(_gaussian_weights(*both)))
            ),
        },
    ),
    "neighbour_share": Function(
        lambda rng: (rng.normal(size=(31, 3)), rng.integers(3, size=31)),
        lambda z, tags: np.mean(tags[_nearest(z)] == tags),
        "Find all the distances, and then the least in each row.",
        {
            "Every row is finding itself.": lambda z, tags: 1.0,
            "That is the share whose neighbour differs.": lambda z, tags: np.mean(tags[_nearest(z)] != tags),
        },
    ),
    "standardised": Function(
        lambda rng: (rng.normal(size=(20, 3)), rng.normal(2, 3, size=(9, 3))),
        lambda sources, target: _scaled_by(target, sources),
        "Work column by column, with NumPy's own mean and standard deviation.",
        {
            "That learns from the target, which you will not have in advance.": (
                lambda sources, target: _scaled_by(target, target)
            ),
            "The target's rows are in your mean and standard deviation.": (
                lambda sources, target: _scaled_by(target, np.r_[sources, target])
            ),
        },
    ),
    "roles": Words(
        {"feature": "feature|input", "domain": "domain", "group": "group", "left out": "le(ft|ave)|drop|ignor|exclu"},
        {
            "patient number": ({"group"}, "Some patients came twice. What must never be split?"),
            "discharge code": ({"left out"}, "When is it written down?"),
            "age": ({"feature"}, "Is it known when the prediction is needed?"),
            "hospital": ({"domain"}, "What will be new when the model is used?"),
        },
    ),
    "explanation": Function(
        lambda rng: (rng.normal(size=(9, 4, 4)), rng.permutation(9) < 4),
        lambda matrices, ill: np.abs(_contrast(matrices, ill)),
        "Average over people, which is the first axis, within each group.",
        {
            "A connection that is weaker in patients matters as much as a stronger one.": _contrast,
            "Take the absolute value last, or opposite signs will look alike.": (
                lambda matrices, ill: _contrast(np.abs(matrices), ill)
            ),
        },
    ),
    "dice": Function(
        lambda rng: tuple(rng.random((2, 4, 4))),
        lambda a, b: 2 * (a * b).sum() / ((a**2).sum() + (b**2).sum()),
        "Multiply entry by entry. An explanation against itself must give 1.",
        {
            "That form is for entries of 0 and 1. Try it on an explanation against itself.": (
                lambda a, b: 2 * (a * b).sum() / (a.sum() + b.sum())
            ),
            "An explanation against itself gives you one half.": (
                lambda a, b: (a * b).sum() / ((a**2).sum() + (b**2).sum())
            ),
        },
    ),
}
