"""Methods side by side: over training, and at its end."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from mlir_core import methods
from mlir_core.analysis.statistics import cell_name, interval
from mlir_core.lazy import pd
from mlir_core.plots import style
from mlir_core.results import Measure, Results, Run, known_mean

DASHES = ["solid", "dash", "dot", "dashdot"]


def curves(results: Results, hide_target: bool = False, height: int = 470, bounded: bool = True) -> go.Figure:
    """Each method's mean over seeds, with its 95% interval. Several targets are averaged within a seed first."""
    measure = Measure.of(bounded)
    metrics = style.visible([measure.source, measure.target, "source_accuracy", "target_accuracy"], hide_target)
    series = _series(results)
    end = max((run.steps[-1] for run in results.runs), default=0) or 1
    figure = style.panels([style.TITLES[m] for m in metrics], 2, height, vertical_spacing=0.17, horizontal_spacing=0.07)
    for place, metric in enumerate(metrics):
        traces = [trace for name, line, runs in series for trace in _curve(name, line, runs, metric, end, place == 0)]
        probed = [runs for _, _, runs in series if not methods.is_reference(runs[0].spec.method)]
        if "discrepancy" in metric and probed:
            traces.append(_noise_floor(probed[0], measure, legend=place == 0))
        where = style.cell(place, 2)
        figure.add_traces(traces, where["row"], where["col"])
        figure.update_yaxes(**where, **({"tickformat": ".1~%"} if "accuracy" in metric else {"rangemode": "tozero"}))
    for start in {run.meta_test for run in results.runs if not run.variant} - {None}:
        label = {"text": " meta-test", "textposition": "start", "xanchor": "left", "textangle": 0, "yanchor": "bottom"}
        for place in range(len(metrics)):  # the first panel's noise floor would cross a label
            named = {"label": label | {"font": {"size": 12, "color": style.GREY}}} if place else {}
            figure.add_vline(
                start, line={"color": style.GREY, "dash": "dash", "width": 1}, **named, **style.cell(place, 2)
            )
    figure.update_xaxes(title={"text": "Training step", "standoff": 4}, row=len(metrics) // 2)
    return figure.update_layout(hovermode="x unified")


def _series(results: Results) -> list[tuple[str, dict[str, Any], list[Run]]]:
    """The name, line and runs of each method at each combination of the settings that were varied."""
    by_title: dict[str, dict[str, list[Run]]] = {}
    for run in results.runs:
        cell = cell_name({name: run.choices[name] for name in results.axes if name in run.choices})
        by_title.setdefault(style.title(run), {}).setdefault(cell, []).append(run)
    series = []
    for title, by_cell in by_title.items():
        for number, (cell, runs) in enumerate(by_cell.items()):
            line = style.method_line(runs[0].spec.method) | ({"dash": "dot"} if runs[0].variant else {})
            if len(by_cell) > 1:
                series.append((f"{title}, {cell}", line | {"dash": DASHES[number % len(DASHES)]}, runs))
            else:
                series.append((title, line, runs))
    return series


def _curve(name: str, line: dict[str, Any], runs: list[Run], metric: str, end: int, legend: bool) -> list[go.Scatter]:
    """A reference takes no steps, so it is a horizontal line up to `end`."""
    values = pd.DataFrame([run.curves[metric] for run in runs])
    by_seed = values.groupby(np.array([run.spec.seed for run in runs])).mean()
    mean, margin = np.transpose([interval(step) for step in by_seed.to_numpy().T])
    if methods.is_reference(runs[0].spec.method):
        return style.band(np.array([0, end]), mean.repeat(2), np.zeros(2), metric, name, line, legend)
    return style.band(runs[0].steps, mean, margin, metric, name, line, legend)


def _noise_floor(runs: list[Run], measure: Measure, legend: bool) -> go.Scatter:
    floor = known_mean(np.transpose([run.curves[measure.floor] for run in runs]))
    look = dict(mode="lines", line={"color": style.GREY, "dash": "dot"}, showlegend=legend, legendgroup="floor")
    return go.Scatter(x=runs[0].steps, y=floor.round(4), name="Noise floor", **look)


def dots(
    table: pd.DataFrame, metrics: Sequence[str], by: str = "method", titles: Mapping[str, str] = style.TITLES
) -> go.Figure:
    """A row for each value of `by`: a small dot for each seed, and their mean with its 95% interval."""
    names = list(dict.fromkeys(table[by]))
    figure = style.panels(
        [titles.get(metric, metric) for metric in metrics],
        len(metrics),
        110 + 36 * len(names),
        narrowest=200,
        shared_yaxes=True,
        horizontal_spacing=0.05,
    )
    for place, metric in enumerate(metrics):
        for row, name in enumerate(names):
            of_name = table[table[by] == name]
            values = of_name.groupby("seed")[metric].mean()
            colour = style.method_line(of_name["method"].iloc[0])["color"]
            mean, margin = interval(values)
            whisker = {"array": [margin], "thickness": 2, "width": 5}
            seeds = go.Scatter(
                x=values, y=[row + 0.25] * len(values), marker={"color": colour, "size": 5, "opacity": 0.6}
            )
            centre = go.Scatter(x=[mean], y=[row], error_x=whisker, marker={"color": colour, "size": 12})
            figure.add_traces([seeds, centre], 1, place + 1)
        figure.update_xaxes(
            col=place + 1,
            showgrid=True,
            tickformat=".1~%" if "accuracy" in metric else None,
            rangemode="tozero" if "discrepancy" in metric else None,  # or a large one could look close to 0
        )
    figure.update_traces(mode="markers", showlegend=False, hovertemplate="%{x:.3f}<extra></extra>")
    ticks = dict(
        tickvals=list(range(len(names))), ticktext=list(map(style.safe, names)), automargin=True, zeroline=False
    )
    return figure.update_yaxes(range=[len(names) - 0.4, -0.6], **ticks).update_layout(margin={"t": 35})
