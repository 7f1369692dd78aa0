"""The film's last decision regions as an SVG, which a browser can draw seconds before it has loaded Plotly."""

from __future__ import annotations

import base64
import html
import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

from mlir_core.analysis import frames
from mlir_core.data.domains import Domains
from mlir_core.plots import style
from mlir_core.plots.playground import SHADE, ending
from mlir_core.results import Run
from mlir_core.store import Entry

SHAPES = '<circle id="c0" r="3" fill="none" stroke-width="1.3"/><path id="c1" d="M-3.5 1.5H3.5L0-3Z" stroke="none"/>'
GAP = 2  # between panels, in percent


def _shading(chance: np.ndarray) -> str:
    """The film's shading, as a PNG in base 64."""
    places, *channels = np.array([[place, *str(colour)[5:-1].split(",")] for place, colour in SHADE], float).T
    pixels = np.stack([np.interp(chance[::-1] / 100, places, channel) for channel in channels], 2)
    Image.fromarray((pixels * [1, 1, 1, 255]).astype(np.uint8)).save(file := io.BytesIO(), "PNG")
    return base64.b64encode(file.getvalue()).decode()


def decisions(data: Domains, runs: Sequence[Run], entries: Sequence[Entry], reveal: bool, columns: int) -> str:
    """It takes the film's arguments, and stretches to any size."""
    (low, high), width, panels = frames.axes(data).T[[0, -1]], (100 + GAP) / columns, []
    for place, (run, entry) in enumerate(zip(runs, entries)):
        rows = entry["rows"][reveal | (data.domains[entry["rows"]] != run.target)]
        marks = ""
        for (x, y), row in zip(100 * (data.features[rows] - low) / (high - low), rows):
            colour = style.domain_colour(data.domains[row], data.domains[row] == run.target)
            marks += f'<use href="#c{data.labels[row]}" x="{x:.1f}%" y="{100 - y:.1f}%" style="color:{colour}"/>'
        panels.append(
            f'<text x="{place * width + (width - GAP) / 2}%" y="7%" stroke="none" color="{style.GREY}">'
            f'<tspan font-weight="bold" fill="{style.method_line(run.spec.method)["color"]}">'
            f"{html.escape(style.title(run))}</tspan> {ending(run, reveal)}</text>"
            f'<svg x="{place * width}%" y="9%" width="{width - GAP}%" height="91%">'
            f'<image href="data:image/png;base64,{_shading(entry["regions"][-1])}" width="100%" height="100%" '
            f'preserveAspectRatio="none"/>{marks}'
            f'<rect width="100%" height="100%" fill="none" stroke="{style.GREY}"/></svg>'
        )
    look = 'font-family="sans-serif" font-size="14" text-anchor="middle" fill="currentColor" stroke="currentColor"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {look}><defs>{SHAPES}</defs>{"".join(panels)}</svg>'
