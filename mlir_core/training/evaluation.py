"""Measuring frozen weights on every domain. Nothing here flows back into training."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mlir_core.data.domains import Domains
from mlir_core.lazy import torch
from mlir_core.methods.model import Model, Params, Rows
from mlir_core.results import KEPT_ROWS
from mlir_core.store import Entry
from mlir_core.training.batches import stream

TRAINING_SAMPLE = 250  # rows of a source on which its training accuracy is measured
SMALL_MODEL = 2000  # a model with fewer weights keeps them at every checkpoint
COLLAPSED = 1e-3  # a variance over rows. A layer-normalised embedding can have 1, and the probe ignores less
ENOUGH_STEPS = 20  # after which predicting a single class counts as collapse


class Evaluation:
    """Both parts of every domain, in the order domain 0's 80%, domain 0's 20%, domain 1's 80%, …"""

    def __init__(
        self,
        data: Domains,
        splits: list[tuple[np.ndarray, np.ndarray]],
        sources: list[int],
        classes: np.ndarray,
        inputs: Callable[[np.ndarray], Any],
    ) -> None:
        self.data = data
        self.sources = sources
        self.classes = classes  # those that the sources have
        self.sizes = np.array([[len(large), len(small)] for large, small in splits])
        parts = []
        for domain, (large, small) in enumerate(splits):
            parts += [large[:TRAINING_SAMPLE] if domain in sources else large, small]
        self.rows = np.concatenate(parts)
        self.inputs = inputs(self.rows)
        self.places = np.split(np.arange(len(self.rows)), np.cumsum([len(part) for part in parts])[:-1])  # in `rows`
        by_domain = enumerate(zip(self.places[0::2], self.places[1::2]))
        self.unseen = [small if domain in sources else np.r_[small, large] for domain, (large, small) in by_domain]
        self.kept = np.concatenate([part[:KEPT_ROWS] for part in self.unseen])

    def measure(self, model: Model, weights: Params, chunk: int, last: bool) -> dict[str, np.ndarray]:
        """One checkpoint's figures, each with a leading run axis. `chunk` rows are embedded at a time."""
        predictions, margins, z = self._forward(model, weights, chunk)
        labels = self.data.labels[self.rows]
        correct = self.classes[predictions] == labels  # [R, rows]
        runs = len(correct)
        scored = [part[labels[part] >= 0] for part in self.places]
        accuracy = [correct[:, part].mean(1) if len(part) else np.full(runs, np.nan) for part in scored]
        classifier = np.zeros((runs, len(self.data.card.class_names), model.embedding.width + 1), np.float32)
        classifier[:, self.classes] = torch.cat([weights["classifier.weight"], weights["classifier.bias"]], 2).cpu()
        figures = {"accuracy": np.stack(accuracy, 1).reshape(runs, -1, 2).astype(np.float32), "z": z}
        figures["classifier"] = classifier
        if last or sum(value[0].numel() for value in weights.values()) < SMALL_MODEL:
            figures |= {f"weights/{name}": value.cpu().numpy().copy() for name, value in weights.items()}
        if last:
            binary = classifier.shape[1] == 2
            aucs = [[auc(run[part], labels[part]) if binary else np.nan for part in self.unseen] for run in margins]
            figures["auc"] = np.array(aucs, np.float32)
            balanced = [[balanced_accuracy(run[part], labels[part]) for part in self.unseen] for run in correct]
            figures["balanced"] = np.array(balanced, np.float32)
            of_sources = np.concatenate([self.places[2 * domain] for domain in self.sources])
            figures["one_answer"] = np.ptp(predictions[:, of_sources], axis=1) == 0
        return figures

    def _forward(self, model: Model, weights: Params, chunk: int) -> list[np.ndarray]:
        """The predictions and margins for class 1, each [R, rows]; and the kept rows' embeddings [R, d, kept]."""
        like = weights["classifier.weight"]
        kept = torch.tensor(self.kept, device=like.device)
        z_kept = like.new_empty(len(like), model.embedding.width, len(kept), dtype=torch.float16)
        predictions = []
        margins = []
        start = 0
        with torch.no_grad():
            for x in stream(self.inputs, len(self.rows), like.device, chunk):
                z, _ = model.embed(weights, Rows(x[None]))
                logits = model.classify(weights, z)
                predictions.append(logits.max(1).indices)
                margins.append(logits[:, 1] - logits[:, 0])
                here = (kept >= start) & (kept < start + len(x))
                z_kept[:, :, here] = z[:, :, kept[here] - start].half()
                start += len(x)
        return [tensor.cpu().numpy() for tensor in (torch.cat(predictions, 1), torch.cat(margins, 1), z_kept)]


def auc(scores: np.ndarray, labels: np.ndarray) -> float:
    """The probability that a row of class 1 scores above a row of class 0; a tie counts half."""
    low = np.sort(scores[labels == 0])
    high = scores[labels == 1]
    if not len(low) or not len(high):
        return np.nan
    return float((np.searchsorted(low, high, "left") + np.searchsorted(low, high, "right")).mean() / (2 * len(low)))


def balanced_accuracy(right: np.ndarray, labels: np.ndarray) -> float:
    """The mean over classes of the accuracy on each."""
    recalls = [right[labels == label].mean() for label in np.unique(labels[labels >= 0])]
    return float(np.mean(recalls)) if recalls else np.nan


def _status(evaluation: Evaluation, series: dict[str, np.ndarray], steps: int, diverged: bool) -> str:
    """A run has collapsed if its embedding has shrunk to a point, or it predicts one class for every source row."""
    if diverged or not np.isfinite(series["z"]).all():
        return "diverged"
    of_sources = np.isin(evaluation.data.domains[evaluation.rows[evaluation.kept]], evaluation.sources)
    z = series["z"][-1][:, of_sources].astype(float)  # [d, rows]
    shrunk = steps > 0 and z.shape[1] > 1 and evaluation.data.card.uses_head and z.var(1).mean() < COLLAPSED
    return "collapsed" if shrunk or (steps >= ENOUGH_STEPS and series["one_answer"][0]) else "ok"


def summarise(evaluation: Evaluation, log: dict[str, np.ndarray], steps: list[int], diverged: bool) -> dict[str, Entry]:
    """A run's entries, by kind. `accuracy`, `z` and the weights have a leading axis of checkpoints."""
    names = dict.fromkeys(key.partition("/")[2] for key in log)
    series = {name: np.stack([log[f"{k}/{name}"] for k in range(len(steps)) if f"{k}/{name}" in log]) for name in names}
    status = _status(evaluation, series, steps[-1], diverged)
    rows = evaluation.rows[evaluation.kept]
    held_out = {"rows": rows, "labels": evaluation.data.labels[rows], "domains": evaluation.data.domains[rows]}
    held_out |= {} if evaluation.data.groups is None else {"groups": evaluation.data.groups[rows]}
    weights = Entry(arrays=series).under("weights/")
    record = {"accuracy": series["accuracy"], "auc": series["auc"][0], "balanced": series["balanced"][0]}
    return {  # "runs" is last, as it is written last: it marks the run as finished
        "weights": Entry({"classes": evaluation.classes.tolist()}, weights),
        "embeddings": Entry({"steps": steps}, held_out | {"z": series["z"], "classifier": series["classifier"]}),
        "runs": Entry({"status": status, "steps": steps, "sizes": evaluation.sizes.tolist()}, record),
    }
