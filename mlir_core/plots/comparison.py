"""Methods side by side: over training, and at its end."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go

from mlir_core.analysis.statistics import interval
from mlir_core.lazy import pd
from mlir_core.plots import style
from mlir_core.results import Results, Run, known_mean

ORDER = ["source_discrepancy", "target_discrepancy", "source_accuracy", "target_accuracy"]


def curves(results: Results, hide_target: bool = False, height: int = 470) -> go.Figure:
    """Each method's mean over seeds, ± one standard deviation. Several targets are averaged within a seed first."""
    metrics = style.visible(ORDER, hide_target)
    series = dict[tuple[str, str], list[Run]]()
    for run in results.runs:
        series.setdefault((style.title(run), str(run.spec.settings)), []).append(run)
    figure = style.panels([style.TITLES[m] for m in metrics], 2, height, vertical_spacing=0.17, horizontal_spacing=0.07)
    for place, metric in enumerate(metrics):
        where = style.cell(place, 2)
        for (name, _), runs in series.items():
            siblings = [other[0].spec.settings for (title, _), other in series.items() if title == name]
            own = runs[0].spec.settings
            name += "".join(f", {key} {value}" for key, value in own.items() if any(s[key] != value for s in siblings))
            line = style.method_line(runs[0].spec.method) | ({"dash": "dot"} if runs[0].variant else {})
            line |= {"dash": ["solid", "dash", "dot", "dashdot"][siblings.index(own) % 4]} if len(siblings) > 1 else {}
            seeds = (
                pd.DataFrame([run.curves[metric] for run in runs])
                .groupby(np.array([run.spec.seed for run in runs]))
                .mean()
            )
            for trace in style.band(
                runs[0].steps, seeds.mean().to_numpy(), seeds.std().to_numpy(), name, line, place == 0
            ):
                figure.add_trace(trace, **where)
        if metric == "source_discrepancy" and series:
            runs = next(iter(series.values()))
            floor = known_mean(np.transpose([run.curves["noise_floor"] for run in runs]))
            guide = dict(mode="lines", name="Noise floor", line={"color": style.GREY, "dash": "dot"})
            figure.add_trace(go.Scatter(x=runs[0].steps, y=floor.round(4), **guide), **where)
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


def dots(
    table: pd.DataFrame, metrics: Sequence[str], by: str = "method", titles: Mapping[str, str] = style.TITLES
) -> go.Figure:
    """A row for each value of `by`: a small dot for each seed, and their mean with its 95% interval."""
    names = list(dict.fromkeys(table[by]))
    figure = style.panels(
        [titles.get(metric, metric) for metric in metrics],
        len(metrics),
        110 + 36 * len(names),
        shared_yaxes=True,
        horizontal_spacing=0.05,
    )
    for place, metric in enumerate(metrics):
        for row, name in enumerate(names):
            own = table[table[by] == name]
            values = own.groupby("seed")[metric].mean()
            colour = style.method_line(own["method"].iloc[0])["color"]
            mean, margin = interval(values)
            whisker = {"array": [margin], "thickness": 2, "width": 5}
            seeds = go.Scatter(
                x=values, y=[row + 0.25] * len(values), marker={"color": colour, "size": 5, "opacity": 0.6}
            )
            centre = go.Scatter(x=[mean], y=[row], error_x=whisker, marker={"color": colour, "size": 12})
            figure.add_traces([seeds, centre], 1, place + 1)
        figure.update_xaxes(col=place + 1, showgrid=True, tickformat=".1~%" if "accuracy" in metric else None)
    figure.update_traces(mode="markers", showlegend=False, hovertemplate="%{x:.3f}<extra></extra>")
    ticks = dict(
        tickvals=list(range(len(names))), ticktext=list(map(style.safe, names)), automargin=True, zeroline=False
    )
    return figure.update_yaxes(range=[len(names) - 0.4, -0.6], **ticks).update_layout(margin={"t": 35})
