"""A point that was clicked on the Features page, beside the source rows nearest to it."""

from __future__ import annotations

import streamlit as st

from mlir_core.dashboard import show, url, work
from mlir_core.data.domains import Domains
from mlir_core.errors import InputError
from mlir_core.experiments.exports import markdown_text
from mlir_core.readers import backbones, images, loading
from mlir_core.store import Entry
from mlir_core.views.choices import Choices


def _rows(c: Choices) -> Domains | None:
    """The rows behind the pictures, if they are on this computer."""
    if c.origin.needs_download:
        return None
    depends_on = c.origin.key, c.card.fingerprint, bool(c.origin.absent)
    try:
        data = show.shared.get(["rows", *depends_on], lambda: loading.preview(c.origin))
    except InputError as error:  # such as a download with no connection
        st.info(markdown_text(error))
        return None
    as_features = c.card.backbone and backbones.fingerprint(data.card, c.card.backbone)
    if c.card.fingerprint in (data.card.fingerprint, as_features):
        return data
    st.info("These precomputed results are of another copy of the data, so your files cannot be shown beside them.")
    return None


def _details(data: Domains, row: int) -> str:
    """A row's file name, or else its first few values."""
    if data.paths:
        return data.paths[row].rpartition("/")[2]
    if data.image_shape or data.features.ndim != 2:
        return ""
    return ", ".join(f"{value:.3g}" for value in data.features[row, :6])


def neighbours(c: Choices, view: Entry, panel: str, place: int) -> None:
    with show.row():
        title = f"**The picked row, and the source rows nearest to it** :gray[({panel}, before projecting)]"
        st.markdown(title, width="stretch")
        st.button("Close", type="tertiary", icon=":material/close:", on_click=url.put, kwargs={"point": None})
    data = _rows(c)
    classes = c.card.class_names
    for column, k in zip(st.columns(5), [place, *view["neighbours"][place].tolist()]):
        row = int(view["rows"][k])
        label = view["labels"][k]
        if picture := data and images.thumbnail(data, row):
            column.image(picture, width=90)
        lines = [
            f"{'Picked: ' if k == place else ''}{c.card.class_name(label)} · {c.card.domain_names[view['domains'][k]]}"
        ]
        lines += [_details(data, row)] if data else []
        if (guess := view.arrays.get("guesses", view["labels"])[k]) != label:
            lines += [f"predicted: {classes[guess]}"]
        column.text("\n".join(filter(None, lines)))
    if public := c.origin.absent:
        command = "" if work.classroom() else f" Download them here, or with `mlir-dg download {public.name}`."
        st.caption(f"The pictures themselves are not part of this package.{command}")
        work.offer_download(public)
