"""Fitting a figure of panels into a narrow page: fewer columns, folded titles, and room for the legend."""

from __future__ import annotations

import math
import re
from typing import Any

import plotly.graph_objects as go

WIDTHS = [300, 480, 660, 980]  # a page is served the layout for the largest of these that it has room for
LETTER = 7.4  # pixels, on average, in a title or a legend
LINE = 20
GAP = 38  # between two columns; with the titles, between two rows
AXIS = 54  # for the numbers and the title under a panel


def fitted(figure: go.Figure, width: int) -> go.Figure:
    return figure.update_layout(layout(figure, width))


def merged(plain: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """A layout as a plain dictionary, with the changes from `layout`."""
    return plain | {key: plain[key] | new if isinstance(new, dict) else new for key, new in changes.items()}


def layout(figure: go.Figure, width: int) -> dict[str, Any]:
    """What must change in a figure from `style.panels`, if it is to be only so many pixels wide."""
    old = figure.layout
    if not old.meta:
        return {}
    stacks = old.meta["stacks"]
    room = width - old.margin.l - old.margin.r - _labels_width(old)
    columns = min(old.meta["columns"], max(1, (room + GAP) // (old.meta["narrowest"] + GAP)))
    if columns == old.meta["columns"] and width >= WIDTHS[-1]:
        return {}
    rows = math.ceil(len(stacks) / columns)
    columns = math.ceil(len(stacks) / rows)  # five are set as three and two, not as four and one
    gap = GAP if old.xaxis.showticklabels is not False else 10
    panel_width = (room - gap * (columns - 1)) / columns

    titles = [_folded(title.text, panel_width + gap / 2) for title in old.annotations[: old.meta["titles"]]]
    head = LINE * max((1 + title.count("<br>") for title in titles), default=1) + 8
    foot = AXIS if old[_axis("x", stacks[0][-1])].showticklabels is not False else 6
    old_height = old.height - old.margin.t - old.margin.b
    stack_height = old_height * (old.yaxis.domain[1] - old[_axis("y", stacks[0][-1])].domain[0])
    pitch = stack_height + foot + head
    height = rows * pitch - foot - head

    changes: dict[str, Any] = {"annotations": [title.to_plotly_json() for title in old.annotations]}
    for place, stack in enumerate(stacks):
        row, column = divmod(place, columns)
        left = column * (panel_width + gap) / room
        right = min(left + panel_width / room, 1)
        top = 1 - row * pitch / height
        old_top = old[_axis("y", stack[0])].domain[1]
        for number, first in zip(stack, stacks[0]):
            y_axis = old[_axis("y", number)]
            ends = [top - (old_top - end) * old_height / height for end in y_axis.domain]
            up: dict[str, Any] = {"domain": [min(max(end, 0), 1) for end in ends]}
            if column == 0 and y_axis.showticklabels is False:  # it shared the labels of the first column
                leader = old[_axis("y", first)]
                up |= {"showticklabels": leader.showticklabels is not False, "title": leader.title.to_plotly_json()}
            changes[_axis("x", number)] = {"domain": [left, right]}
            changes[_axis("y", number)] = up
        if place < len(titles):
            changes["annotations"][place] |= {"text": titles[place], "x": (left + right) / 2, "y": top}

    top_margin = head + 6 + _legend_height(figure, width - old.margin.l)
    changes["legend"] = {"yref": "paper", "yanchor": "bottom", "y": 1 + head / height}
    changes["margin"] = {"t": top_margin}
    changes["height"] = round(top_margin + height + old.margin.b)
    return changes


def _axis(letter: str, number: int) -> str:
    return f"{letter}axis{number if number > 1 else ''}"


def _letters(text: str) -> int:
    return len(re.sub(r"<[^>]*>", "", text))


def _labels_width(old: go.Layout) -> int:
    """What the names of the rows take, beyond the margin."""
    longest = max(map(_letters, old.yaxis.ticktext or [""]))
    return max(0, round(longest * LETTER) - old.margin.l)


def _folded(title: str, width: float) -> str:
    lines: list[str] = []
    for line in title.split("<br>"):
        first, *words = re.split(r" (?![^<]*>)", line)  # at the spaces outside tags
        lines.append(first)
        for word in words:
            if _letters(f"{lines[-1]} {word}") * LETTER > width:
                lines.append(word)
            else:
                lines[-1] += f" {word}"
    return "<br>".join(lines)


def _legend_height(figure: go.Figure, width: int) -> int:
    """Plotly sets a legend on one line if it can, and otherwise in columns as wide as its widest entry."""
    listed = [trace for trace in figure.data if trace.name and trace.showlegend is not False]
    widths = [45 + LETTER * _letters(trace.name) for trace in listed]
    if not widths:
        return 0
    lines = 1 if sum(widths) <= width else math.ceil(len(widths) / max(1, width // max(widths)))
    return 10 + (LINE + 2) * lines
