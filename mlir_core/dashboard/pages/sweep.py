"""A grid of α and γ."""

from __future__ import annotations

from dataclasses import replace

import pandas as pd
import streamlit as st

from mlir_core import methods, plots
from mlir_core.analysis.statistics import best_cells
from mlir_core.dashboard import captions, choices, main, show, url, work
from mlir_core.errors import InputError
from mlir_core.experiments import analyses, planning
from mlir_core.methods.settings import checked
from mlir_core.results import Results, Spec

MOST_VALUES = 15


def _values(symbol: str, name: str) -> list[float]:
    typed = url.bind(
        st.text_input,
        f"Values of {symbol}, separated by commas",
        name,
        url.get(name) or url.text(planning.FACTORS).replace(",", ", "),
    )
    parts = typed.replace(",", ".").split(";") if ";" in typed else typed.replace(",", " ").split()
    values = sorted({checked(symbol, part, 1.0, {}) for part in parts if part.strip()})
    if not 0 < len(values) <= MOST_VALUES:
        raise InputError(f"Give 1 to {MOST_VALUES} values of {symbol}.")
    return values


def _cell_by_cell(plan: planning.Plan, method: str) -> planning.Plan:
    """The heatmaps' method first, and each cell with all its targets and seeds, so that the maps fill in."""

    def place(spec: Spec) -> tuple[bool, float, float]:
        return spec.method != method, spec.settings.get("alpha", 0), spec.settings.get("gamma", 0)

    return sorted(plan, key=lambda planned: place(planned[1]))


def _selection(c: choices.Choices, table: pd.DataFrame, in_grid: bool) -> None:
    """Which cell is selected, which is best if `table` holds them all, and links to the other pages."""
    best = best_cells(table, "source_accuracy") if len(table) else []
    tied = f", tied with {len(best) - 1} more" if len(best) > 1 else ""
    picked = f" Source validation picks α = {best[0][0]:g}, γ = {best[0][1]:g}{tied}." if best else ""
    selected = f"Selected: α = {c.alpha:g}, γ = {c.gamma:g}." if in_grid else "No cell is selected: click one."
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{selected}**{picked}", width="stretch")
        for name in ("compare", "features", "geometry"):
            st.page_link(
                main.page(name), icon=":material/arrow_forward:", query_params=url.state(), disabled=not in_grid
            )


def page() -> None:
    c = choices.sidebar()
    swept = [name for name in c.methods if "gamma" in methods.defaults(methods.get(name), c.card)] or ["bilevel"]
    with st.sidebar:
        alphas = _values("α", "alphas")
        gammas = _values("γ", "gammas")
        method = url.choice(st.selectbox, "In the heatmaps", "swept", swept, swept[0]) if len(swept) > 1 else swept[0]
    c = replace(c, methods=list(dict.fromkeys([*c.methods, method])))
    request = [c.card.fingerprint, c.targets, c.methods, c.seeds, alphas, gammas]
    plan = show.remembered(lambda: c.plan(alpha=alphas, gamma=gammas), "plan", request)
    every = Results(choices.finished(c, plan))
    todo = c.tasks(_cell_by_cell(plan, method)) if len(every.runs) < len(plan) else []
    size = f"{len(every.runs):,} of {len(plan):,} runs" if todo else f"{len(plan):,} runs"
    title = f"Sweep of {methods.get(method).title.lower()}"
    show.heading(title, f"{c.subtitle} · {size}", runs=every.runs)
    with st.container():
        choices.caveats(plan)
        work.need(todo, "Training the grid", ask=True)
    results = Results(captions.whole_seeds(every.runs, len(c.targets)))
    if not (mapped := [run for run in results.runs if run.spec.method == method]):
        return
    at = (c.alpha, c.gamma)
    key = [show.identities(every.runs), method, c.hide, c.alpha, c.gamma, alphas, gammas]
    table = show.remembered(lambda: every.table, "table", key[0])
    in_grid = c.alpha in alphas and c.gamma in gammas
    _selection(c, table[(table["method"] == method) & (not todo)], in_grid)
    reading = (
        f"Each cell is the mean of {captions.seeds(mapped, c.seeds)}. Darker is better, though neighbouring cells "
        "often differ by less than seed noise. Click one to open it in the other pages."
    )
    show.figure(
        "heatmaps",
        lambda: plots.heatmaps(results, method, c.hide, at, (alphas, gammas), mark_best=not todo),
        [key, bool(todo)],
        reading,
        lambda cell: url.put(alpha=float(cell[0]), gamma=float(cell[1])),
    )
    through = min(alphas, key=lambda a: abs(a - c.alpha)), min(gammas, key=lambda g: abs(g - c.gamma))
    reading = (
        f"Cuts through α = {through[0]:g}, γ = {through[1]:g}: the mean of {captions.seeds(results.runs, c.seeds)}, "
        "± one standard deviation. A method that does not use a factor is a level line."
    )
    show.figure("cuts", lambda: plots.cuts(results, through, c.hide), key, reading)
    show.repeats([run.spec for run in results.runs if run.probed_repeat], analyses.PROBE)
    if diverged := int((table["status"] != "ok").sum()):
        st.warning(f"{diverged} runs diverged. They are left out of the means, and their cells cannot be chosen.")
    show.downloads("sweep", show.without_target(table, c.hide), label="Every run")
