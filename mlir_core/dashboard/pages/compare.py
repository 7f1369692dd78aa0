"""The methods' curves over training, their paired differences, and a verdict."""

from __future__ import annotations

import pandas as pd
import streamlit as st

from mlir_core.dashboard import choices, show, url, work
from mlir_core.dashboard.pages import outputs
from mlir_core.results import Results
from mlir_core.views import captions
from mlir_core.views.curves import Curves


def _differences(differences: pd.DataFrame) -> None:
    numbers = captions.differences(differences)
    is_accuracy = differences["metric"].str.contains("accuracy")

    def as_text(column: str) -> pd.Series:
        text = numbers[column].map("{:+.1f}".format).where(is_accuracy, numbers[column].map("{:+.3f}".format))
        return text.where(numbers[column].notna(), "–")

    table = numbers.drop(columns=["95% low", "95% high"]).assign(Difference=as_text("Difference"))
    table.insert(3, "95% interval", as_text("95% low") + " to " + as_text("95% high"))
    caption = (
        "Differences at the last step, paired by seed. An interval that includes 0 is a tie. They are not "
        "corrected for making several comparisons, and leave out fine-tuned runs."
    )
    show.table("differences", table, caption, numbers=numbers.copy)


def page() -> None:
    chosen = choices.sidebar()
    c = choices.measurable(chosen)
    fine_tuned = choices.fine_tuned(c)
    with st.sidebar:
        weighted = url.toggle(
            "Weigh classes equally",
            "weighted",
            True,
            help="Turn off to count rows equally, as Definition 1 does. Label shift then shows as discrepancy.",
        )
    curves = Curves(c, fine_tuned, weighted)
    choices.record(c, curves.parts[0].specs, weighted=weighted)
    show.heading("Compare", f"{c.subtitle} · {c.factors}", runs=curves.runs)
    with st.container():
        choices.caveats(curves.parts[0].specs)
        finished = work.complete(curves, order=work.soonest_first)
        show.failures(curves.drawn)
        for line in show.remembered(curves.conclusions, "conclusions", curves.key) if finished else []:
            st.markdown(line)
    if not curves.drawn:
        return
    show.view(curves)
    if finished and len(c.methods) > 1:
        _differences(show.remembered(lambda: curves.differences, "differences", curves.key))
    results = Results(curves.runs)
    with show.row():
        show.download("runs.csv", show.without_target(results.table, c.hide), label="Every run")
        checkpoints = show.remembered(lambda: show.without_target(results.curves, c.hide), "checkpoints", curves.key)
        show.download("curves.csv", checkpoints, label="Every checkpoint")
        if finished:
            outputs.model(c)
            outputs.predictions(chosen)
