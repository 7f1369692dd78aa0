"""t-SNE or PCA of held-out rows, before and after each method."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import streamlit as st

from mlir_core import loading, plots, runcache
from mlir_core.dashboard import choices, show, url, work
from mlir_core.data import backbones, images
from mlir_core.plots import style
from mlir_core.store import Entry
from mlir_core.teaching.glossary import GLOSSARY

KINDS = {"tsne": "t-SNE", "pca": "PCA"}


def _neighbours(c: choices.Choices, view: Entry, panel: str, place: int) -> None:
    """The picked row, then the source rows nearest to it."""
    data = None
    if c.origin.absent:
        st.info(f"Images are not part of the precomputed results. {c.origin.absent.how_to_get}")
    else:
        data = show.remembered(lambda: loading.preview(c.origin), "rows", c.origin.key, c.card.fingerprint)
        if c.card.backbone and backbones.fingerprint(data.card, c.card.backbone) != c.card.fingerprint:
            st.info(
                "These precomputed results are of another copy of the data. To see your images here, train on your "
                "copy: choose a setting that is not precomputed."
            )
            data = None
    st.markdown(f"**The picked row, and the source rows nearest to it** :gray[({panel}, before projecting)]")
    for column, k in zip(st.columns(5), [place, *view["neighbours"][place].tolist()]):
        row = int(view["rows"][k])
        picture = images.thumbnail(data, row) if data else None
        if picture:
            column.image(picture, width=110)
        values = (
            ""
            if picture or not data or data.features.ndim != 2
            else "\n" + ", ".join(f"{v:.3g}" for v in data.features[row, :6])
        )
        column.text(
            f"{'Picked: ' * (k == place)}{c.card.class_names[view['labels'][k]]} · "
            f"{c.card.domain_names[view['domains'][k]]}{values}"
        )


def page() -> None:
    groups = choices.first_seed(choices.sidebar())
    c, (target, first) = groups[0][0], groups[0][1][0]
    runs = [run for group, plan in groups for run in choices.finished(group, plan)]
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(width="stretch"):
            show.heading("Features", f"{c.subtitle} · seed 0", any(run.precomputed for run in runs))
        kind = url.choice(
            st.segmented_control,
            "Projection",
            "projection",
            list(KINDS),
            "tsne",
            format_func=KINDS.get,
            required=True,
            label_visibility="collapsed",
        )
        perplexity = url.choice(
            st.select_slider,
            "Perplexity",
            "perplexity",
            [2, 5, 10, 30, 50, 100],
            30,
            disabled=kind != "tsne",
            width=200,
            help=GLOSSARY["perplexity"],
        )

    def views(kind: str) -> dict[str, Entry | None]:
        found = {"Input features<br> ": runcache.find(first, runcache.projection(kind, perplexity, inputs=True))}
        for run in runs:
            measured = [
                f"{name} {run.curves[f'{name}_discrepancy'][-1]:.2f}"
                for name in style.visible(["source", "target"], c.hide)
            ]
            figures = f"discrepancy: {', '.join(measured)}" if run.status == "ok" else "diverged"
            found[f"{style.title(run)}<br><span style='font-size:13px'>{figures}</span>"] = runcache.find(
                run.spec, runcache.projection(kind, perplexity)
            )
        return found

    todo = [task for group, plan in groups for task in group.tasks(plan)]
    for step in (
        [kind] if all(views(kind).values()) else dict.fromkeys(["pca", kind])
    ):  # PCA is quick, so it comes first
        todo += work.tasks(c.origin, c.card, [first], runcache.projection(step, perplexity, inputs=True))
        todo += [task for group, plan in groups for task in group.tasks(plan, runcache.projection(step, perplexity))]
    with st.container():
        done = work.need([replace(task, seconds=task.seconds / 2) for task in todo], "Training and projecting")
    kind = kind if done else "pca"
    shown = {title: view for title, view in views(kind).items() if view}
    if not shown:
        return
    panel, _, row = url.get("point").partition(",")
    view = (
        list(shown.values())[int(panel)] if panel.isdecimal() and row.isdecimal() and int(panel) < len(shown) else None
    )
    places: Any = (
        [] if view is None else np.flatnonzero((view["rows"] == int(row)) & ~(c.hide & (view["domains"] == target)))
    )
    picked = int(row) if len(places) else None
    reading = (
        f"{KINDS[kind]} of held-out rows{'' if done else ', shown for now'}: mixed colours within a cluster mean "
        "invariance, but cluster sizes and the gaps between clusters mean little. Click a point to see its "
        "neighbours."
    )
    key = [show.identities(runs), list(shown), kind, perplexity, c.hide, picked]
    show.figure(
        "features",
        lambda: plots.pictures(c.card, shown, target, c.hide, picked),
        key,
        reading,
        lambda point: url.put(point=list(map(int, point))),
    )
    if view is not None and len(places):
        _neighbours(c, view, list(shown)[int(panel)].partition("<br>")[0], int(places[0]))
