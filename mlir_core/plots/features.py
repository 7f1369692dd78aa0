"""Rows as points, coloured by target against sources, by class or by domain."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go

from mlir_core.analysis.projection import wrongly_classified
from mlir_core.data.domains import Card, Domains
from mlir_core.plots import style
from mlir_core.store import Entry

LEGEND_CLASSES = 20
LEGEND_COLUMNS = 6
COLOURINGS = {"target": "Target against sources", "class": "Class", "domain": "Domain"}
NOTHING = Entry(arrays={"xy": np.empty((0, 2)), **dict.fromkeys(["rows", "labels", "domains"], np.empty(0, int))})


@dataclass(frozen=True)
class Look:
    colour: str = "domain"  # one of COLOURINGS. By domain, shape is the class; otherwise the target is a diamond
    rings: bool = False  # round the rows that are misclassified
    enlarged: int | None = None  # the one panel to draw
    ink: str = style.GREY  # for titles and rings, and for the target among the domains


def legend(card: Card, domains: list[int], target: int | None, ink: str = style.GREY) -> list[go.Scatter]:
    """For colour by domain and shape by class."""
    names = [style.domain_label(card.domain_names[k], k == target) for k in domains]
    colours = [ink if k == target else style.domain_colour(k) for k in domains]
    keys = [style.key(name, color=colour, symbol="square") for name, colour in zip(names, colours)]
    return keys + [style.key(name, symbol=style.symbol(k) + ("-open" if k < 10 else "")) for k, name in _classes(card)]


def _classes(card: Card) -> list[tuple[int, str]]:
    names = card.class_names if len(card.class_names) <= LEGEND_CLASSES else []
    return [(k, style.label(f"class {name}" if name.isdecimal() else name)) for k, name in enumerate(names)]


def _legend(card: Card, domains: list[int], target: int | None, look: Look) -> list[go.Scatter]:
    if look.colour == "domain":
        keys = legend(card, domains, target, look.ink)
    else:
        by_role = look.colour == "target"
        keys = [style.key("sources", color=style.SOURCES if by_role else style.GREY)]
        if target is not None and target in domains:
            name = style.domain_label(card.domain_names[target], True)
            keys += [style.key(name, color=style.TARGET if by_role else style.GREY, symbol="diamond", size=13)]
        classes = [] if by_role else _classes(card)
        keys += [style.key(name, color=style.class_colour(k), symbol="square") for k, name in classes]
    return [*keys, style.key("misclassified", **_ring(look, 14))] if look.rings else keys


def _ring(look: Look, size: float) -> dict[str, Any]:
    return {"symbol": "circle-open", "size": size, "color": look.ink, "line": {"width": 1.2}}


def _marker(look: Look, domain: int, is_target: bool, labels: list[int], size: float) -> dict[str, Any]:
    if look.colour == "domain":
        colour = look.ink if is_target else style.domain_colour(domain)
        return {"color": colour, "symbol": list(map(style.symbol, labels)), "size": size, "opacity": 0.8}
    by_role = style.TARGET if is_target else style.SOURCES
    colours = by_role if look.colour == "target" else list(map(style.class_colour, labels))
    if is_target:
        return {"color": colours, "symbol": "diamond", "size": 1.2 * size, "opacity": 0.95}
    return {"color": colours, "symbol": "circle", "size": size, "opacity": 0.5}


def _traces(card: Card, view: Entry, panel: int, domains: list[int], target: int | None, look: Look) -> list[Any]:
    size = 7 if look.enlarged is None else 11
    traces = []
    for domain in sorted(domains, key=lambda k: k == target):  # the target lies on top
        in_domain = np.flatnonzero(view["domains"] == domain)
        labels = view["labels"][in_domain].tolist()
        marker = _marker(look, domain, domain == target, labels, size)
        trace = go.Scatter(
            x=view["xy"][in_domain, 0],
            y=view["xy"][in_domain, 1],
            customdata=[[panel, row] for row in view["rows"][in_domain].tolist()],
            marker=marker,
            unselected={"marker": {"opacity": marker["opacity"]}},
            hovertext=[style.safe(f"{card.class_name(label)} · {card.domain_names[domain]}") for label in labels],
            hoverinfo="text",
        )
        traces.append(trace)
    if look.rings:
        wrong = view["xy"][wrongly_classified(view) & np.isin(view["domains"], domains)]
        traces.append(_overlay(wrong, _ring(look, 1.7 * size) | {"opacity": 0.7}))
    return traces


def _overlay(xy: np.ndarray, marker: dict[str, Any]) -> go.Scatter:
    unselected = {"marker": {"opacity": marker["opacity"]}}
    return go.Scatter(x=xy[:, 0], y=xy[:, 1], marker=marker, unselected=unselected, hoverinfo="skip")


def pictures(
    card: Card,
    views: Mapping[str, Entry | None],
    target: int | None,
    hide_target: bool = False,
    picked: int | None = None,
    columns: int = 4,
    look: Look | None = None,
) -> go.Figure:
    """A panel for each titled `projection` entry, or None. A point's custom data is [panel, row]; `picked` is a row."""
    look = look or Look()
    drawn = [(panel, title) for panel, title in enumerate(views) if look.enlarged in (None, panel)]
    columns = min(columns, len(drawn))
    rows = -(-len(drawn) // columns)
    domains = [k for k in range(len(card.domain_names)) if not (hide_target and k == target)]
    keys = _legend(card, domains, target, look)
    top = 56 + 24 * -(-len(keys) // LEGEND_COLUMNS)  # pixels, for two lines of title and the legend's rows
    height = 285 * rows - 50 if rows > 1 else 345 if look.enlarged is None else 510
    titles = [title for _, title in drawn]
    figure = style.panels(titles, columns, top + height, 230, horizontal_spacing=0.012, vertical_spacing=50 / height)
    for place, (panel, title) in enumerate(drawn):
        view = views[title] or NOTHING
        traces = _traces(card, view, panel, domains, target, look)
        marked = view["xy"][(view["rows"] == picked) & np.isin(view["domains"], domains)]
        square = {"symbol": "square-open", "size": 26, "color": "#E4002B", "line": {"width": 4}, "opacity": 1}
        figure.add_traces([*traces, _overlay(marked, square)], *style.cell(place, columns).values())
    figure.update_traces(mode="markers", showlegend=False).add_traces(keys)
    style.bare(figure)
    if look.ink != style.GREY:
        figure.update_annotations(font={"color": look.ink, "size": 16})
    above = {"y": 1, "yref": "container", "yanchor": "top", "itemclick": False, "itemdoubleclick": False}
    return figure.update_layout(margin=dict(l=5, r=5, t=top, b=5), legend=above | {"font": {"size": 15}})


def points(*sets: Domains, most: int = 150) -> go.Figure:
    """2-D sets side by side, each with its last domain as the target."""
    views: dict[str, Entry] = {}
    for data in sets:
        rows = np.random.default_rng(0).permutation(len(data.labels))[: most * len(data.card.domain_names)]
        arrays = {
            "xy": data.features[rows, :2],
            "rows": rows,
            "labels": data.labels[rows],
            "domains": data.domains[rows],
        }
        views[style.safe(data.card.name) + " " * len(views)] = Entry(arrays=arrays)
    return pictures(sets[0].card, views, len(sets[0].card.domain_names) - 1)
