"""Bring your own data, see what was read, and go on to Compare."""

from __future__ import annotations

import re
import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import streamlit as st

from mlir_core import store
from mlir_core.dashboard import choices, main, show, url, work
from mlir_core.data import archives, catalog, images, loading, readers, tables
from mlir_core.data.domains import Domains
from mlir_core.errors import InputError
from mlir_core.experiments.exports import markdown_text

CLASS_UNPACKED = 2**29  # bytes


def _use(data: str | None) -> None:
    url.put(**dict.fromkeys(choices.TIED_TO_DATA), data=data or None)


def _upload() -> None:
    file = st.file_uploader(
        "A zip of images laid out as domain/class/image, a table, or an .npz", ["zip", "npz", *sorted(tables.SUFFIXES)]
    )
    uploads = st.session_state.setdefault("uploads", {})
    if work.classroom():
        st.caption("Only you can see your upload, and only until you reload or close this tab.")
    if file and file.file_id not in uploads:
        name = f"{uuid.uuid4().hex}/" + re.sub(r"[^\w .-]", "_", file.name)[-100:].lstrip(".")
        try:
            with store.atomically(store.folder() / "uploads" / name) as scratch:
                scratch.write_bytes(file.getbuffer())
        except OSError as error:
            raise InputError(f"The upload cannot be saved: {error.strerror}.") from error
        if work.classroom() and name.lower().endswith((".zip", ".npz", ".xlsx")):
            archives.check_zip(store.folder() / "uploads" / name, CLASS_UNPACKED)
        uploads[file.file_id] = choices.UPLOAD + name
        _use(uploads[file.file_id])
        st.rerun()


def _public() -> None:
    public = catalog.PUBLIC[
        url.choice(
            st.selectbox, "Public data set", "public", list(catalog.PUBLIC), "pacs", format_func=choices.data_title
        )
    ]
    st.write(
        f"{public.rows:,} rows, {public.classes} classes. {', '.join(public.domains)}  \n"
        f"{public.credit}. {public.terms}"
    )
    if not loading.Origin(public.name).needs_download:
        st.button(f"Open {public.title}", on_click=_use, args=(public.name,))
    if public.folder.is_dir():
        return
    if public.name == "pacs":
        st.caption("Its features are built in. The images are for seeing a point, other backbones and fine-tuning.")
    if work.classroom() or not public.host:
        st.info("Its files are not on this server." if work.classroom() else public.how_to_get)
    work.offer_download(public)


def _columns(table: Path) -> bool:
    """Let the user pick a table's columns, and return whether both are picked."""
    frame = show.shared.get(["head", str(table), table.stat().st_mtime_ns], lambda: tables.read(table).head(200))
    names = list(frame.columns)
    picked = {}
    *boxes, last = st.columns(3)
    for box, role in zip(boxes, readers.USUAL_NAMES):
        picked[role] = url.choice(
            box.selectbox,
            f"The {role} column",
            f"{role}_column",
            names,
            readers.guess_column(frame, role),
            resets=["target"],
        )
    st.session_state["ignore"] = [name for name in url.get("ignore").split("\n") if name in names]
    last.multiselect(
        "Columns to leave out",
        names,
        key="ignore",
        on_change=lambda: url.put(ignore="\n".join(st.session_state["ignore"]) or None),
    )
    if not all(picked.values()):
        st.info("Pick the column that says where each row comes from, and the one to predict.")
        st.dataframe(frame.head(5), hide_index=True)
    return all(picked.values())


def _report(data: Domains) -> None:
    card = data.card
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(
            f"**{markdown_text(card.name)}**: {len(data.labels):,} rows, {len(card.domain_names)} domains, "
            f"{len(card.class_names)} classes.",
            width="stretch",
        )
        if st.button("Compare the methods on it", type="primary"):
            st.switch_page(main.page("compare"))
    for note in card.notes[:12]:
        st.warning(markdown_text(note))
    if card.notes[12:]:
        st.expander(f"{len(card.notes) - 12} more warnings").text("\n".join(card.notes[12:]))
    counts = pd.DataFrame(card.counts, columns=card.class_names)
    counts.insert(0, "Domain ", card.domain_names)
    show.table("counts", counts, "Rows, by domain and class.")
    for domain, name in enumerate(card.domain_names[:8]):
        rows = np.flatnonzero(data.domains == domain)
        rows = rows[np.argsort(data.labels[rows], kind="stable")][
            np.unique(np.linspace(0, len(rows) - 1, 9).astype(int))
        ]
        if found := [(picture, row) for row in rows if (picture := images.thumbnail(data, row, 96))]:
            st.text(name)
            st.image(
                [picture for picture, _ in found],
                [markdown_text(card.class_names[data.labels[row]]) for _, row in found],
                width=96,
            )


def page() -> None:
    with st.sidebar:
        choices.data_selector()
    show.heading("Data", "three or more domains that share their classes")
    ways = {"upload": "Upload", "path": "A path on this computer", "public": "Public data sets"}
    offered = [way for way in ways if way != "path" or not work.classroom()]
    way = url.choice(
        st.segmented_control,
        "Source",
        "from",
        offered,
        "upload",
        format_func=ways.get,
        required=True,
        label_visibility="collapsed",
    )
    if way == "path":
        st.text_input(
            "An image folder, a zip, a table, an .npz or an ABIDE folder",
            key="path",
            on_change=lambda: _use(st.session_state["path"].strip().strip("\"'")),
        )
    else:
        _upload() if way == "upload" else _public()
    origin = choices.origin_in_url()
    if origin.needs_download:
        st.info(origin.why_download)
        return
    with st.spinner("Reading and checking the data…", show_time=True):
        if (table := origin.name is None and loading.table_file(origin.path)) and not _columns(table):
            return
        data = loading.preview(origin)
    _report(data)
