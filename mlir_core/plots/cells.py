"""A sweep as a grid of two settings: choosing them, and drawing a number in each cell."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go

from mlir_core.analysis.statistics import SYMBOLS, cell_name, symbol, value_name
from mlir_core.errors import InputError
from mlir_core.lazy import pd
from mlir_core.plots import style
from mlir_core.results import Results

Cell = tuple[Any, Any]
ROW_HEIGHT = 26  # pixels
SELECTED = "#009E73"


@dataclass(frozen=True)
class Grid:
    names: tuple[str, str]  # across, and up
    values: tuple[list[Any], list[Any]]

    @classmethod
    def of(cls, results: Results, axes: Sequence[str] | None = None, values: Any = None) -> Grid:
        """By default, the axes are what was varied: α and γ, unless other settings were in their place."""
        if axes is None:
            varied = sorted(results.axes, key=lambda name: (name not in SYMBOLS, name == "gamma"))
            known = [name for name in [*SYMBOLS, "steps", "width"] if name not in varied]
            axes = list(SYMBOLS) if set(varied) <= set(SYMBOLS) else (varied + known)[:2]
        if len(set(axes)) != 2:
            raise InputError(f"The axes must be two different settings, not {axes}.")
        across, up = values or (_values(results, name) for name in axes)
        return cls((axes[0], axes[1]), (across, up))

    def table(self, results: Results) -> tuple[pd.DataFrame, str]:
        """A row for each run and cell, and a note if a third setting had to be held at its first value."""
        others = {name: _values(results, name)[0] for name in results.axes if name not in self.names}
        if others:
            results = results.matching(others)
        table = results.table
        for name, values in zip(self.names, self.values):  # a method that lacks a setting is the same at all its values
            column = [[run.choices[name]] if name in run.choices else values for run in results.runs]
            table = table.assign(**{name: pd.Series(column, dtype=object)[table.index].to_numpy()}).explode(name)
        return table.reset_index(drop=True), f", at {cell_name(others)}" if others else ""

    def arranged(self, by_cell: pd.Series) -> np.ndarray:
        """[up, across], from a series that is indexed by (across, up). NaN where there is nothing."""
        known = by_cell.to_dict()
        return np.array([[known.get((x, y), np.nan) for x in self.values[0]] for y in self.values[1]])

    def clicks(self) -> go.Scatter:
        """A heatmap returns no clicks, so unseen markers lie over its cells. Each carries its two values."""
        x, y = (axis.ravel() for axis in np.meshgrid(*(range(len(values)) for values in self.values)))
        return go.Scatter(
            x=x,
            y=y,
            mode="markers",
            marker={"size": 2, "symbol": "square", "opacity": 0},
            selected={"marker": {"opacity": 0}},
            showlegend=False,
            customdata=[[self.values[0][a], self.values[1][b]] for a, b in zip(x, y)],
            hovertemplate=f"{label(self.names[0])} = %{{customdata[0]}}, {label(self.names[1])} = %{{customdata[1]}}"
            "<extra></extra>",
        )

    def boxes(self, name: str, cells: Sequence[Cell], line: dict[str, Any], half: float, legend: bool) -> list[Any]:
        """A frame around each of these cells, `half` a cell to either side."""
        frames: list[Any] = []
        for across, up in cells:
            if across in self.values[0] and up in self.values[1]:
                x = self.values[0].index(across) + half * np.array([-1, 1, 1, -1, -1])
                y = self.values[1].index(up) + (0.25 + half / 2) * np.array([-1, -1, 1, 1, -1])
                look = dict(mode="lines", line=line | {"width": 3}, hoverinfo="skip")
                frames.append(go.Scatter(x=x, y=y, name=name, showlegend=legend and not frames, **look))
        return frames

    def with_axes(self, figure: go.Figure, last_row: int) -> go.Figure:
        across, up = self.values
        plain = dict(showgrid=False, fixedrange=True)
        figure.update_xaxes(**ticks(across), range=[-0.55, len(across) - 0.45], tickangle=0, **plain)
        figure.update_xaxes(title={"text": label(self.names[0]), "standoff": 2}, row=last_row)
        figure.update_yaxes(**ticks(up), range=[-0.55, len(up) - 0.45], **plain)
        figure.update_yaxes(title={"text": label(self.names[1]), "standoff": 2})
        return figure.update_layout(hovermode="closest", hoverdistance=-1)  # the nearest marker is that of the cell


def _values(results: Results, name: str) -> list[Any]:
    return sorted({run.choices[name] for run in results.runs if name in run.choices}) or ["any"]


def label(name: str) -> str:
    return style.safe(symbol(name))


def ticks(values: list[Any]) -> dict[str, Any]:
    labels = [style.safe(value_name(value)) for value in values]
    return dict(tickvals=list(range(len(values))), ticktext=labels, zeroline=False)


def numbers(z: np.ndarray, text: Any, **colours: Any) -> go.Heatmap:
    font = {"color": style.INK}  # with no size, Plotly finds one that fits the cell
    look = dict(texttemplate="%{text}", textfont=font, hoverinfo="skip", xgap=1, ygap=1, showscale=False)
    return go.Heatmap(z=z.round(4), text=text, **look, **colours)
