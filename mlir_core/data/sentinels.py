"""Sentinel values: numbers such as −9999 that stand for "missing"."""

from __future__ import annotations

import re

import numpy as np

from mlir_core.data.findings import Answer, Finding, keep

USUAL = re.compile(r"-1|-9|-?(9{2,}[78]?|9[78]|8{2,}|7{2,})(\.9+)?|-10+|-32768|32767|65535")
VARIED = 10  # distinct values, with which a column is a measurement and not a few grades


def is_usual(value: float) -> bool:
    """Whether it is one of the codes that people write for "missing"."""
    return bool(USUAL.fullmatch(f"{value:.10g}"))


def examine(name: str, values: np.ndarray, ask: bool = True) -> tuple[list[float], list[Finding]]:
    """The codes that are clearly missing values, and the findings. Any other suspect value is a question."""
    missing = []
    findings = []
    for code in _candidates(values):
        shown = f"{code:.10g}"
        seen = f"In column '{name}', {shown} ({np.sum(values == code):,} rows) lies far from the other values"
        real = keep(name, "It is a real value")
        if is_usual(code):
            missing.append(code)
            findings.append(Finding("assumption", f"{seen}, so it is read as missing.", [name], [real]))
        elif ask:
            answers = [Answer("It is missing", "missing", [f"{name}={shown}"]), real]
            findings.append(Finding("question", f"{seen}. Is it a code for a missing value?", [name], answers))
    return missing, findings


def _candidates(values: np.ndarray) -> list[float]:
    known = values[np.isfinite(values)]
    if not len(known) or not any(end % 1 == 0 or is_usual(end) for end in (known.min(), known.max())):
        return []
    distinct, counts = np.unique(known, return_counts=True)
    low = _outliers(distinct, counts)
    high = _outliers(distinct[len(low) :][::-1], counts[len(low) :][::-1])
    return low + high


def _outliers(ordered: np.ndarray, counts: np.ndarray) -> list[float]:
    """Up to three of the first values, if a wide gap parts them from the rest. `ordered` may rise or fall."""
    for few in range(min(3, len(ordered) - 2), 0, -1):
        codes, rest = ordered[:few], ordered[few:]
        gap = abs(rest[0] - codes[-1])
        spread = np.ptp(np.quantile(rest, [0.1, 0.9], method="nearest"))
        varied = len(rest) >= VARIED
        rows = counts[:few].min()
        if all(map(is_usual, codes)):
            far = gap > (0.6 if varied else 1.5) * spread if rows > 1 else gap > 3 * np.ptp(rest) + 10
            apart = gap > 2 * abs(rest[1] - rest[0]) or rows > 3 * counts[few : few + 3].max()
            suspect = far or (varied and rows > 1 and apart and codes.max() < 0 <= rest.min())
        elif not codes.any():  # a zero; where there are many, they are likelier to mean "none"
            suspect = 3 <= rows < counts.sum() / 4 and gap > (0.6 if varied else 10) * spread
        else:
            suspect = rows >= 3 and not (codes % 1).any() and gap > (1 if varied else 10) * np.ptp(rest)
        if suspect:
            return (codes + 0.0).tolist()
    return []
