"""One bilevel iteration, stage by stage, with this run's own numbers."""

from __future__ import annotations

from typing import Any

import streamlit as st

from mlir_core.dashboard import choices, show, url, work
from mlir_core.data.domains import Domains
from mlir_core.experiments import analyses, lookup
from mlir_core.plots import step as pictures
from mlir_core.teaching import readings
from mlir_core.teaching.scenes import WATCHED_STEP, WATCHED_STEPS, Scene
from mlir_core.teaching.walkthrough import DIVERGED, NOTATION, STAGES, Walkthrough

SMALL: dict[str, Any] = {"label_visibility": "collapsed", "width": 140}


def walk(scene: Scene, data: Domains) -> None:
    bar = st.container(horizontal=True, vertical_alignment="center")
    look: dict[str, Any] = {"format_func": STAGES.get, "required": True, "label_visibility": "collapsed"}
    number = url.choice(bar.segmented_control, "Stage", "stage", list(STAGES), 1, **look)
    at = url.choice(
        bar.selectbox, "Training step", "at", WATCHED_STEPS, WATCHED_STEP, format_func="at step {}".format, **SMALL
    )
    plan = scene.plan(data.card, ["bilevel"])
    analysis = analyses.one_step(at)
    choices.caveats(plan)
    spec = plan[0][1]
    if not work.need(work.tasks(scene.origin, data.card, [spec], analysis), ask=False):
        return
    if (entry := lookup.find(spec, analysis)) is None:
        return
    step = Walkthrough(scene, at, entry)
    if step.diverged:
        st.warning(DIVERGED)
        return
    pair = step.widest_pair
    if number == 2:
        pair = url.choice(bar.selectbox, "Pair", "pair", step.pairs, pair, format_func="pair {}".format, **SMALL)
    stage = step.stage(number, pair)
    st.write(stage.words)
    with st.container(horizontal=True, horizontal_alignment="center", vertical_alignment="center", gap="medium"):
        for formula in stage.formulas:
            st.latex(formula, width="content")
    show.figure(
        "one-step",
        lambda: pictures.stage(data, entry, number, step.pairs.index(pair)),
        [spec.key, entry.meta, number, pair],
        stage.reading,
    )
    st.caption(f"{NOTATION} {readings.one_step(scene.seed)}")
