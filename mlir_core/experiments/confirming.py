"""The best cell of a sweep is biased upwards, because noise helped to select it. Fresh seeds remove that bias."""

from __future__ import annotations

from typing import Any

from mlir_core.analysis import statistics
from mlir_core.errors import InputError
from mlir_core.experiments import arguments, running
from mlir_core.lazy import pd
from mlir_core.results import Results, Run

SEEDS = 10


def confirm(
    data: running.Data,
    results: Results,
    method: str,
    against: str,
    *,
    metric: str = "target_accuracy",
    seeds: int = SEEDS,
    device: str | None = None,
    **cell: Any,
) -> pd.DataFrame:
    """`method` − `against` in one cell of a sweep of `data`: as the sweep found it, and on fresh seeds.

    `cell` gives a value for each setting that the sweep varied, such as `alpha=3, shift=2`.
    """
    options = results.record.get("options")
    if not options or options.get("fresh"):
        raise InputError("confirm takes what mlir.sweep returned, from seeds that are not the fresh ones.")
    names = arguments.methods_of([method, against])
    if running.LazyData(data, device).card.fingerprint != results.record["data"]["fingerprint"]:
        raise InputError("confirm takes the data that the sweep was run on.")
    runs = [run for run in results.matching(cell).runs if run.spec.method in names]
    if len({run.spec.method for run in runs}) < 2 or cell.keys() - {
        name for run in results.runs for name in run.choices
    }:
        raise InputError(f"The sweep does not compare {method} with {against} at {statistics.cell_name(cell)}.")
    if open_axes := Results(runs).axes:
        raise InputError(f"Choose one cell: give a value for {' and '.join(open_axes)}.")
    again = running.sweep(data, method=names, seeds=seeds, device=device, **request(options, runs, cell))
    return both(Results(runs), again, names[0], names[1], metric)


def request(options: dict[str, list[Any]], runs: list[Run], cell: dict[str, Any]) -> dict[str, Any]:
    """The sweep's own options, narrowed to the cell of these runs."""
    used = {name for run in runs for name in run.choices} | {"preset", "weighted", "data_seed"}
    narrowed = {name: values[0] for name, values in options.items() if name in used}
    targets = list(dict.fromkeys(run.domains[run.target] for run in runs))
    return narrowed | {name: value for name, value in cell.items() if name in used} | {"target": targets, "fresh": True}


def both(swept: Results, fresh: Results, method: str, against: str, metric: str) -> pd.DataFrame:
    """The paired difference on the seeds that chose the cell, and on the fresh ones."""
    rows = []
    for name, results in {"the sweep's seeds": swept, "fresh seeds": fresh}.items():
        table = results.table[results.table["method"].isin([method, against])]
        rows.append(statistics.paired(table, [metric], against).assign(on=name))
    return pd.concat(rows, ignore_index=True)[["on", "metric", "method", "against", *statistics.JUDGEMENT]]
