"""A guided lesson on the playground: the result stays hidden until the student has made a prediction."""

from __future__ import annotations

import streamlit as st

from mlir_core import plots
from mlir_core.dashboard import captions, show, url, work
from mlir_core.experiments import analyses, lookup, running
from mlir_core.readers import loading
from mlir_core.teaching import readings
from mlir_core.teaching.lessons import Lesson

PRECOMPUTED = " :gray-badge[precomputed]"


def ask(lesson: Lesson, hide: bool, bounded: bool) -> bool:
    """Show the lesson, and return whether its question has been answered."""
    show.heading(lesson.title, "predict first, then see the result")
    st.write(lesson.question)
    name = lesson.options.__getitem__
    guess = url.choice(st.radio, "Your prediction", "guess", lesson.order, None, format_func=name, horizontal=True)
    if guess is not None:
        _answer(lesson, guess, hide, bounded)
    return guess is not None


def _answer(lesson: Lesson, guess: int, hide: bool, bounded: bool) -> None:
    if hide:
        st.info("The answer draws on the target. Turn off “Hide the target” to see it.")
        return
    (st.success if guess == lesson.answer else st.warning)(lesson.verdict(guess))
    if _evidence(lesson, lesson.shown_metrics(bounded)) and lesson.scene:
        _film(lesson, bounded)


def _evidence(lesson: Lesson, metrics: list[str]) -> bool:
    """Show every seed, and return whether they are all there."""
    plans = [(origin, loading.describe(origin), [spec for _, spec in plan]) for _, origin, plan in lesson.plans()]
    todo = [task for origin, card, specs in plans if card for task in work.tasks(origin, card, specs)]
    with st.container():
        if not work.need(todo, "Training the evidence"):
            return False
    table = lesson.evidence()
    reading = readings.evidence(captions.counted(table, "arm", "seed"), metrics)
    reading += PRECOMPUTED if table["precomputed"].any() else ""
    key = [table.to_json(orient="values"), metrics]
    show.figure("lesson", lambda: plots.dots(table, metrics, by="arm"), key, reading)
    if verdict := readings.paired(table):
        st.write(verdict)
    return True


def _film(lesson: Lesson, bounded: bool) -> None:
    origin = loading.Origin(lesson.data)
    data = loading.open_origin(origin)
    plan = lesson.film_plan()
    specs = [spec for _, spec in plan]
    with st.container():
        if not work.need(work.tasks(origin, data.card, specs, analyses.FRAMES), ask=False):
            return
    asked = lesson.asked(bounded)
    reveal = url.toggle("Reveal the target", "reveal", asked.startswith("target"))
    runs = running.collect(data.card, plan).runs
    entries = [entry for spec in specs if (entry := lookup.find(spec, analyses.FRAMES))]
    labels = [arm.label for arm in lesson.arms]
    show.figure(
        "playground",
        lambda: plots.film(data, runs, entries, reveal, asked=asked, labels=labels, bounded=bounded),
        [show.identities(runs), reveal, asked, bounded],
        readings.film(specs[0].seed, reveal, asked, bounded) + PRECOMPUTED * any(run.precomputed for run in runs),
    )
    show.repeats(specs, analyses.FRAMES)
