"""One colour for each method and each domain, after Okabe and Ito's and Tol's colour-blind palettes."""

from __future__ import annotations

import html
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from mlir_core import methods
from mlir_core.data.names import shortened
from mlir_core.results import BOUNDED, Run, Spec

GREY = "#8C8C8C"  # the target, and guides; it shows on light and on dark
METHOD_COLOURS = ["#E69F00", "#2E86D0", "#CC5FA0", "#009E73", "#D55E00", "#56B4E9", "#999933", "#8877DD"]
DOMAIN_COLOURS = ["#33BBEE", "#EE7733", "#009988", "#EE3377", "#7766DD", "#BBAA22", "#AA4499", "#77AA55"]
SOURCES = "#3C96D6"  # where they are set against the target
TARGET = "#F05A00"
CLASS_COLOURS = [*DOMAIN_COLOURS[:6], "#8C564B", *DOMAIN_COLOURS[6:], "#888888"]
SYMBOLS = ["circle", "triangle-up", "square", "cross", "diamond", "star", "x", "triangle-down", "hourglass", "bowtie"]
HEAT = [[0, "#F4F8FB"], [1, "#5FA8DC"]]  # light throughout, so that dark numbers can be read on it
INK = "#111111"
DASHES = ["solid", "dashdot", "longdash"]
REFERENCE_LINES = {
    "majority": {"color": GREY, "dash": "longdashdot"},
    "logistic": {"color": "#009E73", "dash": "dash"},
    "boosting": {"color": "#8877DD", "dash": "dash"},
}
TITLES = {
    "source_accuracy": "Source accuracy",
    "target_accuracy": "Target accuracy",
    "source_discrepancy": "Source–source discrepancy (any linear)",
    "target_discrepancy": "Target–source discrepancy (any linear)",
    "source_bounded_discrepancy": "Source–source discrepancy (bounded)",
    "target_bounded_discrepancy": "Target–source discrepancy (bounded)",
}


def method_line(name: str) -> dict[str, Any]:
    """ERM, invariance and bilevel have colours of their own. The others share five, and differ in their dashes."""
    if name not in methods.available():
        return {"color": GREY, "dash": "solid", "width": 2.5}
    if methods.is_reference(name):
        return REFERENCE_LINES.get(name, {"color": GREY, "dash": "solid"}) | {"width": 1.8}
    place = methods.available().index(name)
    turn, colour = divmod(place - 3, 5)
    look = (METHOD_COLOURS[place], "solid") if place < 3 else (METHOD_COLOURS[3 + colour], DASHES[turn % 3])
    return {"color": look[0], "dash": look[1], "width": 2.5}


def domain_colour(domain: int, is_target: bool = False) -> str:
    return GREY if is_target else DOMAIN_COLOURS[domain % len(DOMAIN_COLOURS)]


def class_colour(label: int) -> str:
    return CLASS_COLOURS[label % len(CLASS_COLOURS)] if label >= 0 else GREY


