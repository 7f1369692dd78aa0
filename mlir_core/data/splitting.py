"""How a seed splits each domain into training and validation rows."""

from __future__ import annotations

import zlib
from collections.abc import Sequence

import numpy as np

from mlir_core.data.domains import MAX_CLASSES, Domains
from mlir_core.data.names import fold, listing
from mlir_core.errors import InputError

Split = tuple[np.ndarray, np.ndarray]  # training and validation rows, each in random order


def split(data: Domains, sources: Sequence[int], seed: int) -> list[Split]:
    """Each domain's rows, 80/20 within each class. Without subjects, that depends on the seed and the domain alone.

    A subject's rows lie on one side in all the sources, and such a subject is left out of the other domains.
    """
    domains = range(len(data.card.domain_names))
    if data.groups is None:
        return [_split(data, [domain], seed) for domain in domains]
    training, validation = _split(data, sources, seed, withhold=len(sources) < len(domains))
    seen = np.isin(data.groups, data.groups[np.concatenate([training, validation])])
    splits = [
        (training[data.domains[training] == domain], validation[data.domains[validation] == domain])
        if domain in sources
        else _split(data, [domain], seed, excluded=seen & (data.labels >= 0))
        for domain in domains
    ]
    names = data.card.domain_names
    if not len(validation):
        raise InputError(
            f"{data.card.name}: {listing([names[k] for k in sources])} have too few subjects to hold any out for "
            "validation. Add subjects, or choose another group column."
        )
    if emptied := [name for name, (rows, _) in zip(names, splits) if not len(rows)]:
        raise InputError(
            f"{data.card.name}: every subject or row of {listing(emptied)} is also in the sources, so nothing is left "
            "to score there. Hold out another domain, or remove the overlap."
        )
    return splits


def _split(
    data: Domains, domains: Sequence[int], seed: int, excluded: np.ndarray | None = None, withhold: bool = False
) -> Split:
    """With `withhold`, a fifth of the subjects that are in several of these domains is on neither side.

    A target that has the same subjects can then be scored on those.
    """
    names = "".join(fold(data.card.domain_names[domain]) for domain in domains)
    rng = np.random.default_rng([seed, zlib.crc32(names.encode())])
    rows = rng.permutation(np.flatnonzero(np.isin(data.domains, domains)))
    rows = rows if excluded is None else rows[~excluded[rows]]
    strata = data.domains[rows] * (MAX_CLASSES + 1) + data.labels[rows]
    if data.groups is None:
        held = _every_fifth(strata)
        return rows[~held], rows[held]

    subjects = data.groups[rows]
    firsts = np.sort(np.unique(subjects, return_index=True)[1])  # a subject goes where their first row would
    needed = subjects[np.unique(strata, return_index=True)[1]]  # for a training row of every domain and class
    held = np.isin(subjects, subjects[firsts][_every_fifth(strata[firsts])]) & ~np.isin(subjects, needed)

    pairs = np.unique(np.stack([subjects, data.domains[rows]]), axis=1)
    shared = rng.permutation(np.unique(pairs[0, 1:][np.diff(pairs[0]) == 0]))  # in several domains
    held = np.where(np.isin(subjects, shared), np.isin(subjects, shared[1::5]), held)
    withheld = np.isin(subjects, shared[0::5]) & withhold
    untrained = np.flatnonzero(~np.isin(strata, strata[~held & ~withheld]))
    restored = np.isin(subjects, subjects[untrained[np.unique(strata[untrained], return_index=True)[1]]])
    return rows[restored | ~(held | withheld)], rows[held & ~restored]


def _every_fifth(strata: np.ndarray) -> np.ndarray:
    """Every fifth item of each stratum, but never its first, so that every class keeps a training row."""
    in_order = np.argsort(strata, kind="stable")
    held = np.zeros(len(strata), bool)
    held[in_order[4::5] if len(strata) > 4 else in_order[1:][-1:]] = True
    held[np.unique(strata, return_index=True)[1]] = False
    return held
