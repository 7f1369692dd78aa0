"""Figures as plain dictionaries, for a server. Plotly's own objects spend nine tenths of their time checking values.

`draw(lambda: plots.curves(results))` runs the same plotting code with a `Sheet` in place of `go.Figure`, and with
dictionaries for traces. A test holds the two results equal, so Plotly still checks every kind of figure.
Plotting code must spell properties out: `title={"text": …}` and `marker={"color": …}`, not `marker_color=…`.
"""

from __future__ import annotations

import base64
import itertools
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from functools import partial
from typing import Any

import numpy as np
import plotly.graph_objects as go
import plotly.io
from plotly.subplots import make_subplots

_plain = ContextVar("plain", default=False)


def _trace(kind: str, **properties: Any) -> Any:
    return properties | {"type": kind.lower()} if _plain.get() else getattr(go, kind)(**properties)


Scatter, Heatmap, Bar = (partial(_trace, kind) for kind in ("Scatter", "Heatmap", "Bar"))


def subplots(rows: int, columns: int, **options: Any) -> go.Figure:
    return (Sheet if _plain.get() else make_subplots)(rows, columns, **options)


def draw(build: Callable[[], go.Figure]) -> Drawn:
    token = _plain.set(True)
    try:
        figure = build()
    finally:
        _plain.reset(token)
    return Drawn(figure.to_dict())


class Drawn(go.Figure):
    """A finished figure, which can be sent or saved but not changed. A bare dictionary would be checked again."""

    def __init__(self, content: dict[str, Any]) -> None:
        super().__init__()
        self._content = content

    def to_dict(self) -> dict[str, Any]:
        return self._content


def _merge(into: dict[str, Any], changes: dict[str, Any]) -> None:
    for name, value in changes.items():
        if isinstance(value, dict):
            into[name] = dict(into.get(name, {}))  # a copy, as traces may share it
            _merge(into[name], value)
        else:
            into[name] = value


def _json(value: Any, pack: bool) -> Any:
    """With `pack`, arrays take the compact form that plotly.js reads in traces."""
    if isinstance(value, dict):
        return {name: _json(item, pack) for name, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [item if isinstance(item, str | int) else _json(item, pack) for item in value]
    if not hasattr(value, "dtype"):
        return value
    array = np.asarray(value)
    if not (pack and array.ndim and array.size):
        return array.tolist()
    kind = {"i8": "i4", "f2": "f4"}.get(array.dtype.str[1:], array.dtype.str[1:])
    packed = {"dtype": kind, "bdata": base64.b64encode(array.astype(f"<{kind}").tobytes()).decode()}
    return packed | ({"shape": ", ".join(map(str, array.shape))} if array.ndim > 1 else {})


def _spans(sizes: Sequence[float], gap: float) -> list[list[float]]:
    """Divide [0, 1] in these proportions."""
    lengths = np.array(sizes) / sum(sizes) * (1 - gap * (len(sizes) - 1))
    ends = lengths.cumsum() + gap * np.arange(len(sizes))
    return np.c_[ends - lengths, ends].clip(0, 1).tolist()


class Sheet:
    """As much of `make_subplots` and `go.Figure` as the plots use."""

    def __init__(self, rows: int, columns: int, subplot_titles: Sequence[str], **options: Any) -> None:
        self.data: list[dict[str, Any]] = []
        self.frames: list[dict[str, Any]] = []
        self.layout: dict[str, Any] = {"annotations": [], "shapes": []}
        cells = itertools.product(range(1, rows + 1), range(1, columns + 1))
        self.numbers = {cell: str(k) if k > 1 else "" for k, cell in enumerate(cells, 1)}  # of each cell's axes
        across = _spans(options.get("column_widths", [1] * columns), options.get("horizontal_spacing", 0.2 / columns))
        up = _spans(options.get("row_heights", [1] * rows)[::-1], options.get("vertical_spacing", 0.5 / rows))
        for ((row, col), k), title in itertools.zip_longest(self.numbers.items(), subplot_titles):
            x, y = across[col - 1], up[-row]
            self.layout[f"xaxis{k}"] = {"anchor": f"y{k}", "domain": x}
            self.layout[f"yaxis{k}"] = {"anchor": f"x{k}", "domain": y}
            if options.get("shared_yaxes") and col > 1:
                self.layout[f"yaxis{k}"] |= {"matches": f"y{self.numbers[row, 1]}", "showticklabels": False}
            place = dict(x=sum(x) / 2, y=y[1], xref="paper", yref="paper", xanchor="center", yanchor="bottom")
            self.layout["annotations"] += [dict(text=title, showarrow=False, **place)] if title else []

    def _select(self, row: int | None, col: int | None) -> Iterator[str]:
        return (k for (r, c), k in self.numbers.items() if row in (None, r) and col in (None, c))

    def _update(self, parts: Sequence[dict[str, Any]], changes: dict[str, Any]) -> Sheet:
        for part in parts:
            _merge(part, changes)
        return self

    def add_trace(self, trace: dict[str, Any], row: int | None = None, col: int | None = None) -> Sheet:
        self.data.append(trace | {f"{axis}axis": axis + self.numbers[row, col] for axis in "xy" if row and col})
        return self

    def add_traces(self, traces: Sequence[dict[str, Any]], rows: Any = None, cols: Any = None) -> Sheet:
        for trace, row, col in zip(traces, *(np.broadcast_to(part, len(traces)) for part in (rows, cols))):
            self.add_trace(trace, row, col)
        return self

    def add_vrect(self, x0: float, x1: float, row: int | None = None, col: int | None = None, **look: Any) -> Sheet:
        for k in self._select(row, col):
            if any(trace.get("xaxis", "x") == f"x{k}" for trace in self.data):
                place = dict(x0=x0, x1=x1, y0=0, y1=1, xref=f"x{k}", yref=f"y{k} domain")
                self.layout["shapes"].append({"type": "rect", **place, **look})
        return self

    def add_vline(self, x: float, **look: Any) -> Sheet:
        return self.add_vrect(x, x, type="line", **look)

    def update_traces(self, col: int | None = None, **changes: Any) -> Sheet:
        axes = {f"x{k}" for k in self._select(None, col)}
        return self._update([trace for trace in self.data if trace.get("xaxis", "x") in axes], changes)

    def update_xaxes(self, row: int | None = None, col: int | None = None, **changes: Any) -> Sheet:
        return self._update([self.layout[f"xaxis{k}"] for k in self._select(row, col)], changes)

    def update_yaxes(self, row: int | None = None, col: int | None = None, **changes: Any) -> Sheet:
        return self._update([self.layout[f"yaxis{k}"] for k in self._select(row, col)], changes)

    def update_annotations(self, **changes: Any) -> Sheet:
        return self._update(self.layout["annotations"], changes)

    def update_layout(self, **changes: Any) -> Sheet:
        return self._update([self.layout], changes)

    def to_dict(self) -> dict[str, Any]:
        layout = {name: value for name, value in _json(self.layout, pack=False).items() if value != []}
        layout["template"] = plotly.io.templates[plotly.io.templates.default or "none"].to_plotly_json()
        return {"layout": layout} | _json({"data": self.data, "frames": self.frames or None}, pack=True)
