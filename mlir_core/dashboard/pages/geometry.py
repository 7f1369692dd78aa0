"""Section 5 of the paper: the distances between domains, the nearest mixture of sources, and the two bounds."""

from __future__ import annotations

from dataclasses import replace

import pandas as pd
import streamlit as st

from mlir_core import methods, plots
from mlir_core.analysis import geometry
from mlir_core.dashboard import choices, show, work
from mlir_core.experiments import analyses, lookup
from mlir_core.plots import style
from mlir_core.teaching import readings
from mlir_core.teaching.glossary import GLOSSARY

WHY_SHORT = {
    1: "The proposition is about a target that is drawn like the sources, and this one may not be.",
    2: "That is sampling noise. The bound holds exactly on the rows that score the probes, but the errors shown are "
    "measured on more rows.",
}
STAND_INS = """
| Term | What stands in for it |
|---|---|
| Every discrepancy | The widest gap in error that any probe, or the run's own classifier, has on unseen rows. |
| Intrinsic discrepancy, target error | This one target. The propositions average over all possible targets. |
| Meta-training objective | The mean source discrepancy as (meta-)training ends; no source is left out. |
| Spread of the sources | 2/N × the sum of the discrepancies between pairs of the N sources. |
| Source error | The mean error on the sources' validation rows. |
| Few rows | The VC term, for the probe's free weights, half a source's validation rows, and δ = 0.01. |
| Few domains | √(log(1/δ) / 2N). No number of rows makes up for having few domains. |
"""


def _with_embeddings(c: choices.Choices) -> choices.Choices:
    networks = [name for name in c.methods if not methods.is_reference(name)]
    if networks != c.methods:
        st.caption("The references have no embedding to measure, so they are left out here.")
    return replace(c, methods=networks or methods.DEFAULT)


def _judged(bound: float, measured: float) -> str:
    if bound < measured:
        return f"**short of the measured {measured:.2f}**"
    return "**vacuous**" if bound >= 1 else f"it holds for the measured {measured:.2f}"


def page() -> None:
    groups = choices.first_seed(_with_embeddings(choices.sidebar().measurable()))
    c = groups[0][0]
    runs = [run for group, plan in groups for run in choices.finished(group, plan, None)]
    show.heading(
        "Geometry",
        f"{c.subtitle} · α = {c.alpha:g}, γ = {c.gamma:g} · seed 0 · rows count equally, as in Definition 1",
        runs=runs,
    )
    done = []
    for (group, plan), label in zip(groups, ["Training and measuring", "Measuring the fine-tuned runs"]):
        done.append(work.need(group.tasks(plan, analyses.GEOMETRY), label))
    if not done[0]:
        return
    runs = [run.with_geometry(entry) for run in runs if (entry := lookup.find(run.spec, analyses.GEOMETRY))]
    if diverged := [style.title(run) for run in runs if run.diverged]:
        st.warning(f"Diverged, and left out: {', '.join(diverged)}.")
    if not (runs := [run for run in runs if not run.diverged]):
        return
    key = [show.identities(runs), c.hide]
    reading = (
        f"A bar is one pair of domains, and the matrix has the same numbers. {readings.measure(c.bounded)} Here every "
        "probe is scored on every pair, so the figures obey the triangle inequality, and can exceed Compare's."
    )
    show.figure("domains", lambda: plots.domains_over_time(runs, c.hide, c.bounded), [key, c.bounded], reading)
    show.repeats([run.spec for run in runs], analyses.GEOMETRY)
    if c.hide:
        st.info("The nearest mixture and the bounds are measured on the target, which is hidden or has no labels.")
        return

    nearest = [entry.meta[str(run.target)] for run in runs if (entry := lookup.find(run.spec, analyses.GEOMETRY))]
    st.markdown(
        "##### The mixture of sources nearest to the target", help=GLOSSARY["intrinsic discrepancy"], anchors=False
    )
    rows = [
        {"Method": style.title(run), "Intrinsic discrepancy": found["intrinsic"]}
        | {f"Weight of {run.domains[k]}": w for k, w in zip(run.spec.sources, found["weights"])}
        for run, found in zip(runs, nearest)
    ]
    show.table(
        "mixture",
        pd.DataFrame(rows).round(2),
        "Definition 4, at the last step, for any linear classifier. Near the noise floor, the target lies inside "
        "the sources' hull. Where sources look alike, their weights are interchangeable.",
    )

    st.markdown("##### The bounds", anchors=False)
    st.caption("The propositions are about error, so they always use the discrepancy of any linear classifier.")
    terms = pd.concat(
        geometry.bounds(run, found["intrinsic"], len(c.card.class_names)).assign(method=style.title(run))
        for run, found in zip(runs, nearest)
    )
    for proposition, own in terms[terms["side"] == "bound"].groupby("proposition"):
        totals = own.groupby("method", sort=False)["value"].sum()
        measured = terms.query("side == 'bounded' and proposition == @proposition").set_index("method")["value"]
        findings = [f"{name} {total:.2f} ({_judged(total, measured[name])})" for name, total in totals.items()]
        st.markdown(f"Proposition {proposition}'s bound comes to: {'; '.join(findings)}.")
        if (totals < measured[totals.index]).any():
            st.caption(WHY_SHORT[proposition])
    reading = (
        "Each stack should be at least as long as the bar above it; a stack past the dashed line at 1 is vacuous, as "
        "an error or a discrepancy can never exceed 1."
    )
    show.figure("bounds", lambda: plots.bounds(terms), key, reading)
    st.markdown(STAND_INS)
    with st.container(horizontal=True):
        show.downloads("bounds", terms, label="The terms")
        show.downloads("bounds", terms, ["tex"])
