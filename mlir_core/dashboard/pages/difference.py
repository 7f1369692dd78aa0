"""On the Sweep page: one method minus another in each cell, and a second look at a cell on fresh seeds."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from mlir_core import methods, plots, store
from mlir_core.analysis import statistics
from mlir_core.dashboard import choices, saving, show, url, work
from mlir_core.dashboard.pages.axes import Axis, select
from mlir_core.experiments import confirming, grid, records
from mlir_core.plots.style import TITLES
from mlir_core.results import Results
from mlir_core.teaching import readings
from mlir_core.views import captions

COLUMNS = {"on": "Measured on", "difference": "Difference", "low": "95% low", "high": "95% high"}


def section(c: choices.Choices, results: Results, axes: tuple[Axis, Axis], key: Any) -> None:
    method, against, metric = _compared(c)
    pair = Results([run for run in results.runs if run.spec.method in (method, against)])
    if len({run.spec.method for run in pair.runs}) < 2:
        return
    names = [axis.name for axis in axes]
    at = axes[0].selected, axes[1].selected
    reading = f"{readings.difference(captions.seeds(pair.runs, c.seeds))} Click a cell to confirm it."
    show.figure(
        "difference",
        lambda: plots.difference_map(pair, method, against, metric, names, at, (axes[0].values, axes[1].values)),
        [key, method, against, metric, at],
        reading,
        lambda cell: select(axes, cell),
    )
    cell = dict(zip(names, at))
    found = pair.matching(cell)
    if all(axis.selected in axis.values for axis in axes) and len({run.spec.method for run in found.runs}) == 2:
        _confirm(replace(c, methods=[method, against]), found, cell, metric)
    else:
        st.caption("Click a finished cell to confirm it on fresh seeds.")


def _compared(c: choices.Choices) -> tuple[str, str, str]:
    pick = partial(url.choice, st.selectbox, format_func=methods.title, width=230, label_visibility="collapsed")
    with show.row():
        method = pick("Method", "lead", c.methods, c.methods[1])
        st.markdown("minus", width="content")
        others = [name for name in c.methods if name != method]
        if url.get("against") == method:
            url.put(against=None)
        against = pick("Against", "against", others, others[0])
        st.markdown("in", width="content")
        has_reference = methods.is_reference(method) or methods.is_reference(against)
        # A link names a discrepancy in one way, whichever measure of it the sidebar has chosen.
        metrics = {name.replace("bounded_", ""): name for name in c.metrics if "accuracy" in name or not has_reference}
        chosen = pick(
            "Measure", "measure", {key: TITLES[name] for key, name in metrics.items()}, c.metrics[0], width=310
        )
        return method, against, metrics[chosen]


def _confirm(c: choices.Choices, found: Results, cell: dict[str, Any], metric: str) -> None:
    """The request stays in the link for as long as the same data, cell and methods are chosen."""
    asked = store.digest(c.card.fingerprint, c.options(), cell)[:8]
    if url.get("confirm") != asked:
        label = f"Confirm on fresh seeds: {statistics.cell_name(cell)}"
        st.button(label, type="primary", on_click=url.put, kwargs={"confirm": asked})
        return
    options = confirming.request({"alpha": [c.alpha], "gamma": [c.gamma]}, found.runs, cell)
    options |= {"method": c.methods, "seeds": max(confirming.SEEDS, c.seeds)}
    parts = show.remembered(
        lambda: grid.plan(c.card, c.origin, **options), "plan", c.origin.key, c.card.fingerprint, options
    )
    runs, todo = c.progress(parts)
    if not work.need(todo, "Training on fresh seeds", ask=False):
        return
    both = confirming.both(found, Results(runs), c.methods[0], c.methods[1], metric)
    st.markdown(f"**At {statistics.cell_name(cell)}, on fresh seeds:** {statistics.verdict(both[1:], metric)}")
    redrawn = ", each with new rows of data," if c.card.shape else ""
    reading = f"The fresh seeds{redrawn} had no part in choosing this cell, so theirs is the figure to quote."
    with saving.meanwhile(records.of("sweep", c.origin, c.card, options, (s for part in parts for s in part.specs))):
        show.table("confirmed", _readable(both, metric, cell), reading)


def _readable(both: pd.DataFrame, metric: str, cell: dict[str, Any]) -> pd.DataFrame:
    scale, digits = (100, 1) if "accuracy" in metric else (1, 3)
    numbers = {name: (scale * both[name]).round(digits) for name in ("difference", "low", "high")}
    table = both.assign(**numbers)[["on", *statistics.JUDGEMENT]]
    method, against = (methods.title(both[side][0]) for side in ("method", "against"))
    table.insert(0, "Measure", TITLES[metric] + (" (points)" if "accuracy" in metric else ""))
    table.insert(1, "Comparison", f"{method} − {against} at {statistics.cell_name(cell)}")
    return table.rename(columns=COLUMNS | {"seeds": "Seeds", "finding": "Finding"})
