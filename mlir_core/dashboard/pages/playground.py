"""The opening page: the three methods side by side on 2-D data."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

import streamlit as st

from mlir_core import methods, plots
from mlir_core.dashboard import browser, choices, show, url, work
from mlir_core.dashboard.pages import lesson, one_step
from mlir_core.data import builtin
from mlir_core.data.domains import Domains
from mlir_core.experiments import analyses, lookup, planning, running
from mlir_core.readers import loading
from mlir_core.teaching import readings
from mlir_core.teaching.glossary import GLOSSARY
from mlir_core.teaching.lessons import BY_ADDRESS, LESSONS, Lesson
from mlir_core.teaching.scenes import Scene

VIEWS = {"training": "Training", "step": "One step, slowly"}
SETTINGS = [item.name for item in fields(Scene)]


def _controls(start: Scene) -> Scene:
    kind = url.choice(st.selectbox, "Kind of shift", "set", list(builtin.PLANES), start.set, help=GLOSSARY["domain"])
    shift = url.stepped(
        "Size of the shift", "shift", [0, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 2], start.shift, 3, help=GLOSSARY["shift"]
    )
    sources = url.choice(
        st.select_slider, "Sources", "sources", range(2, 7), start.sources, resets=["pair"], help=GLOSSARY["source"]
    )
    left, right = st.columns(2)
    with left:
        alpha = url.stepped("α", "inner", planning.FACTORS, start.inner, help=GLOSSARY["α"])
    with right:
        gamma = url.stepped("γ", "outer", planning.FACTORS, start.outer, help=GLOSSARY["γ"])
    balanced = url.toggle("Balanced batches", "balanced", start.balanced, help=GLOSSARY["balanced batches"])
    bounded = url.toggle("Bounded adversaries", "bounded", start.bounded, help=GLOSSARY["bounded adversary"])
    seed = url.choice(st.select_slider, "Seed", "seed", range(10), start.seed, help=GLOSSARY["seed"])
    return Scene(kind, shift, sources, alpha, gamma, balanced, bounded, seed)


def _film(scene: Scene, data: Domains, reveal: bool, bounded: bool) -> None:
    with st.sidebar:
        names = choices.method_selector(data.card, "players")
    choices.require(names)
    plan = scene.plan(data.card, names)
    order = plan[:1] + plan[:0:-1]  # one worker takes the quickest method, and the other the slowest
    measures = analyses.PROBE, analyses.FRAMES
    todo = work.plan_tasks(scene.origin, data.card, [(spec, one) for _, spec in order for one in measures])
    ready = [
        (run, entry)
        for run in running.collect(data.card, plan).runs
        if (entry := lookup.find(run.spec, analyses.FRAMES))
    ]
    choices.caveats(plan)
    with st.container():
        work.need(todo, ask=False)
    if not ready or (todo and work.classroom()):  # a shared server draws each film once
        reading = "The data, while the methods train: colour is the domain, and shape the class."
        show.figure(
            "data",
            lambda: plots.playground.waiting(data, names, reveal),
            [data.card.fingerprint, names, reveal],
            reading,
        )
        return
    runs, entries = zip(*ready)
    reading = readings.film(scene.seed, reveal, bounded=bounded)
    reading += " A reference shows its class probabilities, and has no discrepancy." * any(
        map(methods.is_reference, names)
    )
    reading += " :gray-badge[precomputed]" if any(run.precomputed for run in runs) else ""
    if browser.on_a_phone():
        st.markdown(readings.outcome(runs, reveal))
    key = [show.identities(runs), names, reveal, bounded]
    show.figure(
        "playground", lambda: plots.film(data, runs, entries, reveal, len(names), bounded=bounded), key, reading
    )
    show.repeats([run.spec for run in runs], *measures)


def _lesson() -> Lesson | None:
    if (known := LESSONS.get(url.get("lesson").casefold())) and known.address:
        url.put(lesson=known.address)
    titles = {"none": "None: explore freely"} | {address: lesson.title for address, lesson in BY_ADDRESS.items()}
    resets = [*SETTINGS, "guess", "reveal", "view"]
    address = url.choice(
        st.selectbox, "Guided lesson", "lesson", list(titles), "none", resets=resets, format_func=titles.get
    )
    return BY_ADDRESS.get(address)


def _explore(scene: Scene, hide: bool, bounded: bool) -> None:
    data = loading.open_origin(scene.origin)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(
            f":gray[{builtin.about(scene.set, scene.shift, scene.sources)}]",
            width="content" if browser.on_a_phone() else "stretch",
        )
        look: dict[str, Any] = {"format_func": VIEWS.get, "required": True, "label_visibility": "collapsed"}
        view = url.choice(st.segmented_control, "View", "view", list(VIEWS), "training", **look)
        switch: dict[str, Any] = {"disabled": hide, "help": GLOSSARY["target"]}
        reveal = view == "training" and url.toggle("Reveal the target", "reveal", **switch) and not hide
    if view == "training":
        _film(scene, data, reveal, bounded)
    else:
        one_step.walk(scene, data)


def page() -> None:
    with st.sidebar:
        chosen = _lesson()
        start = Scene(**chosen.scene) if chosen else Scene()
        # Before a lesson's vote, the controls would show its answer.
        adjustable = not chosen or bool(chosen.scene and url.get("guess"))
        scene = _controls(start) if adjustable else start
        bounded = url.get("view") == "step" or choices.measure_switch()
        hide = url.get("hide") == "1" and choices.hide_switch()
    if chosen and (not adjustable or (scene == start and url.get("view") != "step")):
        lesson.ask(chosen, hide, bounded)
        return
    if chosen:
        st.info(f"These are your own settings now, so the answer to “{chosen.title}” may not hold for them.")
        st.button("Back to the lesson", on_click=url.put, kwargs=dict.fromkeys([*SETTINGS, "view"]))
    elif url.get("view") != "step":
        st.markdown(readings.OPENING)
    _explore(scene, hide, bounded)
