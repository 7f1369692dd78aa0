"""On the Data page: the choices of how to read a file, and the role that each column then has."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from mlir_core.dashboard import datasets, show
from mlir_core.data.domains import Domains
from mlir_core.data.names import fold
from mlir_core.data.options import LIST_OPTIONS, OPTIONS
from mlir_core.readers import arrays, encoding, paths, table_sets, tables
from mlir_core.readers.loading import Origin

MAIN = ["domain_column", "label_column", "group_column", "ignore"]  # the other options are in an expander
ENCODINGS = ["cp1250", "cp1251", "cp1252", "mac_roman", "cp932", "gbk"]  # others can be typed


def _control(place: Any, name: str, offered: list[str], usual: str | None = None) -> Any:
    """The box for one reading option. Where there is nothing to choose from, values are typed."""
    about = OPTIONS[name]
    key = f"widget {name}"
    several = name in LIST_OPTIONS
    chosen = [next((option for option in offered if fold(option) == fold(text)), text) for text in datasets.lines(name)]
    st.session_state[key] = chosen if several else next(iter(chosen), usual)

    def changed() -> None:
        value = st.session_state[key]
        datasets.choose(**{name: ("\n".join(value) if several else value) or None})

    values = list(dict.fromkeys([*about["choices"], *offered, *chosen]))
    typed = name == "encoding" or not (offered or about["choices"])
    look = {"key": key, "on_change": changed, "help": about["help"], "accept_new_options": typed}
    if several:
        return place.multiselect(about["label"], values, placeholder="Type a value" if typed else "None", **look)
    return place.selectbox(about["label"], values, None, placeholder="Automatic", **look)


def _controls(place: Any, offered: dict[str, list[str]]) -> None:
    boxes = place.columns(4)
    for number, (name, values) in enumerate(offered.items()):
        _control(boxes[number % 4], name, values)


def controls(origin: Origin) -> bool:
    """Show the choices that suit these data, and return whether enough are made to read them."""
    files = paths.table_files(origin.path)
    pickers = st.container()
    more = st.expander("More ways to read the data")
    if not files:
        suited = arrays.OPTIONS if origin.path.suffix.lower() == ".npz" else paths.FOLDER_OPTIONS
        _controls(more, {name: [] for name in OPTIONS if name in suited})
        return True
    stamp = [(str(file), file.stat().st_mtime_ns) for file in files]
    sheets = show.shared.get(["sheets", stamp], lambda: tables.sheets(files[0]))
    of_the_file = {"sheet": sheets} if sheets else {"encoding": ENCODINGS}
    _controls(more, of_the_file if tables.suffix(files[0]) != ".parquet" else {})  # drawn first, as reading may fail
    options = replace(origin.options, domain_column=None)
    head = show.shared.get(
        ["head", stamp, options.sheet, options.encoding], lambda: table_sets.joined(files, options, tables.HEAD)[0]
    )
    names = list(head.columns)
    others = [name for name in OPTIONS if name not in [*MAIN, "sheet", "encoding"]]
    _controls(more, {name: names if OPTIONS[name]["columns"] else [] for name in others})
    usual = [tables.guess_column(head, "domain"), tables.guess_column(head, "label"), None, None]
    chosen = [_control(box, name, names, guess) for box, name, guess in zip(pickers.columns(4), MAIN, usual)]
    domain, label = chosen[:2]
    if not (domain and label):
        st.info("Pick the column that says where each row comes from, and the one to predict.")
        st.dataframe(head.head(5).astype(str), hide_index=True)
    return bool(domain and label)


def roles(data: Domains) -> None:
    """A line for each column of a table."""
    if not data.card.roles:
        return
    categories = encoding.categories_by_column(data.schema or [])
    read_as = {key: f"{max(2, len(names))} categories" if names else "a number" for key, names in categories.items()}
    by_role = {"domain": f"{len(data.card.domain_names)} domains", "label": f"{len(data.card.class_names)} classes"}
    by_role |= {} if data.groups is None else {"group": f"{len(np.unique(data.groups)):,} subjects"}
    read_as |= {key: by_role[role] for key, role in data.card.roles.items() if role in by_role}
    table = pd.DataFrame({"Column": list(data.card.roles), "Role": list(data.card.roles.values())})
    table["Read as"] = table["Column"].map(read_as).fillna("")
    show.table("columns", table, "Each column's role. The boxes above change them.")
