"""A grid of any two settings, by default α and γ."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from mlir_core import methods, plots
from mlir_core.analysis.statistics import SYMBOLS, best_cells, cell_name
from mlir_core.dashboard import browser, choices, main, show, url, work
from mlir_core.dashboard.lanes import Task
from mlir_core.dashboard.pages import axes as controls
from mlir_core.dashboard.pages import difference
from mlir_core.dashboard.pages.axes import Axis
from mlir_core.experiments import analyses, grid
from mlir_core.plots.cells import Grid
from mlir_core.results import Results, Run
from mlir_core.teaching import readings
from mlir_core.views import captions

VIEWS = {"methods": "One method", "difference": "A difference"}


def _cell_by_cell(todo: list[Task], method: str, names: list[str]) -> list[Task]:
    """The heatmaps' method first, and each cell with all its targets and seeds, so that the maps fill in."""

    def place(task: Task) -> list[Any]:
        assert task.spec
        own = task.origin.shape | task.spec.settings
        return [task.spec.method != method, task.spec.method, *(own.get(name, 0) for name in names)]

    return sorted(todo, key=place)


def _selection(axes: tuple[Axis, Axis], table: pd.DataFrame | None) -> None:
    """Which cell is selected, which is best if `table` holds them all, and links to the other pages."""
    names = [axis.name for axis in axes]
    in_grid = all(axis.selected in axis.values for axis in axes)
    best = [] if table is None else best_cells(table, "source_accuracy", names)
    tied = f", tied with {len(best) - 1} more" if len(best) > 1 else ""
    picked = f" Source validation picks {cell_name(dict(zip(names, best[0])))}{tied}." if best else ""
    selected = f"Selected: {cell_name({axis.name: axis.selected for axis in axes})}."
    with show.row():
        st.markdown(f"**{selected if in_grid else 'No cell is selected: click one.'}**{picked}", width="stretch")
        for name in ("compare", "features", "geometry") if set(names) == set(SYMBOLS) else ():
            st.page_link(
                main.page(name), icon=":material/arrow_forward:", query_params=url.state(), disabled=not in_grid
            )


def _heatmaps(c: choices.Choices, results: Results, method: str, axes: tuple[Axis, Axis], done: bool, key: Any) -> None:
    names = [axis.name for axis in axes]
    values = axes[0].values, axes[1].values
    at = axes[0].selected, axes[1].selected
    choosable = done and not set(names) & set(c.card.shape)  # the data are given, and cannot be chosen
    table = show.remembered(lambda: Grid.of(results, names, values).table(results)[0], "cells", key)
    _selection(axes, table[table["method"] == method] if choosable else None)
    mapped = [run for run in results.runs if run.spec.method == method]
    reading = readings.heatmaps(captions.seeds(mapped, c.seeds), c.bounded)
    show.figure(
        "heatmaps",
        lambda: plots.heatmaps(results, method, c.hide, at, values, choosable, names, c.bounded),
        [key, method, at, done],
        reading,
        lambda cell: controls.select(axes, cell),
    )
    through = _nearest(axes[0]), _nearest(axes[1])
    reading = (
        f"Cuts through {cell_name(dict(zip(names, through)))}: the mean of {captions.seeds(results.runs, c.seeds)}, "
        "± one standard deviation. A method that does not use a setting is a level line."
    )
    show.figure("cuts", lambda: plots.cuts(results, through, c.hide, names, c.bounded), [key, through], reading)


def _nearest(axis: Axis) -> Any:
    if isinstance(axis.selected, str):
        return axis.selected if axis.selected in axis.values else axis.values[0]
    return min(axis.values, key=lambda value: abs(value - axis.selected))


def _mapped_method(c: choices.Choices, axes: tuple[Axis, Axis]) -> str:
    """One of the chosen methods that has both settings, or else as many of them as any has."""
    names = {axis.name for axis in axes}
    uses = {name: len(names & methods.defaults(methods.get(name), c.card).keys()) for name in c.methods}
    swept = [name for name in c.methods if uses[name] == max(uses.values())]
    usual = "bilevel" if "bilevel" in swept else swept[-1]
    if len(swept) == 1 or url.get("show") == "difference":
        return usual
    return url.choice(st.selectbox, "In the heatmaps", "swept", swept, usual, format_func=methods.title)


def page() -> None:
    c = choices.sidebar().measurable()
    if len(c.methods) == 1 and url.get("show") == "difference":
        c = replace(c, methods=["invariance" if c.methods == ["erm"] else "erm", *c.methods])
    with st.sidebar:
        axes = controls.chosen(c)
        method = _mapped_method(c, axes)
    varied = {axis.name: axis.values for axis in axes}
    options = c.options(**varied)
    if "sources" in varied and len(c.targets) > 1:
        options["target"] = None
    parts = show.remembered(
        lambda: grid.plan(c.card, c.origin, **options), "plan", c.origin.key, c.card.fingerprint, options
    )
    plan = [planned for part in parts for planned in part.plan]
    c.record(plan, **options)
    runs, todo = c.progress(parts)
    size = f"{len(runs):,} of {len(plan):,} runs" if todo else f"{len(plan):,} runs"
    with st.container(horizontal=not browser.on_a_phone(), vertical_alignment="center"):
        view = url.get("show") if url.get("show") in VIEWS else "methods"
        title = (
            "Sweep: where does each method lead?"
            if view == "difference"
            else f"Sweep of {methods.title(method).lower()}"
        )
        with st.container(width="stretch"):
            show.heading(title, f"{c.subtitle} · {size}", runs=runs)
        url.segments("Show", "show", VIEWS, "methods")
    with st.container():
        choices.caveats(plan)
        work.need(_cell_by_cell(todo, method, list(varied)), "Training the grid", ask=True)
    results = Results(_whole(runs, parts))
    if not any(run.spec.method == method for run in results.runs):
        return
    key = [show.identities(runs), c.metrics, varied, list(varied)]
    if view == "difference":
        difference.section(c, results, axes, key)
    else:
        _heatmaps(c, results, method, axes, not todo, key)
    show.repeats([run.spec for run in results.runs if run.probed_repeat], analyses.PROBE)
    table = show.remembered(lambda: Results(runs).table, "table", key[0])
    show.failures(runs)
    show.downloads("sweep", show.without_target(table, c.hide), label="Every run")


def _whole(runs: list[Run], parts: list[grid.Part]) -> list[Run]:
    whole = []
    for part in parts:
        targets = len({target for target, _ in part.plan})
        whole += captions.whole_seeds([run for run in runs if run.spec.data == part.card.fingerprint], targets)
    return whole
