"""A grid of α and γ."""

from __future__ import annotations

from dataclasses import replace

import streamlit as st

from mlir_core import methods, planning, plots
from mlir_core.analysis.statistics import best_cells
from mlir_core.dashboard import choices, main, show, url, work
from mlir_core.errors import InputError
from mlir_core.methods.settings import checked
from mlir_core.results import Results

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


def page() -> None:
    c = choices.sidebar()
    swept = [name for name in c.methods if "gamma" in methods.defaults(methods.get(name), c.card)] or ["bilevel"]
    with st.sidebar:
        alphas, gammas = _values("α", "alphas"), _values("γ", "gammas")
        method = url.choice(st.selectbox, "In the heatmaps", "swept", swept, swept[0]) if len(swept) > 1 else swept[0]
    c = replace(c, methods=list(dict.fromkeys([*c.methods, method])))
    request = [c.card.fingerprint, c.targets, c.methods, c.seeds, alphas, gammas]
    plan = show.remembered(lambda: c.plan(alpha=alphas, gamma=gammas), "plan", request)
    results = Results(choices.finished(c, plan))
    todo = c.tasks(plan) if len(results.runs) < len(plan) else []
    show.heading(
        f"Sweep of {methods.get(method).title.lower()}",
        f"{c.subtitle} · {len(plan):,} runs",
        any(run.precomputed for run in results.runs),
    )
    with st.container():
        choices.caveats(plan)
        work.need(todo, ask=True)
    if not any(run.spec.method == method for run in results.runs):
        return
    at, key = (c.alpha, c.gamma), [show.identities(results.runs), method, c.hide, c.alpha, c.gamma, alphas, gammas]
    table = show.remembered(lambda: results.table, "table", key[0])
    with st.container(horizontal=True, vertical_alignment="center"):
        best = best_cells(table[table["method"] == method], "source_accuracy")
        tied = f", tied with {len(best) - 1} more" if len(best) > 1 else ""
        picked = f" Source validation picks α = {best[0][0]:g}, γ = {best[0][1]:g}{tied}." if best and not todo else ""
        st.markdown(f"**Selected: α = {c.alpha:g}, γ = {c.gamma:g}.**{picked}", width="stretch")
        for name in ("compare", "features", "geometry"):
            st.page_link(main.page(name), icon=":material/arrow_forward:")
    reading = (
        f"Each cell is the mean of {c.seeds} seeds and darker is better, though neighbouring cells often differ by "
        "less than seed noise; click one to open it in the other pages."
    )
    show.figure(
        "heatmaps",
        lambda: plots.heatmaps(results, method, c.hide, at, (alphas, gammas)),
        key,
        reading,
        lambda cell: url.put(alpha=float(cell[0]), gamma=float(cell[1])),
    )
    through = min(alphas, key=lambda a: abs(a - c.alpha)), min(gammas, key=lambda g: abs(g - c.gamma))
    reading = (
        "Cuts through the selected cell, ± one standard deviation over seeds; a method that does not use a factor is "
        "a level line."
    )
    show.figure("cuts", lambda: plots.cuts(results, through, c.hide), key, reading)
    if diverged := int((table["status"] != "ok").sum()):
        st.warning(f"{diverged} runs diverged. They are left out of the means, and their cells cannot be chosen.")
    show.downloads("sweep", show.without_target(table, c.hide), label="Every run")
