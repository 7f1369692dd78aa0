"""t-SNE or PCA of held-out rows, before and after each method."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import streamlit as st

from mlir_core import methods, plots
from mlir_core.analysis.projection import neighbour_agreement
from mlir_core.dashboard import choices, show, url, work
from mlir_core.dashboard.pages import point
from mlir_core.experiments import analyses, lookup
from mlir_core.experiments.analyses import Analysis
from mlir_core.experiments.exports import markdown_text
from mlir_core.plots import style
from mlir_core.plots.features import COLOURINGS, Look
from mlir_core.results import Measure, Spec
from mlir_core.store import Entry
from mlir_core.teaching import readings
from mlir_core.teaching.glossary import GLOSSARY

KINDS = {"tsne": "t-SNE", "pca": "PCA"}
PERPLEXITIES = [2, 5, 10, 30, 50, 100]


@dataclass(frozen=True)
class Panel:
    name: str
    spec: Spec
    inputs: bool = False  # whether it shows what the run is given, and not what it makes of that

    @property
    def probe(self) -> Analysis:
        return analyses.INPUT_PROBE if self.inputs else analyses.PROBE

    def projection(self, kind: str, perplexity: int = 0) -> Analysis:
        return analyses.projection(kind, perplexity, self.inputs)

    def view(self, kind: str, perplexity: int, target: int, c: choices.Choices) -> tuple[str, Entry | None]:
        """Its title and picture, as far as they are finished."""
        record = lookup.find(self.spec)
        measured = lookup.find(self.spec, self.probe)
        plain = lookup.find(self.spec, self.projection("pca"))
        if not (record and measured and plain):
            return f"<b>{self.name}</b><br>to come", None
        asked = lookup.find(self.spec, self.projection(kind, perplexity))
        title = f"<b>{self.name}</b>" + ("" if asked else " (PCA for now)")
        if record.meta["status"] != "ok" and not self.inputs:
            return f"{title}<br>{record.meta['status']}", asked or plain
        if methods.is_reference(self.spec.method):
            return f"{title}<br>its class probabilities, as it has no embedding", asked or plain
        scored = not c.hide and (plain["labels"][plain["domains"] == target] >= 0).all()
        if scored:  # always the PCA entry's, so that no control changes it
            title += f" · nearest source has the same class: <b>{neighbour_agreement(plain, target):.0%}</b>"
        measure = Measure.of(c.bounded)
        if (matrix := measured.arrays.get(measure.quantity)) is None:
            return f"{title}<br>only an embedding has a bounded discrepancy", asked or plain
        means = measure.means(matrix.reshape(-1, *matrix.shape[-2:]), self.spec.sources, target)
        to_target = f"target to sources <b>{means[measure.target][-1]:.2f}</b>, " if scored else ""
        return (
            f"{title}<br>discrepancy: {to_target}among sources <b>{means[measure.source][-1]:.2f}</b>",
            asked or plain,
        )


def _projection() -> tuple[str, int]:
    left, right = st.sidebar.columns(2, gap="xsmall")
    kind = url.choice(left.selectbox, "Projection", "projection", KINDS, "tsne")
    options: dict[str, Any] = {"disabled": kind != "tsne", "help": GLOSSARY["perplexity"]}
    return kind, url.choice(right.selectbox, "Perplexity", "perplexity", PERPLEXITIES, 30, **options)


def _look(names: list[str], hide: bool) -> Look:
    sizes = {"all": "All panels"} | {name.lower(): f"Enlarge: {name}" for name in names}
    with show.row():
        st.markdown("Colour by", width="content")
        colour = url.segments("Colour by", "colour", COLOURINGS, "domain" if hide else "target")
        panel = url.choice(st.selectbox, "Panels", "panel", sizes, "all", width=240, label_visibility="collapsed")
        rings = url.toggle("Ring the misclassified", "rings", True)
    enlarged = None if panel == "all" else list(sizes).index(panel) - 1
    return Look(colour, rings, enlarged, ink="#FFFFFF" if st.context.theme.type == "dark" else style.INK)


def _request(c: choices.Choices, panels: list[Panel], kind: str, perplexity: int, label: str) -> None:
    """PCA is quick, so it comes first, and stands in for t-SNE meanwhile."""
    wanted = [(panel.spec, one) for panel in panels for one in (panel.probe, panel.projection("pca"))]
    wanted += [(panel.spec, panel.projection(kind, perplexity)) for panel in panels if kind != "pca"]
    work.need(work.plan_tasks(c.origin, c.card, wanted), label)


def _picked(views: list[Entry | None], hidden: int | None) -> tuple[int, int] | None:
    """The panel and the place in it of the point that the URL names."""
    panel, _, row = url.get("point").partition(",")
    if not (panel.isdecimal() and row.isdecimal() and int(panel) < len(views) and (view := views[int(panel)])):
        return None
    places = np.flatnonzero((view["rows"] == int(row)) & (view["domains"] != hidden))
    return (int(panel), int(places[0])) if len(places) else None


def page() -> None:
    (c, plan), (tuned, tuned_plan) = choices.first_seed(choices.sidebar())
    target, plain_run = replace(c, methods=["erm"]).plan(seeds=1)[0]
    frozen = [Panel(readings.INPUTS, plain_run, inputs=True), *(Panel(style.name(spec), spec) for _, spec in plan)]
    fine_tuned = [Panel(style.name(spec, "fine-tuned"), spec) for _, spec in tuned_plan]
    panels = frozen + fine_tuned
    show.heading(
        "Features", f"{c.subtitle} · α = {c.alpha:g}, γ = {c.gamma:g} · seed 0", runs=choices.finished(c, plan)
    )
    kind, perplexity = _projection()
    look = _look([panel.name for panel in panels], c.hide)
    with st.container():
        _request(c, frozen, kind, perplexity, "Training and projecting")
        _request(tuned, fine_tuned, kind, perplexity, "Fine-tuning again and projecting")

    views = dict(panel.view(kind, perplexity, target, c) for panel in panels)
    if not any(views.values()):
        return
    shown = list(views.values())
    picked = _picked(shown, target if c.hide else None)
    view = shown[picked[0]] if picked else None
    row = int(view["rows"][picked[1]]) if view and picked else None
    key = [[panel.spec.key for panel in panels], list(views), c.card.name, c.card.domain_names, c.card.class_names]
    show.figure(
        "features",
        lambda: plots.pictures(c.card, views, target, c.hide, row, columns=2, look=look),
        [key, kind, perplexity, c.hide, row, asdict(look)],
        _reading(c, kind, colour=look.colour),
        lambda clicked: url.put(point=list(map(int, clicked))),
    )
    if view and picked:
        with st.bottom:  # in view, wherever the point was
            point.neighbours(c, view, panels[picked[0]].name, picked[1])
    if look.rings and any(view and "guesses" not in view.arrays for view in shown[1:]):
        st.caption("A picture that was stored without its run's answers has no rings.")
    show.repeats([panel.spec for panel in panels[1:]], analyses.PROBE, analyses.projection(kind, perplexity))


def _reading(c: choices.Choices, kind: str, colour: str) -> str:
    given = f"{c.card.backbone}'s own features" if c.card.backbone else "the scaled inputs"
    share = (
        ""
        if c.hide or c.unlabelled
        else " The percentage is of target points whose nearest source point has their class."
    )
    return (
        f"{KINDS[kind]} of held-out rows, from one seed. The first panel is {markdown_text(given)}, whereas step 0 "
        f"on Compare is the output of a network with random weights.{share} "
        f"{readings.pictures(colour)} {readings.measure(c.bounded)} Click a point to see its neighbours."
    )
