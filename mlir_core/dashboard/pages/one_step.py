"""One bilevel iteration, stage by stage, with this run's own numbers."""

from __future__ import annotations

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
    plan, analysis = scene.plan(data.card, ["bilevel"]), analyses.one_step(at)
    choices.caveats(plan)
    spec = plan[0][1]
    if not work.need(work.tasks(scene.origin, data.card, [spec], analysis), ask=False) or not (
        entry := lookup.find(spec, analysis)
    ):
        return
    m, names = entry.meta, data.card.domain_names
    turn, pairs = m["meta_target"], [names[a] + names[b] for a, b in m["pairs"]]
    outer = [k for k, pair in enumerate(m["pairs"]) if turn in pair]
    inner = [k for k in range(len(pairs)) if k not in outer]

    def mean_gap(which: list[int], gaps: str) -> float:
        return sum(m[gaps][k] for k in which) / max(1, len(which))

    def listed(which: list[int]) -> str:
        return r"\operatorname{mean}(" + ", ".join(rf"\mathrm{{gap}}_{{{pairs[k]}}}" for k in which) + ")"

    pair, reading = (
        0,
        "Each line shows where one row's embedding moves, in the two directions in which the batch varies most.",
    )
    if stage == 1:
        st.write(
            f"The sources take turns to play an unseen domain. Now it is **{names[turn]}**. The real target "
            "plays no part, and nothing moves yet."
        )
        st.latex(
            rf"t = \text{{step}} \bmod N = {at} \bmod {scene.sources} = {turn} \;\Rightarrow\; \text{{source "
            rf"{names[turn]}}}"
        )
        build, reading = (
            lambda: pictures.roles(data, entry),
            "Part of this step's batch, over the classifier's decisions so far.",
        )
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
                    pairs[m["gaps"].index(max(m["gaps"]))],
                    format_func="pair {}".format,
                    label_visibility="collapsed",
                    width=140,
                )
            )
        a, b = pairs[pair]
        st.latex(
            rf"\mathrm{{gap}}_{{{a}{b}}} = \lvert \ell_{a}(g \circ f_\psi) - \ell_{b}(g \circ f_\psi) \rvert : "
            rf"\quad {m['gaps_before'][pair]:.4f} \;\to\; {m['gaps'][pair]:.4f}"
        )
        build, reading = (
            lambda: pictures.adversary(data, entry, pair),
            "The shading is an adversary's own decision. The one that trains is bounded and takes two steps at a "
            "time; left to run, it shows how right on one domain and wrong on the other this embedding allows.",
        )
    elif stage == 3:
        st.write(
            "A trial copy of the embedding steps to narrow the gaps among the *other* sources, without looking "
            f"at {names[turn]}. **Only the copy ψ′ moves**, by {m['inner_distance']:.3f}. The step is a fresh "
            "Adam's, which keeps just the gradient's sign."
        )
        st.latex(
            rf"\psi' = \psi - \underbrace{{{scene.inner:g}}}_{{\alpha}} \cdot "
            rf"\underbrace{{{m['lr']:.4f}}}_{{\eta}} \operatorname{{sign}}(\nabla_\psi L_\text{{in}}), \quad "
            rf"L_\text{{in}} = {listed(inner)} : \; {mean_gap(inner, 'gaps'):.4f} \to "
            rf"{mean_gap(inner, 'gaps_adapted'):.4f}"
        )
        build = lambda: pictures.movement(data, entry, "psi", "adapted")  # noqa: E731
    elif stage == 4:
        st.write(
            f"Did aligning the others also align {names[turn]}? Its mean gap to them was "
            f"{mean_gap(outer, 'gaps'):.4f} at ψ. *G* is the direction in which that gap widens at ψ′. **Nothing "
            "moves**, and ψ′ is now thrown away."
        )
        st.latex(
            rf"L_\text{{out}}(\psi') = {listed(outer)} = {m['outer_loss']:.4f}, \qquad G = \nabla_{{\psi'}} "
            rf"L_\text{{out}}, \quad \lVert G \rVert = {m['meta_gradient']:.3f}"
        )
        build, reading = (
            lambda: pictures.movement(data, entry, "adapted", "nudged"),
            "Each line shows where a small step along −G would take one row's embedding.",
        )
    else:
        st.write(
            f"Back at ψ, the task's gradient and γ*G* are added (their cosine is {m['cosine']:+.2f}), and Adam "
            f"takes one step. **The embedding moves, by {m['distance']:.3f}, and so does the classifier.**"
        )
        st.latex(
            rf"\psi \leftarrow \operatorname{{Adam}}(\psi,\; \underbrace{{\nabla "
            rf"L_\text{{task}}}}_{{\text{{length }} {m['task_gradient']:.3f}}} + \underbrace{{{scene.outer:g} "
            rf"\cdot G}}_{{\text{{length }} {scene.outer * m['meta_gradient']:.3f}}}), \qquad L_\text{{task}} : "
            rf"\; {m['task_loss']:.4f} \to {m['task_loss_after']:.4f}"
        )
        build = lambda: pictures.movement(data, entry, "psi", "after", "regions_after")  # noqa: E731
    show.figure("one-step", build, [spec.key, m, stage, pair], reading)
    st.caption(
        f"Seed {scene.seed}, trained again up to this step and kept apart from the film, whose figures do not change."
    )
