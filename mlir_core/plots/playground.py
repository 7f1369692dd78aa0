"""Training on 2-D data as a film: decision regions, the embedding, and the curves."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from mlir_core import methods
from mlir_core.analysis import frames as film_frames
from mlir_core.data.domains import Domains
from mlir_core.plots import style
from mlir_core.results import Measure, Run
from mlir_core.store import Entry

SHADE = [
    [0, "rgba(135,135,200,0)"],
    [0.42, "rgba(135,135,200,0.06)"],
    [0.58, "rgba(135,135,200,0.3)"],
    [1, "rgba(135,135,200,0.38)"],
]
CLASS_KEYS = [("class 0", "circle-open"), ("class 1 (shaded)", "triangle-up")]


def regions(data: Domains, probability: np.ndarray | None = None) -> go.Heatmap:
    """The plane, shaded by the probability of class 1 in percent."""
    x, y = film_frames.axes(data)
    return go.Heatmap(
        x=x, y=y, z=probability, zmin=0, zmax=100, colorscale=SHADE, zsmooth="best", showscale=False, hoverinfo="skip"
    )


def cloud(xy: np.ndarray, labels: np.ndarray, colours: Sequence[str], size: float = 6) -> go.Scatter:
    symbols = [CLASS_KEYS[label][1] for label in labels]
    marker = {"color": list(colours), "symbol": symbols, "size": size, "line": {"width": np.where(labels, 0, 1.3)}}
    return go.Scatter(x=xy[:, 0], y=xy[:, 1], mode="markers", marker=marker, showlegend=False, hoverinfo="skip")


def keys(data: Domains, domains: Sequence[int], target: int | None = None) -> list[go.Scatter]:
    names = [f"{'target' if k == target else 'source'} {style.label(data.card.domain_names[k])}" for k in domains]
    colours = [
        style.key(name, color=style.domain_colour(k, k == target), symbol="square") for k, name in zip(domains, names)
    ]
    return colours + [style.key(name, symbol=symbol) for name, symbol in CLASS_KEYS]


def ending(run: Run, reveal: bool, asked: str = "") -> str:
    """How a run ends: on the quantity that was asked about, or else on the accuracy that may be shown."""
    if run.diverged:
        return "diverged"
    if "discrepancy" in asked:
        return f"discrepancy ends at {run.curves[asked][-1]:.2f}"
    on_target = reveal and asked != "source_accuracy"
    metric, where = ("target_accuracy", "target") if on_target else ("source_accuracy", "sources")
    return f"ends at {run.curves[metric][-1]:.0%} on the {where}"


def film(
    data: Domains,
    runs: Sequence[Run],
    entries: Sequence[Entry],
    reveal: bool = True,
    columns: int = 0,
    asked: str = "",
    labels: Sequence[str] = (),
    bounded: bool = True,
) -> go.Figure:
    """A column for each run, with its `frames` entry. It opens on the last step. `columns` leaves room for more.

    `asked` is the metric that a lesson is about, and `labels` are its names for the runs.
    """
    columns = max(columns, len(runs))
    target = runs[0].target
    quantity = "accuracy" if asked == "source_accuracy" else Measure.of(bounded).quantity
    metrics = style.visible([f"source_{quantity}", f"target_{quantity}"], not reveal)
    highest = np.nanmax([1, *(value for run in runs for metric in metrics for value in run.curves[metric])])
    titles = []
    for run, label in zip(runs, labels or map(style.title, runs)):
        colour = style.method_line(run.spec.method)["color"]
        titles.append(f"<b><span style='color:{colour}'>{label}</span></b><br>{ending(run, reveal, asked)}")
    titles += [""] * (3 * columns - len(runs))
    spacing = dict(row_heights=[0.52, 0.24, 0.24], vertical_spacing=0.025, horizontal_spacing=0.025)
    figure = style.panels(titles, columns, 545, narrowest=165, **spacing)

    steps = max((entry.meta["steps"] for entry in entries), key=len)
    frames: list[dict[int, dict[str, Any]]] = [{} for _ in steps]
    for col, (run, entry) in enumerate(zip(runs, entries), 1):
        shown = np.flatnonzero(reveal | (data.domains[entry["rows"]] != target))
        first = len(figure.data)
        traces = _column(data, run, entry, shown, metrics, highest)
        figure.add_traces(traces, [1, 1, 2] + [3] * (len(traces) - 3), col)
        for k, frame in enumerate(frames):
            checkpoint = min(k, len(entry["points"]) - 1)  # a reference has one frame
            across, up = entry["points"][checkpoint][:, shown]
            frame[first] = {"z": entry["regions"][checkpoint]}
            frame[first + 2] = {"x": across, "y": up}
            frame[first + 3] = {"x": [steps[k]] * 2}
        if run.meta_test is not None:
            note = {"text": "meta-test", "textposition": "top right", "font": {"size": 12, "color": style.GREY}}
            shade = dict(fillcolor=style.faint(style.GREY, 0.12), line={"width": 0}, label=note)
            figure.add_vrect(run.meta_test, steps[-1], row=3, col=col, **shade)
    figure.add_traces(keys(data, [k for k in range(len(data.card.domain_names)) if reveal or k != target], target))
    _label_axes(figure, data, steps[-1], quantity, highest)
    legend = {"itemclick": False, "itemdoubleclick": False, "y": 1.11}
    return style.animate(figure.update_layout(margin={"r": 20, "t": 76}, legend=legend), steps, frames, 110)


def _column(data: Domains, run: Run, entry: Entry, shown: np.ndarray, metrics: list[str], highest: float) -> list[Any]:
    """One run's regions, rows, embedding, cursor and curves."""
    rows = entry["rows"][shown]
    colours = [style.domain_colour(domain, domain == run.target) for domain in data.domains[rows]]
    plain = dict(mode="lines", showlegend=False)
    traces = [
        regions(data),
        cloud(data.features[rows], data.labels[rows], colours),
        cloud(entry["points"][-1].T[shown], data.labels[rows], colours, 5),
        go.Scatter(y=[0, highest], line={"color": style.GREY, "width": 2}, hoverinfo="skip", **plain),
    ]
    for metric, dash in zip(metrics, ["solid", "dot"]):
        line = style.method_line(run.spec.method) | {"dash": dash}
        hover = f"{style.TITLES[metric]} at step %{{x}}: %{{y}}<extra></extra>"
        traces.append(go.Scatter(x=run.steps, y=run.curves[metric].round(3), line=line, hovertemplate=hover, **plain))
    return traces


