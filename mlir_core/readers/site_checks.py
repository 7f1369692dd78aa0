"""Facts about a column that differs sharply in some domains: in its units, its spelling or its gaps."""

from __future__ import annotations

import numpy as np

from mlir_core.data.findings import Finding, fact
from mlir_core.data.names import listing, quoted
from mlir_core.lazy import pd

ENOUGH_ROWS = 20  # of a domain
FAR = 4  # interquartile ranges between medians
MOST_COLUMNS = 200  # that are examined
MOST_FINDINGS = 12


def examine(
    compact: np.ndarray, categories: dict[str, list[str]], domains: np.ndarray, cells: pd.DataFrame
) -> list[Finding]:
    """`compact` has a column for each key of `categories`, made from `cells`. `domains` names each row's."""
    codes, names = pd.factorize(domains)
    rows = {str(name): np.flatnonzero(codes == k)[:5000] for k, name in enumerate(names)}
    rows = {name: places for name, places in rows.items() if len(places) >= ENOUGH_ROWS}
    findings = []
    for column, key in zip(compact.T[:MOST_COLUMNS] if len(rows) > 1 else [], categories):
        by_domain = {name: column[places] for name, places in rows.items()}
        known = {name: values[~np.isnan(values)] for name, values in by_domain.items()}
        known = {name: values for name, values in known.items() if len(values) >= ENOUGH_ROWS}
        texts = [] if len(categories[key]) == 1 else _gaps(by_domain)  # with one value, a blank is a second
        if len(known) > 1 and categories[key]:
            as_written = cells[key].iloc[np.unique(column, return_index=True)[1]].tolist()
            texts += _spellings(known, as_written)
        elif len(known) > 1:
            texts += _constant(known) or _units(known)
        findings += [fact(f"Column '{key}' {text}", [key]) for text in texts]
    return findings[:MOST_FINDINGS]


def _gaps(by_domain: dict[str, np.ndarray]) -> list[str]:
    shares = {name: np.isnan(values).mean() for name, values in by_domain.items()}
    empty = [f"{name} ({share:.0%})" for name, share in shares.items() if share > 0.9]
    if not empty or min(shares.values()) > 0.5:
        return []
    return [f"is almost wholly missing in {listing(empty)}, though not elsewhere."]


def _constant(known: dict[str, np.ndarray]) -> list[str]:
    """One value for a whole domain, which most rows of the other domains do not have."""
    texts = []
    for name, values in known.items():
        if not np.ptp(values):
            others = [rest for rest in known.values() if np.ptp(rest)]
            if others and np.mean(np.concatenate(others) == values[0]) < 0.5:
                texts.append(f"is {values[0]:g} in every row of {name}, but varies elsewhere. That may mean missing.")
    return texts


def _units(known: dict[str, np.ndarray]) -> list[str]:
    quartiles = {name: np.quantile(values, [0.25, 0.5, 0.75]) for name, values in known.items()}
    low, middle, high = np.quantile(list(quartiles.values()), 0.5, axis=0, method="lower")
    spread = np.median([upper - lower for lower, _, upper in quartiles.values()])
    far = [
        f"{median:.4g} in {name}"
        for name, (lower, median, upper) in quartiles.items()
        if 0 < FAR * min(spread, upper - lower) < abs(median - middle) and (lower > high or upper < low)
    ]
    if not far:
        return []
    return [f"has a median of {listing(far)}, against {middle:.4g} elsewhere. Check that the units are the same."]


def _spellings(known: dict[str, np.ndarray], categories: list[str]) -> list[str]:
    """A domain whose categories no other has, while the other domains do share theirs."""
    present = {name: set(values.astype(int)) for name, values in known.items()}
    odd = []
    for name, values in known.items():
        elsewhere = set().union(*(places for other, places in present.items() if other != name))
        if np.isin(values, list(elsewhere)).mean() < 0.75:
            odd.append((name, present[name] - elsewhere, elsewhere - present[name]))
    if len(odd) == len(known):
        return []
    return [
        f"has {quoted(categories[k] for k in sorted(here))} in {name}, but "
        f"{quoted(categories[k] for k in sorted(there))} elsewhere. If they mean the same, spell them alike."
        for name, here, there in odd
        if there
    ]
