"""A sweep of two settings: heatmaps, and cuts through them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from mlir_core import methods
from mlir_core.analysis.statistics import best_cells, cell_name
from mlir_core.plots import cells, style
from mlir_core.plots.cells import Cell, Grid
from mlir_core.results import Results, shown_metrics

GAP = 64  # pixels between two heatmaps


def heatmaps(
    results: Results,
    method: str = "bilevel",
    hide_target: bool = False,
    selected: Cell | None = None,
    grid: tuple[list[Any], list[Any]] | None = None,
    mark_best: bool = True,
    axes: Sequence[str] | None = None,
    bounded: bool = True,
) -> go.Figure:
    """Means over seeds. Each cell carries its values as custom data. `grid` keeps room for cells not yet finished."""
    layout = Grid.of(results, axes, grid)
    table, held = layout.table(results)
    table = table[table["method"] == method]
    metrics = style.visible(shown_metrics(bounded), hide_target)
    titles = [style.TITLES[metric] + (" (%)" if "accuracy" in metric else "") + style.safe(held) for metric in metrics]
    columns = 2 if len(layout.values[0]) <= 8 else 1  # so that a cell has room for its number
    rows = len(metrics) // columns
    height = rows * (cells.ROW_HEIGHT * max(len(layout.values[1]), 4) + GAP) - GAP
    figure = style.panels(titles, columns, 110 + height, vertical_spacing=GAP / height, horizontal_spacing=0.08)

    marks: list[tuple[str, list[Cell], dict[str, str], float]] = []
    if mark_best:
        best = best_cells(table, "source_accuracy", layout.names)
        marks.append(("Chosen by source validation", best, {"color": "#E69F00", "dash": "solid"}, 0.5))
    if mark_best and not hide_target:
        best = best_cells(table, "target_accuracy", layout.names)
        marks.append(("Oracle: best on the target", best, {"color": "#EE3377", "dash": "dot"}, 0.43))
    if selected:
        marks.append(("Selected", [selected], {"color": cells.SELECTED, "dash": "solid"}, 0.36))

    for place, metric in enumerate(metrics):
        accuracy = "accuracy" in metric
        means = layout.arranged(table.groupby(list(layout.names))[metric].mean())
        text = [["" if np.isnan(v) else f"{100 * v:.1f}" if accuracy else f"{v:.2f}" for v in row] for row in means]
        traces = [cells.numbers(means, text, colorscale=style.HEAT, reversescale=not accuracy), layout.clicks()]
        traces += [box for mark in marks for box in layout.boxes(*mark, legend=place == 0)]
        where = style.cell(place, columns)
        figure.add_traces(traces, where["row"], where["col"])
    return layout.with_axes(figure, rows)


def cuts(
    results: Results,
    at: Cell = (1.0, 1.0),
    hide_target: bool = False,
    axes: Sequence[str] | None = None,
    bounded: bool = True,
) -> go.Figure:
    """Each metric along one axis, with the other held as in `at`, or else at its first value.

    A method without a setting is a horizontal line.
    """
    layout = Grid.of(results, axes)
    table, held = layout.table(results)
    metrics = style.visible(shown_metrics(bounded), hide_target)
    titles = [style.TITLES[metric].replace("–source", "") for metric in metrics]
    figure = style.panels(
        titles + [""] * len(metrics), len(metrics), 460, 190, vertical_spacing=0.2, horizontal_spacing=0.06
    )
    for row, (this, that) in enumerate([(0, 1), (1, 0)], 1):
        along = layout.names[this]
        other = layout.names[that]
        fixed = at[that] if at[that] in layout.values[that] else layout.values[that][0]
        for method, of_method in table[table[other] == fixed].groupby("method", sort=False):
            seeds = of_method.groupby([along, "seed"])[metrics].mean().groupby(along)
            mean = seeds.mean()
            spread = seeds.std()
            x = np.array([layout.values[this].index(value) for value in mean.index])
            name = methods.title(method)
            line = style.method_line(method)
            for col, metric in enumerate(metrics, 1):
                values = mean[metric].to_numpy(), spread[metric].to_numpy()
                figure.add_traces(style.band(x, *values, metric, name, line, row == col == 1), row, col)
        text = f"{cells.label(along)}, at {style.safe(cell_name({other: fixed}) + held.replace(' at', ''))}"
        figure.update_xaxes(**cells.ticks(layout.values[this]), title={"text": text, "standoff": 2}, row=row)
    for col, metric in enumerate(metrics, 1):
        figure.update_yaxes(col=col, tickformat=".1~%" if "accuracy" in metric else None)
    return figure
