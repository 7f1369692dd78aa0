"""A film's controls on a web page, where the dashboard and the site use them in place of Plotly's own."""

from __future__ import annotations

from pathlib import Path

import plotly.graph_objects as go

SCRIPT = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
STYLE = """
.player {display: flex; align-items: center; gap: 0.8rem; padding: 0.2rem 0; background: Canvas}
section > .player, .stElementContainer:has(.player:not(.fullscreen)) {position: sticky; bottom: 0}
.player.fullscreen {position: fixed; inset: 0.3rem 1rem auto; z-index: 2000000}
.player button {font: inherit; color: #FFF; background: #0072B2; border: 0; border-radius: 0.4rem; cursor: pointer;
  width: 4.6rem; flex: none; padding: 0.25rem}
.player input {flex: 1; min-width: 0; accent-color: #0072B2}
.player output {width: 4.6rem; flex: none}
.player :focus-visible {outline: 2px solid #3D9BD6; outline-offset: 2px}
"""


def controls(name: str, film: go.Figure) -> str:
    steps = [int(frame.name) for frame in film.frames]
    last = len(steps) - 1
    return (
        f'<div class="player" data-film="{name}" data-steps="{steps}" '
        f'data-milliseconds="{film.layout.meta["milliseconds"]}"><button type="button">Play</button>'
        f'<input type="range" aria-label="Training step" min="0" max="{last}" value="{last}">'
        f"<output>Step {steps[-1]}</output></div>"
    )


def without_its_own(film: go.Figure) -> go.Figure:
    """Take Plotly's controls off the film, and give back their room."""
    margin = film.layout.meta["margin"]
    film.layout.update(height=film.layout.height - film.layout.margin.b + margin, margin={"b": margin})
    film.layout.updatemenus = []
    film.layout.sliders = []
    return film
