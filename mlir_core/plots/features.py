"""Rows as points: colour is the domain, shape is the class, and the target is grey."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import plotly.graph_objects as go

from mlir_core.data.domains import Card, Domains
from mlir_core.plots import style
from mlir_core.plots.plain import Scatter
from mlir_core.store import Entry

LEGEND_CLASSES = 20


def legend(card: Card, domains: list[int], target: int | None) -> list[go.Scatter]:
    names = [style.safe(card.domain_names[k]) + " (target)" * (k == target) for k in domains]
    colours = [
        style.key(name, color=style.domain_colour(k, k == target), symbol="square") for k, name in zip(domains, names)
    ]
    classes = enumerate(card.class_names if len(card.class_names) <= LEGEND_CLASSES else [])
    return colours + [
        style.key(
            style.safe(f"class {name}" if name.isdecimal() else name), symbol=style.symbol(k) + "-open" * (k < 10)
        )
        for k, name in classes
    ]


def pictures(
    card: Card,
    views: Mapping[str, Entry],
    target: int | None,
    hide_target: bool = False,
    picked: int | None = None,
    columns: int = 4,
) -> go.Figure:
    """A panel for each titled `projection` entry. A point's custom data is [panel, row]; `picked` rings one row."""
    columns = min(columns, len(views))
    rows = -(-len(views) // columns)
    figure = style.panels(
        list(views), columns, 110 + 320 * rows, horizontal_spacing=0.012, vertical_spacing=0.14 / rows
    )
    domains = [k for k in range(len(card.domain_names)) if not (hide_target and k == target)]
    for place, view in enumerate(views.values()):
        traces = []
        for domain in sorted(domains, key=lambda k: k != target):  # the target lies underneath
            own = np.flatnonzero(view["domains"] == domain)
            labels = view["labels"][own].tolist()
            marker = dict(
                color=style.domain_colour(domain, domain == target),
                symbol=list(map(style.symbol, labels)),
                size=6,
                opacity=0.8,
            )
            text = [style.safe(f"{card.class_names[label]} · {card.domain_names[domain]}") for label in labels]
            points = dict(
                x=view["xy"][own, 0],
                y=view["xy"][own, 1],
                customdata=[[place, row] for row in view["rows"][own].tolist()],
            )
            traces.append(
                Scatter(
                    **points, marker=marker, hovertext=text, hoverinfo="text", unselected={"marker": {"opacity": 0.8}}
                )
            )
        ringed = view["xy"][(view["rows"] == picked) & np.isin(view["domains"], domains)]
        ring = {"symbol": "circle-open", "size": 20, "color": "#E4002B", "line": {"width": 3}}
        traces.append(Scatter(x=ringed[:, 0], y=ringed[:, 1], marker=ring, hoverinfo="skip"))
        figure.add_traces(traces, *style.cell(place, columns).values())
    figure.update_traces(mode="markers", showlegend=False).add_traces(legend(card, domains, target))
    style.bare(figure)
    below = {
        "y": 0,
        "yref": "container",
        "yanchor": "bottom",
        "itemclick": False,
        "itemdoubleclick": False,
        "font": {"size": 13},
    }
    return figure.update_layout(margin=dict(l=5, r=5, t=50, b=60), legend=below)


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
