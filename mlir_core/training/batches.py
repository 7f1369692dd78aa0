"""The source rows that a run trains on, and the batches that its seed draws from them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch

MOST_ROWS = 512  # in a step, however many sources there are, unless `batch` itself is larger
MOST_CLASSES = 32  # in a step


class LazyRows(Protocol):
    """Rows that do not fit in memory, such as image files."""

    def stream(
        self, batches: Sequence[np.ndarray], device: torch.device, keys: Sequence[int] | None
    ) -> Iterator[torch.Tensor]:
        """Yield each batch of rows. With `keys` they are for training, and each key seeds its batch's augmentation."""


@dataclass(eq=False)
class Sources:
    """All that the trainer ever sees of the data. There is no place here for a target."""

    rows: torch.Tensor | LazyRows
    labels: np.ndarray  # [rows]: 0 to C − 1, each of which occurs
    source: np.ndarray  # [rows]: 0 to S − 1

    @property
    def counts(self) -> np.ndarray:
        shape = (self.source.max() + 1, self.labels.max() + 1)
        return np.bincount(self.source * shape[1] + self.labels, minlength=shape[0] * shape[1]).reshape(shape)


def draw(sources: Sources, seed: int, steps: int, batch: int, balanced: bool) -> dict[str, np.ndarray]:
    """Every step's rows, labels, fillers and noise, each [steps, S, n]. All methods draw the same at one seed."""
    counts = sources.counts
    count, classes = counts.shape
    batch = min(batch, max(4, max(MOST_ROWS, 4 * batch) // count))
    pick, mix, noise = (np.random.default_rng([seed, stream]) for stream in range(3))
    order = np.lexsort((sources.labels, sources.source))  # rows by source, then by class
    starts = (counts.cumsum() - counts.ravel()).reshape(counts.shape)
    drawn = min(classes, MOST_CLASSES, batch)
    rows = round(batch / drawn) * drawn if balanced else batch
    start, size = starts[:, :1], counts.sum(1, keepdims=True)  # by default a row comes from anywhere in its source
    filler = np.zeros((steps, count, rows), bool)
    if balanced:
        chosen = mix.random((steps, classes)).argsort(1)[:, :drawn] if drawn < classes else np.arange(classes)[None]
        cell = np.arange(count)[:, None], np.tile(chosen, rows // drawn)[:, None]  # the same classes for every source
        filler |= counts[cell] == 0
        start, size = np.where(filler, start, starts[cell]), np.where(filler, size, counts[cell])
    index = order[start + (pick.random(filler.shape) * size).astype(int)]
    return {
        "index": index,
        "y": sources.labels[index],
        "filler": filler,
        "noise": noise.random(filler.shape, np.float32),
    }


def stream(rows: torch.Tensor | LazyRows, count: int, device: torch.device, size: int) -> Iterator[torch.Tensor]:
    """All the rows in order, for evaluation."""
    if isinstance(rows, torch.Tensor):
        return (part.to(device) for part in rows.split(size))
    return rows.stream(np.split(np.arange(count), range(size, count, size)), device, None)