def symbol(label: int) -> str:
    if label < 0:  # no label
        return "hexagon-open"
    return SYMBOLS[label % len(SYMBOLS)] + ("-open" if label // len(SYMBOLS) % 2 else "")


def faint(colour: str, opacity: float = 0.18) -> str:
    return f"rgba({int(colour[1:3], 16)},{int(colour[3:5], 16)},{int(colour[5:7], 16)},{opacity})"


def safe(text: object) -> str:
    """Text that Plotly will take for neither markup nor mathematics."""
    return html.escape(str(text), quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def label(name: str, most: int = 20) -> str:
    """A user's name for a domain or a class, short enough to leave the figure its room."""
    return safe(shortened(name, most))


def domain_label(name: str, is_target: bool) -> str:
    return f"{label(name)} (target)" if is_target else label(name)


def name(spec: Spec, variant: str = "") -> str:
    return methods.title(spec.method) + (f", {variant}" if variant else "")


def title(run: Run) -> str:
    return name(run.spec, run.variant)


def visible(metrics: Sequence[str], hide_target: bool) -> list[str]:
    return [metric for metric in metrics if not (hide_target and metric.startswith("target"))]


def panels(titles: Sequence[str], columns: int, height: int, narrowest: int = 260, **options: Any) -> go.Figure:
    """A grid of panels. A narrow page sets them in fewer columns, so that none is under `narrowest` pixels wide."""
    figure = make_subplots(math.ceil(len(titles) / columns), columns, subplot_titles=list(titles), **options)
    grid = {"columns": columns, "narrowest": narrowest, "titles": len(figure.layout.annotations)}
    figure.update_layout(meta=grid | {"stacks": _stacks(titles, columns)})
    legend = {"orientation": "h", "y": 1 + 34 / (height - 100), "yanchor": "bottom", "x": 0, "font": {"size": 14}}
    figure.update_layout(height=height, margin=dict(l=50, r=15, t=62, b=40, pad=2), legend=legend, font={"size": 14})
    return figure.update_annotations(font={"size": 15})


def _stacks(titles: Sequence[str], columns: int) -> list[list[int]]:
    """The numbers of the panels that must stay together: one with no title belongs to the one above it."""
    stacks: list[list[int]] = []
    for number, title in enumerate(titles, 1):
        if title or number <= columns:
            stacks.append([number])
        else:
            next(stack for stack in stacks if stack[-1] == number - columns).append(number)
    return stacks


def cell(place: int, columns: int) -> dict[str, int]:
    return {"row": place // columns + 1, "col": place % columns + 1}


def bare(figure: go.Figure, **where: int) -> None:
    """Frame panels whose axes have no meaningful units."""
    style = dict(
        ticks="",
        showticklabels=False,
        showgrid=False,
        zeroline=False,
        showline=True,
        mirror=True,
        linecolor=faint(GREY, 0.5),
    )
    figure.update_xaxes(**style, **where).update_yaxes(**style, **where)


def key(name: str, **marker: Any) -> go.Scatter:
    """An entry for the legend alone."""
    return go.Scatter(x=[None], y=[None], mode="markers", name=name, marker={"size": 10, "color": GREY, **marker})


def band(
    x: Any, mean: np.ndarray, spread: np.ndarray, metric: str, name: str, line: dict[str, Any], legend: bool
) -> list[go.Scatter]:
    """A line in a shaded band, which stays within the values that the metric can take."""
    spread = np.nan_to_num(spread)
    highest = None if metric in BOUNDED else 1
    outline = {"x": np.r_[x, x[::-1]], "y": np.r_[mean + spread, (mean - spread)[::-1]].clip(0, highest).round(4)}
    shade = dict(fill="toself", fillcolor=faint(line["color"]), mode="none", hoverinfo="skip", showlegend=False)
    centre = go.Scatter(x=x, y=mean.round(4), mode="lines", name=name, line=line, legendgroup=name, showlegend=legend)
    return [go.Scatter(**outline, **shade, legendgroup=name), centre]


def animate(
    figure: go.Figure, steps: Sequence[int], frames: list[dict[int, dict[str, Any]]], milliseconds: int
) -> go.Figure:
    """Add play, pause and a slider, which run in the browser. Each frame maps a trace's number to its changes."""
    for step, frame in zip(steps, frames):
        frame[min(frame)]["meta"] = {"step": step}  # so that a page can tell which frame is showing
    for number, changes in frames[-1].items():
        figure.data[number].update(changes)
    kinds = [trace["type"] for trace in figure.data]
    figure.frames = [
        {
            "name": str(step),
            "traces": list(frame),
            "data": [{"type": kinds[k], **changes} for k, changes in frame.items()],
        }
        for step, frame in zip(steps, frames)
    ]
    at_once = {"mode": "immediate", "frame": {"duration": 0, "redraw": True}, "transition": {"duration": 0}}
    playing = at_once | {"frame": {"duration": milliseconds, "redraw": True}, "fromcurrent": True}
    buttons = [
        dict(label="▶ Play", method="animate", args=[None, playing]),
        dict(label="Pause", method="animate", args=[[None], at_once]),
    ]
    marks = [dict(label=str(step), method="animate", args=[[str(step)], at_once]) for step in steps]
    place = dict(y=0, yanchor="top", xanchor="left")
    menu = dict(
        type="buttons",
        direction="left",
        buttons=buttons,
        x=0,
        pad={"t": figure.layout.margin.b},
        showactive=False,
        **place,
    )
    slider = dict(
        steps=marks,
        active=len(marks) - 1,
        x=0.17,
        len=0.83,
        pad={"t": figure.layout.margin.b},
        transition={"duration": 0},
        **place,
    )
    return figure.update_layout(
        updatemenus=[menu | {"bgcolor": "#E8EEF4", "font": {"color": "#1A1A1A"}}],
        sliders=[slider | {"currentvalue": {"visible": False}, "ticklen": 3, "minorticklen": 2, "bgcolor": "#C8D2DC"}],
        meta=figure.layout.meta | {"milliseconds": milliseconds, "margin": figure.layout.margin.b},
        margin={"b": figure.layout.margin.b + 45},
    )
