"""The case study: does a graph network's diagnosis, and its explanation, hold at an unseen site?"""

from __future__ import annotations

import pandas as pd
import streamlit as st

from mlir_core import brain, plots
from mlir_core.analysis import statistics
from mlir_core.brain import abide, study
from mlir_core.dashboard import choices, datasets, findings, show, url, work
from mlir_core.dashboard.pages import edges
from mlir_core.data.domains import Card
from mlir_core.errors import InputError
from mlir_core.experiments import lookup, planning
from mlir_core.experiments.exports import markdown_text
from mlir_core.experiments.summary import plus_minus
from mlir_core.readers import loading, paths
from mlir_core.readers.loading import Origin
from mlir_core.teaching.glossary import GLOSSARY
from mlir_core.views import captions

STUDIES = {"brains": "Simulated study", "abide": "ABIDE"}
MEASURES = {
    "accuracy": "Accuracy",
    "auc": "AUC",
    "agreement": "Agreement of sites",
    "precision": "Precision on planted edges",
}


def _by_site(table: pd.DataFrame, measures: list[str]) -> None:
    named = table.rename(columns=MEASURES | {"target": "Unseen site", "name": "Method"})
    named = named.sort_values("Unseen site", kind="stable")
    grouped = named.groupby(["Unseen site", "Method"], sort=False)[list(map(MEASURES.get, measures))]
    show.table(
        "by-site",
        grouped.agg(lambda values: plus_minus(values.mean(), values.sem(), 3)).reset_index(),
        f"Mean ± standard error over {captions.counted(table, 'name', 'seed')}.",
        numbers=lambda: grouped.mean().join(grouped.sem(), rsuffix=": standard error").reset_index(),
    )


def _results(card: Card, plan: planning.Plan) -> None:
    table = study.table(card, plan)
    if table.empty:
        return
    table = table.assign(name=table["method"].map(study.title))
    measures = [name for name in MEASURES if name in table]
    versus = statistics.paired(table, ["auc"], study.RIDGE)
    words = {
        "higher": "beats ridge",
        "lower": "**loses to ridge**",
        statistics.TIE: "is within seed noise of ridge",
    }
    st.markdown(
        "**AUC at the unseen site:** "
        + "; ".join(
            f"{study.title(r.method)} {words.get(r.finding, r.finding)} ({r.difference:+.3f})"
            for r in versus.itertuples()
        )
        + "."
    )
    if (versus["difference"] < 0).all():
        st.markdown("On average, **ridge regression is ahead of every graph network** here.")
    caption = (
        "A small dot is one seed, averaged over the held-out sites; ridge is trained on the same rows, and its "
        "explanation is the plain difference in correlation."
    )
    show.figure("study", lambda: plots.dots(table, measures, by="name", titles=MEASURES), table.to_json(), caption)
    _by_site(table, measures)


def _own_study() -> tuple[Origin, Card] | None:
    """The user's scans, if those are the data that the other pages show."""
    if url.get("data") in ("", *STUDIES):
        return None
    try:
        origin = datasets.origin_in_url()
    except InputError as error:  # such as an upload after a reload
        st.info(markdown_text(error))
        return None
    card = loading.describe(origin)
    if card is None and (folder := paths.folder_of(origin.path)) and abide.recognises(folder):
        card = work.card(origin)
    return (origin, card) if card and card.kind == brain.KIND else None


def _study() -> tuple[Origin, str]:
    user_study = _own_study()
    titles = ({"own": user_study[1].name} if user_study else {}) | STUDIES
    usual = url.get("data") if url.get("data") in titles else next(iter(titles))
    name = url.choice(st.sidebar.selectbox, "Study", "study", titles, usual, resets=["sites", "site", "model_site"])
    return user_study[0] if user_study and name == "own" else Origin(name), titles[name]


def _finished(plan: planning.Plan) -> planning.Plan:
    """The sites and seeds for which every method is finished, so that the comparison is paired."""
    unfinished = {(target, spec.seed) for target, spec in plan if lookup.missing([spec], study.EXPLANATIONS)}
    return [(target, spec) for target, spec in plan if (target, spec.seed) not in unfinished]


def page() -> None:
    origin, title = _study()
    card = work.card(origin)
    findings.require_answers(card)
    usual, count = study.usual(card)
    with st.sidebar:
        lowered = {site.lower(): site for site in card.domain_names}
        defaults = [site.lower() for site in usual]
        chosen = url.several("Sites to hold out in turn", "sites", list(lowered), defaults, format_func=lowered.get)
        seeds = url.choice(st.selectbox, "Seeds", "seeds", range(1, 21), count, help=GLOSSARY["seed"])
        hide = choices.hide_switch()
    choices.require(chosen, "sites")
    plan = planning.sweep(card, target=[lowered[site] for site in chosen], method=study.METHODS, seeds=seeds)
    precomputed = any(lookup.find(spec) and not lookup.has_weights(spec) for _, spec in plan)
    show.heading("Brain scans", markdown_text(f"{title} · {len(card.domain_names)} sites"), precomputed)
    st.warning(
        "This is for teaching, not for diagnosis. An edge shown here is not evidence about any person or condition."
    )
    choices.data_remarks(origin, card, hide)
    choices.caveats(spec for _, spec in plan)
    with st.container():
        work.need(work.tasks(origin, card, [spec for _, spec in plan], study.EXPLANATIONS))
    finished = _finished(plan)
    if finished and len(finished) < len(plan):
        st.caption(f"Below are the {len(finished):,} finished runs of the {len(plan):,} asked for.")
    if not hide:
        _results(card, finished)
    show.repeats(lookup.repeat_note([spec for _, spec in finished], study.EXPLANATIONS))
    edges.section(origin, card, [(target, spec) for target, spec in finished if spec.seed == 0], hide)
