"""Figures and tables, each with a sentence on how to read it and a download."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from mlir_core import store
from mlir_core.dashboard import browser, saving
from mlir_core.experiments import running
from mlir_core.lazy import pd
from mlir_core.plots import narrow, player
from mlir_core.results import Run
from mlir_core.views.base import View

LABELS = {"csv": "CSV", "md": "Markdown", "tex": "LaTeX"}

shared = store.Memory(500)  # figures and tables, for all viewers
building = threading.RLock()


def remembered(build: Callable[[], Any], *depends_on: Any) -> Any:
    """Build something quick, once for all viewers. `depends_on` must name, in JSON, all that the result depends on."""
    if (built := shared.get(depends_on)) is not None:
        return built
    with building:  # a class opens a page together: one viewer builds, and the others then find it
        return shared.get(depends_on, build)


def figure(
    name: str, build: Callable[[], Any], depends_on: Any, caption: str, on_click: Callable[[Any], None] | None = None
) -> None:
    """`on_click` gets the clicked point's custom data."""

    def for_this_page() -> Any:
        built = build()
        return narrow.fitted(player.without_its_own(built) if built.frames else built, browser.width())

    drawn = remembered(for_this_page, name, depends_on, browser.width())
    key = f"figure {name}"

    def clicked() -> None:
        points = [point for point in st.session_state[key]["selection"]["points"] if "customdata" in point]
        if points and on_click:
            data = points[-1]["customdata"]
            on_click(list(data.values()) if isinstance(data, dict) else data)

    config = {
        "displaylogo": False,
        "modeBarButtonsToRemove": ["lasso2d", "select2d"],
        "toImageButtonOptions": {"filename": name, "scale": 2},
    }
    clicks: dict[str, Any] = {"on_select": clicked, "selection_mode": "points"} if on_click else {}
    with st.container(gap=None):
        st.plotly_chart(drawn, key=key, config=config, height=drawn.layout.height, **clicks)
        if drawn.frames:
            st.html(player.controls(name, drawn))
    with _beside(caption):
        saving.figure(name, build)


def view(shown: View, on_click: Callable[[Any], None] | None = None, badge: bool = False) -> None:
    """A view's figure of its finished runs, with its caption. `badge` is for a page whose heading has none."""
    caption = shown.caption()
    if badge and any(run.precomputed for run in shown.runs):
        caption += " :gray-badge[precomputed]"
    figure(shown.name, shown.figure, shown.key, caption, on_click)
    repeats(shown.repeat_note())


def row() -> Any:
    return st.container(horizontal=True, vertical_alignment="center")


def _beside(caption: str) -> Any:
    """Show the sentence, and return a place for downloads: to its right, or on a phone below it."""
    line = st.container(horizontal=not browser.on_a_phone(), vertical_alignment="center", gap="xsmall")
    line.caption(caption, width="stretch")
    return line.container(horizontal=True, vertical_alignment="center", width="content")


def table(
    name: str,
    frame: pd.DataFrame,
    caption: str = "",
    formats: Sequence[str] = ("csv", "tex"),
    numbers: Callable[[], pd.DataFrame] | None = None,
    **options: Any,
) -> None:
    """If the frame's figures are set as text, `numbers` gives them as numbers, for the CSV."""
    st.dataframe(frame, hide_index=True, height="content" if len(frame) <= 20 else "auto", **options)
    with _beside(caption):
        for suffix in formats:
            as_numbers = numbers if suffix == "csv" else None
            saving.table(LABELS[suffix], as_numbers or frame.copy, f"{name}.{suffix}", recorded=suffix != "csv")


def download(file: str, frame: pd.DataFrame, label: str) -> None:
    saving.table(label, frame.copy, file)


def repeats(note: str) -> None:
    if note:
        st.caption(f":gray-badge[repeat] {note}")


def failures(runs: Sequence[Run]) -> None:
    for note in running.failures(runs):
        st.warning(note)


def without_target(frame: pd.DataFrame, hide: bool) -> pd.DataFrame:
    return frame.drop(columns=[name for name in frame.columns if hide and name.startswith("target_")])


def heading(title: str, subtitle: str, precomputed: bool = False, runs: Sequence[Run] = ()) -> None:
    """The badge goes by `runs`, if they are given."""
    from_gallery = [run.precomputed for run in runs] or [precomputed]
    badge = f" :gray-badge[{'' if all(from_gallery) else 'partly '}precomputed]" if any(from_gallery) else ""
    st.markdown(f"#### {title} &nbsp; :gray[:small[{subtitle}]]{badge}", anchors=False)
