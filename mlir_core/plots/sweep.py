"""A sweep of α and γ: heatmaps, and cuts through them."""

from __future__ import annotations

import numpy as np
import plotly.graph_objects as go

from mlir_core import methods
from mlir_core.analysis.statistics import best_cells
from mlir_core.lazy import pd
from mlir_core.plots import style
from mlir_core.results import METRICS, Results

GREEK = {"alpha": "α", "gamma": "γ"}
ROW_HEIGHT = 26  # pixels
GAP = 64  # pixels between two heatmaps
Cell = tuple[float, float]


def _ticks(values: list[float], name: str) -> dict[str, object]:
    labels = [f"{value:g}" for value in values]
    return dict(
        tickvals=list(range(len(values))), ticktext=labels, title={"text": GREEK[name], "standoff": 2}, zeroline=False
    )


def heatmaps(
    results: Results,
    method: str = "bilevel",
    hide_target: bool = False,
    selected: Cell | None = None,
    grid: tuple[list[float], list[float]] | None = None,
    mark_best: bool = True,
) -> go.Figure:
    """Means over seeds. Each cell carries [α, γ] as its custom data. `grid` keeps room for cells not yet finished."""
    table = results.table[results.table["method"] == method]
    metrics = style.visible(METRICS, hide_target)
    alphas, gammas = grid or (sorted(table["alpha"].unique()), sorted(table["gamma"].unique()))
    titles = [style.TITLES[metric] + (" (%)" if "accuracy" in metric else "") for metric in metrics]
    columns = 2 if len(alphas) <= 8 else 1  # so that a cell has room for its number
    rows = len(metrics) // columns
    height = rows * (ROW_HEIGHT * max(len(gammas), 4) + GAP) - GAP
    figure = style.panels(titles, columns, 110 + height, vertical_spacing=GAP / height, horizontal_spacing=0.08)
    marks = [("Chosen by source validation", best_cells(table, "source_accuracy"), "#E69F00", "solid", 0.5)]
    marks += (
        []
        if hide_target
        else [("Oracle: best on the target", best_cells(table, "target_accuracy"), "#EE3377", "dot", 0.43)]
    )
    x, y = (axis.ravel() for axis in np.meshgrid(range(len(alphas)), range(len(gammas))))
    for place, metric in enumerate(metrics):
        where = style.cell(place, columns)
        accuracy = "accuracy" in metric
        means = (
            table.groupby(["gamma", "alpha"])[metric].mean().unstack().reindex(index=gammas, columns=alphas).to_numpy()
        )
        text = [["" if np.isnan(v) else f"{100 * v:.1f}" if accuracy else f"{v:.2f}" for v in row] for row in means]
        colours = dict(colorscale=style.HEAT, reversescale=not accuracy, showscale=False)
        heat = go.Heatmap(
            z=means.round(4),
            text=text,
            texttemplate="%{text}",
            textfont={"size": 13, "color": style.INK},
            hoverinfo="skip",
            xgap=1,
            ygap=1,
            **colours,
        )
        # A heatmap returns no clicks, so unseen markers lie over its cells.
        clicks = go.Scatter(
            x=x, y=y, mode="markers", marker={"size": 2, "symbol": "square", "opacity": 0}, showlegend=False
        )
        clicks.update(customdata=[[alphas[a], gammas[g]] for a, g in zip(x, y)], selected={"marker": {"opacity": 0}})
        clicks.update(hovertemplate="α = %{customdata[0]}, γ = %{customdata[1]}<extra></extra>")
        figure.add_traces([heat, clicks], where["row"], where["col"])
        for name, cells, colour, dash, half in [
            *marks * mark_best,
            ("Selected", [selected] if selected else [], "#009E73", "solid", 0.36),
        ]:
            for tie, at in enumerate(cell for cell in cells if cell[0] in alphas and cell[1] in gammas):
                a, g = alphas.index(at[0]), gammas.index(at[1])
                box = dict(
                    x=a + half * np.array([-1, 1, 1, -1, -1]), y=g + (0.25 + half / 2) * np.array([-1, -1, 1, 1, -1])
                )
                line = {"color": colour, "dash": dash, "width": 3}
                figure.add_trace(
                    go.Scatter(
                        **box, mode="lines", line=line, name=name, showlegend=place == tie == 0, hoverinfo="skip"
                    ),
                    **where,
                )
    across = dict(showgrid=False, range=[-0.55, len(alphas) - 0.45], fixedrange=True, tickangle=0)
    figure.update_xaxes(**_ticks(alphas, "alpha") | across | {"title": {"text": ""}})
    figure.update_xaxes(title={"text": GREEK["alpha"], "standoff": 2}, row=rows)
    figure.update_yaxes(**_ticks(gammas, "gamma"), showgrid=False, range=[-0.55, len(gammas) - 0.45], fixedrange=True)
    return figure.update_layout(hovermode="closest", hoverdistance=-1)  # the nearest marker is that of the cell


def cuts(results: Results, at: Cell = (1.0, 1.0), hide_target: bool = False) -> go.Figure:
    """Each metric along α at the given γ, and along γ at the given α. A method without that factor is a level line."""
    table = results.table
    metrics = style.visible(METRICS, hide_target)
    fixed = dict(zip(GREEK, at))
    titles = [style.TITLES[metric].replace("–source", "") for metric in metrics]
    figure = style.panels(
        titles + [""] * len(metrics), len(metrics), 460, vertical_spacing=0.2, horizontal_spacing=0.06
    )
    for row, (along, other) in enumerate([("alpha", "gamma"), ("gamma", "alpha")], 1):
        values = sorted(table[along].dropna().unique())
        for method, own in table[table[other].isna() | (table[other] == fixed[other])].groupby("method", sort=False):
            own = (
                pd.concat(own.assign(**{along: value}) for value in values)
                if own[along].isna().all() and values
                else own
            )
            seeds = own.groupby([along, "seed"])[metrics].mean().groupby(along)
            mean = seeds.mean()
            spread = seeds.std()
            x = np.searchsorted(values, mean.index)
            name = methods.get(method).title
            for col, metric in enumerate(metrics, 1):
                line = style.method_line(method)
                figure.add_traces(
                    style.band(x, mean[metric].to_numpy(), spread[metric].to_numpy(), name, line, row == col == 1),
                    row,
                    col,
                )
        label = {"text": f"{GREEK[along]}, at {GREEK[other]} = {fixed[other]:g}", "standoff": 2}
        figure.update_xaxes(**_ticks(values, along) | {"title": label}, row=row)
    for col, metric in enumerate(metrics, 1):
        figure.update_yaxes(col=col, tickformat=".1~%" if "accuracy" in metric else None)
    return figure
