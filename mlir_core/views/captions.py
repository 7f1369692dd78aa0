"""Shared parts of captions and tables: how many seeds a figure really has, and paired differences."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from mlir_core import methods
from mlir_core.data.names import listing
from mlir_core.lazy import pd
from mlir_core.plots import style
from mlir_core.results import Results, Run


def _setting(run: Run, axes: list[str]) -> tuple[Any, ...]:
    """What sets its line or cell apart."""
    return style.title(run), *(run.choices.get(name) for name in axes)


def whole_seeds(runs: Sequence[Run], targets: int) -> list[Run]:
    """The runs whose seed is finished for every target. A mean over only some targets would mislead."""
    axes = Results(list(runs)).axes
    finished = Counter((_setting(run, axes), run.spec.seed) for run in runs)
    return [run for run in runs if finished[_setting(run, axes), run.spec.seed] == targets]


def seeds(runs: Sequence[Run], asked: int) -> str:
    """Such as "5 seeds", or "5 seeds (ERM); 1 to 3 of 5 seeds (Bilevel)". A seed that diverged does not count."""
    axes = Results(list(runs)).axes
    by_setting: dict[tuple[Any, ...], set[int]] = {}
    for run in runs:
        by_setting.setdefault(_setting(run, axes), set()).update([] if run.diverged else [run.spec.seed])
    counts: dict[str, list[int]] = {}
    for (title, *_), finished in by_setting.items():
        counts.setdefault(title, []).append(len(finished))
    fine_tuned = {style.title(run) for run in runs if run.variant}  # the sidebar's count does not apply to them
    return _by_name(
        {name: _amount(sizes, "seed", 0 if name in fine_tuned else asked) for name, sizes in counts.items()}
    )


def counted(table: pd.DataFrame, by: str, unit: str, asked: int = 0) -> str:
    """The same for a table that has a row for each finished run. `unit` is its column of seeds or of trials."""
    usable = table[unit].where(table["status"].isin(["ok", "collapsed"])) if "status" in table else table[unit]
    counts = usable.groupby([table[by], table["target"]], sort=False).nunique().groupby(level=0, sort=False)
    return _by_name({str(name): _amount(sizes.tolist(), unit, asked) for name, sizes in counts})


def _amount(counts: list[int], unit: str, asked: int) -> str:
    span = f"{min(counts)} to {max(counts)}" if min(counts) < max(counts) else str(counts[0])
    if min(counts) < asked:
        return f"{span} of the {asked} {unit}s asked for"
    return f"1 {unit}" if span == "1" else f"{span} {unit}s"


def _by_name(amounts: Mapping[str, str]) -> str:
    names: dict[str, list[str]] = {}
    for name, amount in amounts.items():
        names.setdefault(amount, []).append(name)
    if len(names) == 1:
        return next(iter(names))
    return "; ".join(f"{amount} ({listing(titles, 3)})" for amount, titles in names.items())


def differences(paired: pd.DataFrame) -> pd.DataFrame:
    """A table from `statistics.paired`, with headings for a reader, and with accuracy in points."""
    is_accuracy = paired["metric"].str.contains("accuracy")
    scale = is_accuracy.map({True: 100, False: 1})
    return pd.DataFrame(
        {
            "Measure": paired["metric"].map(style.TITLES) + is_accuracy.map({True: " (points)", False: ""}),
            "Comparison": paired["method"].map(methods.title) + " − " + paired["against"].map(methods.title),
            "Difference": scale * paired["difference"],
            "95% low": scale * paired["low"],
            "95% high": scale * paired["high"],
            "Seeds": paired["seeds"],
            "Finding": paired["finding"],
        }
    )
