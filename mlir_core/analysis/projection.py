"""Two-dimensional pictures of held-out rows, by PCA or t-SNE."""

from __future__ import annotations

from importlib import import_module

import numpy as np

from mlir_core import store
from mlir_core.data.domains import Domains
from mlir_core.lazy import torch
from mlir_core.results import Spec
from mlir_core.store import Entry

VERSION = 1
SHOWN, MOST, NEIGHBOURS = 250, 2000, 4  # rows a domain; rows in all; nearest source rows kept for each


def project(z: np.ndarray, is_source: np.ndarray, kind: str = "tsne", perplexity: float = 30) -> np.ndarray:
    """Rows [n, d] → [n, 2] within ±1. Where t-SNE is undefined (under four distinct rows), this is PCA."""
    z = np.nan_to_num(z.astype(float), posinf=0, neginf=0)
    fitted = z[is_source] if is_source.any() else z
    z = z - fitted.mean(0)
    axes = np.linalg.svd(fitted - fitted.mean(0), full_matrices=False)[2][:2]
    xy = np.pad(z @ axes.T, ((0, 0), (0, 2 - len(axes))))
    if kind == "tsne" and len(np.unique(z.astype(np.float32), axis=0)) > 3:
        from sklearn.manifold import TSNE

        start = 1e-4 * (xy / (xy.std() or 1) + 0.01 * np.random.default_rng(0).normal(size=xy.shape))
        tsne = TSNE(perplexity=min(perplexity, (len(z) - 1) / 3), init=start, max_iter=500, random_state=0)
        xy = tsne.fit_transform(np.c_[z / z.std(), np.zeros(len(z))])  # it wants at least two columns
    xy = xy - (xy.max(0) + xy.min(0)) / 2
    return xy / (np.abs(xy).max() or 1)


def nearest_sources(z: np.ndarray, is_source: np.ndarray) -> np.ndarray:
    """For each row, the nearest other source rows, measured before projecting."""
    z, candidates = np.nan_to_num(z.astype(float), posinf=0, neginf=0), np.flatnonzero(is_source)
    distance = (z[candidates] ** 2).sum(1) - 2 * z @ z[candidates].T
    distance[candidates, np.arange(len(candidates))] = np.inf
    return candidates[np.argsort(distance, 1)[:, : min(NEIGHBOURS, len(candidates) - 1)]]


def compute(
    jobs: list[tuple[Domains, Spec]], device: torch.device, kind: str, perplexity: int, inputs: bool
) -> list[Entry]:
    entries = []
    for data, spec in jobs:
        run, count = store.require("embeddings", spec.key), len(data.card.domain_names)
        shown = np.concatenate([np.flatnonzero(run["domains"] == k)[: min(SHOWN, MOST // count)] for k in range(count)])
        rows, is_source, z = run["rows"][shown], np.isin(run["domains"][shown], spec.sources), run["z"][-1].T[shown]
        if inputs:
            state = store.require("preprocessing", spec.split_key).arrays
            z = import_module(data.card.embedding).inputs(data, rows, state, spec.settings).flatten(1).numpy()
        arrays = {
            "xy": (1000 * project(z, is_source, kind, perplexity)).round().astype(np.int16),
            "rows": rows.astype(np.int32),
        }
        arrays |= {"neighbours": nearest_sources(z, is_source).astype(np.int16)}
        entries.append(
            Entry(arrays=arrays | {name: run[name][shown].astype(np.int16) for name in ("labels", "domains")})
        )
    return entries
