"""One bilevel iteration, stage by stage, with this run's own numbers."""

from __future__ import annotations

from functools import partial

import streamlit as st

from mlir_core.dashboard import choices, show, url, work
from mlir_core.data.domains import Domains
from mlir_core.experiments import analyses, lookup
from mlir_core.plots import step as pictures
from mlir_core.teaching.scenes import WATCHED_STEP, Scene

STAGES = {
    1: "1 Choose the meta-target",
    2: "2 Adversaries climb",
    3: "3 Inner step to ψ′",
    4: "4 Outer gradient",
    5: "5 Task update",
}


def walk(scene: Scene, data: Domains) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        stage = url.choice(
            st.segmented_control,
            "Stage",
            "stage",
            list(STAGES),
            1,
            format_func=STAGES.get,
            required=True,
            label_visibility="collapsed",
        )
        at = url.choice(
            st.selectbox,
            "Training step",
            "at",
            [0, 1, 2, 3, 10, 20, 50, 100, 200, 299],
            WATCHED_STEP,
            format_func="at step {}".format,
            label_visibility="collapsed",
            width=140,
        )
    plan = scene.plan(data.card, ["bilevel"])
    analysis = analyses.one_step(at)
    choices.caveats(plan)
    spec = plan[0][1]
    if not work.need(work.tasks(scene.origin, data.card, [spec], analysis), ask=False):
        return
    if (entry := lookup.find(spec, analysis)) is None:
        return
    numbers = entry.meta
    names = data.card.domain_names
    meta_target = numbers["meta_target"]
    pairs = [names[a] + names[b] for a, b in numbers["pairs"]]
    outer = [k for k, pair in enumerate(numbers["pairs"]) if meta_target in pair]
    inner = [k for k in range(len(pairs)) if k not in outer]

    def mean_gap(which: list[int], gaps: str) -> float:
        return sum(numbers[gaps][k] for k in which) / max(1, len(which))

    def listed(which: list[int]) -> str:
        return r"\operatorname{mean}(" + ", ".join(rf"\mathrm{{gap}}_{{{pairs[k]}}}" for k in which) + ")"

    pair = 0
    reading = "Each line shows where one row's embedding moves, in the two directions in which the batch varies most."
    if stage == 1:
        st.write(
            f"The sources take turns to play an unseen domain. Now it is **{names[meta_target]}**. The real target "
            "plays no part, and nothing moves yet."
        )
        st.latex(
            rf"t = \text{{step}} \bmod N = {at} \bmod {scene.sources} = {meta_target} \;\Rightarrow\; \text{{source "
            rf"{names[meta_target]}}}"
        )
        build = partial(pictures.roles, data, entry)
        reading = "Part of this step's batch, over the classifier's decisions so far."
    elif stage == 2:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(
                "Each pair of sources has an adversary *g*, which steps uphill to widen its gap. **Only the "
                "adversaries move.**",
                width="stretch",
            )
            pair = pairs.index(
                url.choice(
                    st.selectbox,
                    "Pair",
                    "pair",
                    pairs,
                    pairs[numbers["gaps"].index(max(numbers["gaps"]))],
                    format_func="pair {}".format,
                    label_visibility="collapsed",
                    width=140,
                )
            )
        a, b = pairs[pair]
        st.latex(
            rf"\mathrm{{gap}}_{{{a}{b}}} = \lvert \ell_{a}(g \circ f_\psi) - \ell_{b}(g \circ f_\psi) \rvert : "
            rf"\quad {numbers['gaps_before'][pair]:.4f} \;\to\; {numbers['gaps'][pair]:.4f}"
        )
        build = partial(pictures.adversary, data, entry, pair)
        reading = (
            "The shading is an adversary's own decision. The one that trains is bounded and takes two steps at a "
            "time; left to run, it shows how right on one domain and wrong on the other this embedding allows."
        )
    elif stage == 3:
        st.write(
            "A trial copy of the embedding steps to narrow the gaps among the *other* sources, without looking "
            f"at {names[meta_target]}. **Only the copy ψ′ moves**, by {numbers['inner_distance']:.3f}. "
            "The step is a fresh Adam's, which keeps just the gradient's sign."
        )
        st.latex(
            rf"\psi' = \psi - \underbrace{{{scene.inner:g}}}_{{\alpha}} \cdot "
            rf"\underbrace{{{numbers['lr']:.4f}}}_{{\eta}} \operatorname{{sign}}(\nabla_\psi L_\text{{in}}), \quad "
            rf"L_\text{{in}} = {listed(inner)} : \; {mean_gap(inner, 'gaps'):.4f} \to "
            rf"{mean_gap(inner, 'gaps_adapted'):.4f}"
        )
        build = partial(pictures.movement, data, entry, "psi", "adapted")
    elif stage == 4:
        st.write(
            f"Did aligning the others also align {names[meta_target]}? Its mean gap to them was "
            f"{mean_gap(outer, 'gaps'):.4f} at ψ. *G* is the direction in which that gap widens at ψ′. **Nothing "
            "moves**, and ψ′ is now thrown away."
        )
        st.latex(
            rf"L_\text{{out}}(\psi') = {listed(outer)} = {numbers['outer_loss']:.4f}, \qquad G = \nabla_{{\psi'}} "
            rf"L_\text{{out}}, \quad \lVert G \rVert = {numbers['meta_gradient']:.3f}"
        )
        build = partial(pictures.movement, data, entry, "adapted", "nudged")
        reading = "Each line shows where a small step along −G would take one row's embedding."
    else:
        st.write(
            f"Back at ψ, the task's gradient and γ*G* are added (their cosine is {numbers['cosine']:+.2f}), and Adam "
            f"takes one step. **The embedding moves, by {numbers['distance']:.3f}, and so does the classifier.**"
        )
        st.latex(
            rf"\psi \leftarrow \operatorname{{Adam}}(\psi,\; \underbrace{{\nabla "
            rf"L_\text{{task}}}}_{{\text{{length }} {numbers['task_gradient']:.3f}}} + \underbrace{{{scene.outer:g} "
            rf"\cdot G}}_{{\text{{length }} {scene.outer * numbers['meta_gradient']:.3f}}}), \qquad L_\text{{task}} : "
            rf"\; {numbers['task_loss']:.4f} \to {numbers['task_loss_after']:.4f}"
        )
        build = partial(pictures.movement, data, entry, "psi", "after", "regions_after")
    show.figure("one-step", build, [spec.key, numbers, stage, pair], reading)
    st.caption(
        f"Seed {scene.seed}, trained again up to this step and kept apart from the film, whose figures do not change."
    )
