"""Stand-ins for released names that the figures and pages no longer have a use for."""

from operator import call as draw
from typing import Any

from plotly.graph_objects import Bar, Heatmap, Scatter
from plotly.graph_objects import Figure as Drawn
from plotly.subplots import make_subplots

__all__ = ["Bar", "Drawn", "Heatmap", "Scatter", "draw"]

SIDES = ["top center", "bottom center", "middle right", "middle left"]


def subplots(rows: int, columns: int, **options: Any) -> Drawn:
    return make_subplots(rows, columns, **options)


class Sheet(Drawn):
    def __init__(self, rows: int, columns: int, subplot_titles: Any, **options: Any) -> None:
        super().__init__(subplots(rows, columns, subplot_titles=subplot_titles, **options))


def still(build: Any, depends_on: Any, about: str) -> Any:
    import streamlit as st

    return st.container()