def _label_axes(figure: go.Figure, data: Domains, last_step: int, quantity: str, highest: float) -> None:
    x, y = film_frames.axes(data)
    style.bare(figure, row=1)
    style.bare(figure, row=2)
    figure.update_xaxes(range=x[[0, -1]], row=1).update_yaxes(range=y[[0, -1]], row=1)
    figure.update_xaxes(range=[-127, 127], row=2).update_yaxes(range=[-135, 135], row=2)
    along = {"text": "Training step", "standoff": 2, "font": {"size": 13}}
    ticks = dict(tickvals=list(range(0, last_step, 100)), tickfont={"size": 11}, ticklabeloverflow="allow")
    figure.update_xaxes(range=[0, last_step], title=along, row=3, **ticks)
    figure.update_yaxes(range=[0, 1.03 * highest], nticks=4, showticklabels=False, row=3)
    figure.update_yaxes(showticklabels=True, row=3, col=1)
    for row, name in enumerate(["Decisions", "Embedding", quantity.split("_")[-1].title()], 1):
        figure.update_yaxes(title={"text": name, "standoff": 4, "font": {"size": 13}}, row=row, col=1)
    fixed = dict(fixedrange=True, automargin=False)  # an axis that moves a margin has the browser draw it all twice
    figure.update_xaxes(**fixed).update_yaxes(**fixed)


def waiting(data: Domains, names: Sequence[str], reveal: bool) -> go.Figure:
    """The data alone, to show while the methods train."""
    figure = style.panels(list(map(methods.title, names)), len(names), 340, 165, horizontal_spacing=0.02)
    target = len(data.card.domain_names) - 1
    x, y = film_frames.axes(data)
    rows = np.flatnonzero(reveal | (data.domains != target))[::7]
    points = cloud(
        data.features[rows], data.labels[rows], [style.domain_colour(k, k == target) for k in data.domains[rows]]
    )
    figure.add_traces([points] * len(names), 1, list(range(1, len(names) + 1))).add_traces(
        keys(data, range(target + reveal), target)
    )
    style.bare(figure)
    return figure.update_xaxes(range=x[[0, -1]]).update_yaxes(range=y[[0, -1]])
