"""The case study: does a graph network's diagnosis, and its explanation, hold at an unseen site?"""

from __future__ import annotations

import numpy as np
import pandas as pd
import streamlit as st

from mlir_core import extensions, methods, plots
from mlir_core.analysis import statistics
from mlir_core.brain import abide, simulated, study
from mlir_core.dashboard import captions, choices, show, url, work
from mlir_core.data import loading
from mlir_core.data.domains import Card
from mlir_core.data.loading import Origin
from mlir_core.experiments import lookup, planning
from mlir_core.experiments.exports import markdown_text
from mlir_core.experiments.summary import plus_minus
from mlir_core.plots import brain as pictures
from mlir_core.teaching.glossary import GLOSSARY

MEASURES = {
    "accuracy": "Accuracy",
    "auc": "AUC",
    "agreement": "Agreement of sites",
    "precision": "Precision on planted edges",
}


def _title(method: str) -> str:
    return "Ridge on correlations" if method == study.RIDGE else methods.get(method).title


def _numbers(table: pd.DataFrame, measures: list[str]) -> pd.DataFrame:
    grouped = table.groupby(["target", "name"], sort=False)[measures]
    means, errors = (part.rename(columns=MEASURES) for part in (grouped.mean(), grouped.sem()))
    return means.join(errors, rsuffix=": standard error").rename_axis(["Unseen site", "Method"]).reset_index()


def _results(card: Card, plan: planning.Plan) -> None:
    table = study.table(card, plan)
    if table.empty:
        return
    table = table.assign(name=table["method"].map(_title))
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
            f"{_title(r.method)} {words.get(r.finding, r.finding)} ({r.difference:+.3f})" for r in versus.itertuples()
        )
        + "."
    )
    if (versus["difference"] < 0).all():
        st.markdown("On average, **ridge regression is ahead of every graph network** here.")
    reading = (
        "A small dot is one seed, averaged over the held-out sites; ridge is trained on the same rows, and its "
        "explanation is the plain difference in correlation."
    )
    show.figure("study", lambda: plots.dots(table, measures, by="name", titles=MEASURES), table.to_json(), reading)
    by_site = table.groupby(["target", "name"], sort=False)[measures].agg(
        lambda values: plus_minus(values.mean(), values.sem(), 3)
    )
    by_site = (
        by_site.rename(columns=MEASURES)
        .rename_axis(["Unseen site", "Method"])
        .reset_index()
        .sort_values("Unseen site", kind="stable")
    )
    reading = f"Mean ± standard error over {captions.counted(table, 'name', 'seed')}."
    show.table("by-site", by_site, reading, numbers=lambda: _numbers(table, measures))


def page() -> None:
    own = choices.origin_in_url() if url.get("data") not in ("", "brains", "abide") else None
    studies = {"brains": "Simulated study", "abide": "ABIDE"}
    if own and (known := loading.describe(own)) and known.kind == extensions.BRAIN.kind:
        studies = {"own": known.name} | studies
    with st.sidebar:
        name = url.choice(
            st.selectbox,
            "Study",
            "study",
            list(studies),
            url.get("data") if url.get("data") in studies else next(iter(studies)),
            resets=["sites", "site"],
            format_func=studies.get,
        )
    origin = own if own and name == "own" else Origin(name)
    card = work.card(origin)
    usual, count = study.usual(card)
    with st.sidebar:
        lowered = {site.lower(): site for site in card.domain_names}
        targets = [
            lowered[site]
            for site in url.several(
                "Sites to hold out in turn",
                "sites",
                list(lowered),
                [site.lower() for site in usual],
                format_func=lowered.get,
            )
        ]
        seeds = url.choice(st.selectbox, "Seeds", "seeds", range(1, 21), count, help=GLOSSARY["seed"])
        hide = choices.hide_switch()
    plan = planning.sweep(card, target=targets, method=study.METHODS, seeds=seeds)
    precomputed = any(lookup.find(spec) and not lookup.has_weights(spec) for _, spec in plan)
    show.heading("Brain scans", markdown_text(f"{studies[name]} · {len(card.domain_names)} sites"), precomputed)
    st.warning(
        "This is for teaching, not for diagnosis. An edge shown here is not evidence about any person or condition."
    )
    choices.caveats(plan)
    if not work.need(work.tasks(origin, card, [spec for _, spec in plan], study.EXPLANATIONS)):
        return
    if not hide:
        _results(card, plan)
    show.repeats([spec for _, spec in plan], study.EXPLANATIONS)

    st.markdown("##### What the network's explanation says", help=GLOSSARY["explanation"], anchors=False)
    with st.container(horizontal=True):
        target = card.domain(url.choice(st.selectbox, "Model: seed 0, holding out", "model_site", targets, targets[0]))
        sites = {
            k: site + " (unseen)" * (k == target)
            for k, site in enumerate(card.domain_names)
            if not (hide and k == target)
        }
        site = card.domain(
            url.choice(
                st.selectbox,
                "Strongest edges at",
                "site",
                [card.domain_names[k] for k in sites],
                card.domain_names[target if target in sites else min(sites)],
            )
        )
        method = url.choice(
            st.selectbox, "Matrices of", "explainer", study.METHODS, study.METHODS[-1], format_func=_title
        )
    specs = {_title(spec.method): spec for held_out, spec in plan if held_out == target and spec.seed == 0}
    entries = {title: entry for title, spec in specs.items() if (entry := lookup.find(spec, study.EXPLANATIONS))}
    regions = entries[_title(method)].meta["regions"]
    supplied = abide.coordinates(origin.path, regions) if name != "brains" and origin.path.is_dir() else None
    for entry in entries.values() if supplied is not None else []:  # the table may have been added after training
        entry.arrays["coordinates"] = np.asarray(supplied)
    key = [[spec.key for spec in specs.values()], precomputed, hide, supplied is None]
    planted = simulated.PLANTED.tolist() if name == "brains" else []
    where = (
        "at their coordinates, seen from above"
        if "coordinates" in entries[_title(method)].arrays
        else "on a ring, as the folder has no table with columns x, y and z"
    )
    count = len(planted) or 20
    show.figure(
        "edges",
        lambda: pictures.strongest(entries, site, count, planted),
        [key, site],
        f"The {count} connections that differ most between this site's patients and controls, with regions {where}.",
    )
    show.figure(
        "explanations",
        lambda: pictures.explanations(entries[_title(method)], sites),
        [key, method],
        "A row and a column for each region, or each few; a dark cell is a connection that differs between that site's "
        "patients and controls.",
    )
    show.figure(
        "agreement",
        lambda: pictures.agreement(entries, sites),
        key,
        "The Dice overlap of each pair of sites' explanations: 1 is identical, and unrelated noise already "
        "scores about 0.6.",
    )
