"""A guided lesson on the playground: the result stays hidden until the student has made a prediction."""

from __future__ import annotations

import streamlit as st

from mlir_core.dashboard import show, url, work
from mlir_core.teaching import explanations
from mlir_core.teaching.lessons import Lesson
from mlir_core.views.lesson import Evidence, LessonFilm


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
    evidence = Evidence(lesson, bounded)
    with st.container():
        if not work.complete(evidence, "Training the evidence"):
            return
    show.view(evidence, badge=True)
    if verdict := explanations.paired(evidence.table):
        st.write(verdict)
    if lesson.scene:
        _film(LessonFilm(lesson, bounded))


def _film(film: LessonFilm) -> None:
    with st.container():
        if not work.complete(film, ask=False):
            return
    film.reveal = url.toggle("Reveal the target", "reveal", film.lesson.is_about_target)
    show.view(film, badge=True)
