"""The pictures of one bilevel iteration, from an `analysis.step` entry."""

from __future__ import annotations

import numpy as np
import plotly.graph_objects as go

from mlir_core.analysis import frames
from mlir_core.data.domains import Domains
from mlir_core.plots import playground, style
from mlir_core.store import Entry


def _cloud(entry: Entry, name: str, sources: list[int], size: float = 7) -> go.Scatter:
    rows = np.isin(entry["source"], sources)
    return playground.cloud(
        entry[name][rows], entry["labels"][rows], list(map(style.domain_colour, entry["source"][rows])), size
    )


def _finish(figure: go.Figure, data: Domains, planes: int) -> go.Figure:
    figure.add_traces(playground.keys(data, range(len(data.card.domain_names) - 1)))
    style.bare(figure)
    x, y = frames.axes(data)
    for col in range(1, planes + 1):
        figure.update_xaxes(range=x[[0, -1]], col=col).update_yaxes(range=y[[0, -1]], col=col)
    return figure.update_layout(margin={"l": 5, "b": 5})


def stage(data: Domains, entry: Entry, number: int, pair: int) -> go.Figure:
    """The picture of one of the five stages."""
    if number == 1:
        return roles(data, entry)
    if number == 2:
        return adversary(data, entry, pair)
    moves = {3: ("psi", "adapted"), 4: ("adapted", "nudged"), 5: ("psi", "after", "regions_after")}
    return movement(data, entry, *moves[number])


def roles(data: Domains, entry: Entry) -> go.Figure:
    """The batch, with the meta-target apart from the other sources."""
    meta_target = entry.meta["meta_target"]
    names = data.card.domain_names[:-1]
    others = [k for k in range(len(names)) if k != meta_target]
    figure = style.panels(
        [f"Meta-sources: {', '.join(names[k] for k in others)}", f"Meta-target: {names[meta_target]}"],
        2,
        360,
        horizontal_spacing=0.02,
    )
    for col, sources in enumerate([others, [meta_target]], 1):
        figure.add_traces([playground.regions(data, entry["regions"][0]), _cloud(entry, "x", sources)], 1, col)
    return _finish(figure, data, 2)


def adversary(data: Domains, entry: Entry, pair: int) -> go.Figure:
    """One adversary's decisions over each of its two domains, and its losses there, whose means differ by the gap."""
    sources = entry.meta["pairs"][pair]
    means = [entry.meta["losses"][pair][source] for source in sources]
    names = [data.card.domain_names[source] for source in sources]
    titles = [f"On {name}: mean loss {mean:.4f}" for name, mean in zip(names, means)]
    figure = style.panels([*titles, f"Each row's loss; the gap is {abs(means[0] - means[1]):.4f}"], 3, 340, 200)
    for place, (source, mean) in enumerate(zip(sources, means)):
        decisions = playground.regions(data, entry["adversaries"][pair])
        figure.add_traces([decisions, _cloud(entry, "x", [source])], 1, place + 1)
        in_source = entry["source"] == source
        colour = style.domain_colour(source)
        xy = np.c_[place + np.linspace(-0.3, 0.3, in_source.sum()), entry["losses"][in_source, pair]]
        line = go.Scatter(
            x=[place - 0.45, place + 0.45], y=[mean, mean], mode="lines", line={"color": colour, "width": 4}
        )
        losses = playground.cloud(xy, entry["labels"][in_source], [colour] * in_source.sum())
        figure.add_traces([losses, line.update(showlegend=False, hoverinfo="y")], 1, 3)
    return _finish(figure, data, 2).update_yaxes(showticklabels=True, col=3)


def movement(data: Domains, entry: Entry, start: str, end: str, plane: str = "regions") -> go.Figure:
    """The batch in the plane, and in the embedding with a line along which each row moves from `start` to `end`."""
    shift = np.nan_to_num(entry[end] - entry[start])
    sources = np.unique(entry["source"]).tolist()
    longest = np.linalg.norm(shift, axis=1).max()
    zoom = float(f"{0.7 / longest:.1g}") if longest > 1e-6 else 0
    titles = [
        "The batch, and the classifier's decisions",
        f"The embedding; moves are drawn {zoom:g} × their size" if zoom else "The embedding: nothing moved",
    ]
    figure = style.panels(titles, 2, 360, horizontal_spacing=0.02, column_widths=[0.4, 0.6])
    figure.add_traces([playground.regions(data, entry[plane][0]), _cloud(entry, "x", sources)], 1, 1)
    for source in sources:
        in_source = entry["source"] == source
        path = np.stack(
            [entry[start][in_source], (entry[start] + zoom * shift)[in_source], np.full_like(shift[in_source], np.nan)],
            1,
        ).reshape(-1, 2)
        line = {"color": style.domain_colour(source), "width": 1.2}
        figure.add_trace(
            go.Scatter(x=path[:, 0], y=path[:, 1], mode="lines", line=line, showlegend=False, hoverinfo="skip"), 1, 2
        )
    return _finish(figure.add_trace(_cloud(entry, start, sources), 1, 2), data, 1)
