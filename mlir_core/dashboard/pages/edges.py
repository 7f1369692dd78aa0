"""On the Brain page: the connections that each method's explanation points to."""

from __future__ import annotations

import numpy as np
import streamlit as st

from mlir_core.brain import abide, simulated, study
from mlir_core.dashboard import show, url
from mlir_core.data.domains import Card
from mlir_core.experiments import lookup, planning
from mlir_core.plots import brain as pictures
from mlir_core.readers import paths
from mlir_core.readers.loading import Origin
from mlir_core.store import Entry
from mlir_core.teaching.glossary import GLOSSARY


def _entries(origin: Origin, plan: planning.Plan, target: int) -> dict[str, Entry]:
    """Each network's explanations, and ridge's beside them."""
    by_title = {
        study.title(spec.method): lookup.find(spec, study.EXPLANATIONS) for held, spec in plan if held == target
    }
    entries = {title: entry for title, entry in by_title.items() if entry}
    first = next(iter(entries.values()))
    entries[study.title(study.RIDGE)] = study.of_ridge(first)
    folder = None if origin.name == "brains" else paths.folder_of(origin.path)
    if folder and (supplied := abide.coordinates(folder, first.meta["regions"])) is not None:
        for entry in entries.values():  # the table may have been added after training
            entry.arrays["coordinates"] = np.asarray(supplied)
    return entries


def section(origin: Origin, card: Card, plan: planning.Plan, hide: bool) -> None:
    """`plan` holds the finished runs of seed 0."""
    if not plan:
        return
    st.markdown("##### What the network's explanation says", help=GLOSSARY["explanation"], anchors=False)
    names = card.domain_names
    targets = list(dict.fromkeys(names[target] for target, _ in plan))
    with st.container(horizontal=True):
        target = card.domain(url.choice(st.selectbox, "Model: seed 0, holding out", "model_site", targets, targets[0]))
        sites = {k: site for k, site in enumerate(names) if not (hide and k == target)}
        usual = sites.get(target, sites[min(sites)])
        site = card.domain(url.choice(st.selectbox, "Strongest edges at", "site", list(sites.values()), usual))
        method = url.choice(
            st.selectbox, "Matrices of", "explainer", study.METHODS, study.METHODS[-1], format_func=study.title
        )
    entries = _entries(origin, plan, target)
    chosen = entries[study.title(method)]
    placed = "coordinates" in chosen.arrays
    key = [[(spec.key, lookup.has_weights(spec)) for held, spec in plan if held == target], hide, placed]
    planted = simulated.PLANTED.tolist() if origin.name == "brains" else []
    count = len(planted) or 20
    where = "at their coordinates, seen from above" if placed else "on a ring, as no table gives their x, y and z"
    caption = (
        f"The {count} connections that differ most between this site's patients and controls, with regions {where}. "
        "Ridge's are the plain differences in correlation."
    )
    show.figure("edges", lambda: pictures.strongest(entries, site, count, planted), [key, site], caption)
    listed = show.remembered(lambda: study.edges(entries, sites), "edge list", key)
    show.download("edges.csv", listed, label="Every site's strongest edges")

    marked = {k: f"{name} (unseen)" if k == target else name for k, name in sites.items()}
    caption = (
        "A row and a column for each region, or each few; a dark cell is a connection that differs between that site's "
        "patients and controls."
    )
    show.figure("explanations", lambda: pictures.explanations(chosen, marked), [key, method], caption)
    caption = (
        "The Dice overlap of each pair of sites' explanations: 1 is identical, and unrelated noise already "
        "scores about 0.6."
    )
    show.figure("agreement", lambda: pictures.agreement(entries, marked), key, caption)
