"""The discrepancy between each pair of domains, and the bounds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from mlir_core.lazy import pd
from mlir_core.plots import style
from mlir_core.results import Measure, Run

MOST_NAMED_PAIRS = 10
FLOOR_LINE = {"color": style.GREY, "dash": "dot"}
MATRIX_LOOK = dict(colorscale=style.HEAT, textfont={"color": style.INK}, showscale=False, xgap=1, ygap=1, hoverinfo="z")
TERMS = {
    "Target error": style.GREY,
    "Intrinsic discrepancy": "#7766DD",
    "Source error": "#DDCC77",
    "Meta-training objective": "#44AA99",
    "Spread of the sources": "#88CCEE",
    "Few rows": "#CC6677",
    "Few domains": "#999933",
}


def _sign(domain: int, is_target: bool) -> str:
    """A domain's marker, as text."""
    return f"<span style='color:{style.domain_colour(domain, is_target)}'>{'★' if is_target else '●'}</span>"


def domains_over_time(runs: Sequence[Run], hide_target: bool = False, bounded: bool = True) -> go.Figure:
    """For each run, a bar for each pair of domains, above its matrix. The slider follows the first run's steps."""
    measure = Measure.of(bounded)
    titles = [*map(style.title, runs), *[""] * len(runs)]
    spacing = dict(row_heights=[0.55, 0.45], vertical_spacing=0.09, horizontal_spacing=0.03, shared_yaxes=True)
    figure = style.panels(titles, len(runs), 560, narrowest=170, **spacing)
    target = runs[0].target
    shown = runs[0].spec.sources + ([] if hide_target else [target])
    matrices = [run.matrices(measure)[:, shown][:, :, shown].round(3) for run in runs]
    highest = np.nanmax([1, *np.concatenate(matrices).flat])
    later, earlier = np.tril_indices(len(shown), -1)  # the target's pairs come last
    signs = [_sign(domain, domain == target) for domain in shown]
    names = [style.label(runs[0].domains[domain], 14) for domain in shown]

    steps = runs[0].steps.tolist()
    frames: list[dict[int, dict[str, Any]]] = [{} for _ in steps]
    for col, (run, series) in enumerate(zip(runs, matrices), 1):
        bars = go.Bar(
            marker_color=[style.TARGET if shown[k] == target else style.SOURCES for k in later],
            hovertext=[f"{names[a]} and {names[b]}" for a, b in zip(earlier, later)],
            hoverinfo="text+y",
        )
        floor = go.Scatter(x=[-0.5, len(later) - 0.5], mode="lines", line=FLOOR_LINE, hoverinfo="y")
        numbered = len(shown) < 9 and len(shown) * len(runs) <= 30
        matrix = go.Heatmap(zmin=0, zmax=highest, texttemplate="%{z:.2f}" if numbered else "", **MATRIX_LOOK)
        first = len(figure.data)
        figure.add_traces([bars, floor, matrix], [1, 1, 2], col)
        for frame, step in zip(frames, steps):
            k = np.abs(run.steps / run.steps[-1] - step / steps[-1]).argmin()
            frame[first] = {"y": series[k, later, earlier]}
            frame[first + 1] = {"y": [round(run.curves[measure.floor][k], 3)] * 2}
            frame[first + 2] = {"z": series[k]}

    pairs = [signs[a] + signs[b] for a, b in zip(earlier, later)] if len(later) <= MOST_NAMED_PAIRS else []
    figure.update_xaxes(
        tickvals=list(range(len(pairs))), ticktext=pairs, tickangle=0, tickfont_size=18, zeroline=False, row=1
    )
    figure.update_yaxes(range=[0, 1.03 * highest], row=1)
    figure.update_yaxes(title=f"Discrepancy ({'bounded' if bounded else 'any linear'})", row=1, col=1)
    ticks = dict(tickvals=list(range(len(shown))), showgrid=False, zeroline=False, row=2)
    figure.update_xaxes(**ticks, ticktext=signs, tickangle=0, tickfont={"size": 18})
    labels = [f"{name} {sign}" for name, sign in zip(names, signs)]
    figure.update_yaxes(**ticks, ticktext=labels, autorange="reversed", automargin=True, tickfont={"size": 14})
    figure.update_traces(showlegend=False).add_trace(style.key("Two sources", color=style.SOURCES, symbol="square"))
    if not hide_target:
        figure.add_trace(style.key("A source and the target ★", color=style.TARGET, symbol="square"))
    figure.add_scatter(x=[None], y=[None], mode="lines", line=FLOOR_LINE, name="Noise floor")
    figure.update_layout(legend={"itemclick": False, "itemdoubleclick": False, "y": 1.07})
    return style.animate(figure, steps, frames, 450)


def bounds(terms: pd.DataFrame) -> go.Figure:
    """Stacked terms beside the quantity that they bound, from `analysis.geometry.bounds`."""
    names = list(dict.fromkeys(terms["method"]))
    titles = ["Proposition 1: bound on the intrinsic discrepancy", "Proposition 2: bound on the target error"]
    figure = style.panels(titles, 2, 130 + 75 * len(names), shared_yaxes=True, horizontal_spacing=0.04)
    listed = set()
    for (proposition, side, term), rows in terms.groupby(["proposition", "side", "term"], sort=False):
        y = [names.index(name) + (0.2 if side == "bound" else -0.2) for name in rows["method"]]
        bar = go.Bar(
            x=rows["value"].round(3),
            y=y,
            orientation="h",
            width=0.36,
            name=term,
            marker={"color": TERMS[term]},
            legendgroup=term,
            showlegend=term not in listed,
            hovertemplate="%{x}",
        )
        figure.add_trace(bar, 1, proposition)
        listed.add(term)
    figure.add_vline(1, line={"color": style.GREY, "dash": "dash"})
    ticks = [
        (k + offset, f"{style.safe(name)}: {side}")
        for k, name in enumerate(names)
        for offset, side in ((-0.2, "measured"), (0.2, "bound"))
    ]
    figure.update_yaxes(
        tickvals=[at for at, _ in ticks],
        ticktext=[text for _, text in ticks],
        autorange="reversed",
        automargin=True,
        zeroline=False,
    )
    return figure.update_layout(barmode="stack", legend={"traceorder": "normal", "font": {"size": 12}})
