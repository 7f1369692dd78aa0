"""A guided lesson on the playground: the result stays hidden until the student has made a prediction."""

from __future__ import annotations

import streamlit as st

from mlir_core import plots
from mlir_core.analysis import statistics
from mlir_core.dashboard import captions, show, url, work
from mlir_core.data import loading
from mlir_core.plots.style import visible
from mlir_core.teaching.lessons import Lesson


def ask(lesson: Lesson, hide: bool) -> bool:
    """Show the lesson, and return whether its question has been answered."""
    show.heading(lesson.title, "predict first, then see the result")
    st.write(lesson.question)
    options = range(len(lesson.options))
    guess = url.choice(
        st.radio, "Your prediction", "guess", options, None, format_func=lesson.options.__getitem__, horizontal=True
    )
    if guess is None:
        return False
    if hide:
        st.info("The answer draws on the target. Turn off “Hide the target” to see it.")
        return True
    verdict = (
        "That is what we measure."
        if guess == lesson.answer
        else f"We measure otherwise: {lesson.options[lesson.answer]}."
    )
    (st.success if guess == lesson.answer else st.warning)(f"**{verdict}** {lesson.explanation}")
    plans = [(origin, loading.describe(origin), [spec for _, spec in plan]) for _, origin, plan in lesson.plans()]
    with st.container():
        done = work.need(
            [task for origin, card, specs in plans if card for task in work.tasks(origin, card, specs)],
            "Training the evidence",
        )
    if done:
        table = lesson.evidence()
        reading = (
            f"A small dot is one seed; a large one is the mean of {captions.counted(table, 'arm', 'seed')}, with its "
            "95% interval."
        )
        reading += " :gray-badge[precomputed]" if table["precomputed"].any() else ""
        show.figure(
            "lesson",
            lambda: plots.dots(table, visible(lesson.metrics, hide), by="arm"),
            table.to_json(orient="values"),
            reading,
        )
        if table["arm"].nunique() == table["method"].nunique():
            st.write(
                "**Target accuracy, paired by seed:** "
                f"{statistics.verdict(statistics.paired(table, ['target_accuracy']), 'target_accuracy')}"
            )
    return True
