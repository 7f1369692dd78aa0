"""A user's `.npz` or table, as a data set."""

from __future__ import annotations

import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mlir_core.data import archives, images, tables
from mlir_core.data.domains import Domains, assemble, fold, listing
from mlir_core.errors import InputError
from mlir_core.lazy import pd

USUAL_NAMES = {
    "domain": ["domain", "domains", "site", "hospital", "centre", "center", "environment"],
    "label": ["label", "labels", "class", "y", "outcome", "diagnosis"],
}


def read_npz(file: Path) -> Domains:
    archives.check_zip(file)
    with np.load(file, allow_pickle=False) as archive:
        stored = {fold(key): key for key in archive.files}
        arrays = {}
        if absent := [key for key in ("features", "labels", "domains") if key not in stored]:
            raise InputError(f"{file.name} has no array named {listing(absent)}. It has: {listing(archive.files)}.")
        for key in stored.keys() & {"features", "labels", "domains", "paths"}:
            try:
                arrays[key] = np.asarray(archive[stored[key]])
            except (ValueError, zipfile.BadZipFile, *archives.DAMAGED) as error:
                pickled = "pickled Python objects, which are never loaded. Save it as numbers or with .astype(str)"
                cause = pickled if "pickle" in str(error) else f"damaged data ({error})"
                raise InputError(f"{file.name}: '{key}' holds {cause}.") from error
    for key in arrays.keys() - {"features"}:
        values = arrays[key] = arrays[key][:, 0] if arrays[key].shape[1:] == (1,) else arrays[key]
        if values.ndim != 1 or (values.dtype.kind == "f" and not np.isfinite(values).all()):
            raise InputError(f"{file.name}: '{key}' must hold one integer or string for each row, and no NaN.")
    features = np.atleast_1d(arrays["features"])
    paths = arrays.get("paths")
    if paths is not None and len(paths) != len(features):
        raise InputError(f"{file.name}: lengths differ: {len(features)} rows of features, {len(paths)} paths.")
    data = assemble(file.name, features, arrays["labels"], arrays["domains"])
    card = replace(data.card, name=file.stem)
    paths = None if paths is None else paths.astype(str).tolist()
    return replace(data, card=card, paths=paths, root=file.parent)


def guess_column(frame: pd.DataFrame, role: str) -> str | None:
    """The domain or label column, if exactly one has a usual name for it."""
    found = [name for name in frame.columns if fold(name) in USUAL_NAMES[role]]
    return found[0] if len(found) == 1 else None


def path_column(frame: pd.DataFrame) -> str | None:
    """The column that lists image files, if there is one."""
    for name, cells in frame.head(200).items():
        if tables.text(cells).str.lower().str.endswith(tuple(images.SUFFIXES)).mean() > 0.5:
            return str(name)
    return None


def listed_paths(cells: pd.Series) -> list[str]:
    return [str(path).strip().replace("\\", "/") for path in cells]


def read_table(
    file: Path, domain_column: str | None, label_column: str | None, ignore: Sequence[str], confined: bool
) -> Domains | images.Album:
    """A table of features, or one that lists images. If `confined`, those must lie in the table's own folder."""
    frame = tables.read(file, [name for name in (domain_column, label_column) if name])
    chosen = []
    for role, name in (("domain", domain_column), ("label", label_column)):
        if not (name := name or guess_column(frame, role)):
            raise InputError(
                f"{file.name}: say which column is the {role} (--{role}-column). "
                f"Its columns are: {listing(list(frame.columns), 30)}."
            )
        chosen.append(tables.column(frame, name, file.name))
    if chosen[0] == chosen[1]:
        raise InputError(f"{file.name}: '{chosen[0]}' cannot be both the domain and the label.")
    domains, labels = (tables.text(frame[name]) for name in chosen)
    signs = {"-", "–"} if (labels == "+").any() else set()
    no_label = labels.str.casefold().isin(set(tables.MISSING) - signs)
    unnamed = no_label | domains.str.casefold().isin(set(tables.MISSING) - {"na"})  # NA is also North America
    if unnamed.all():
        raise InputError(f"{file.name}: no row has a value in both '{chosen[0]}' and '{chosen[1]}'.")
    rows = listing([str(row) for row in frame.index[unnamed]])
    notes = [f"Skipped {unnamed.sum():,} rows with no domain or no label: rows {rows}."] if unnamed.any() else []
    frame = frame[~unnamed].drop(columns=chosen + [tables.column(frame, name, file.name) for name in ignore])
    domains = domains[~unnamed].tolist()
    labels = labels[~unnamed].tolist()

    if listed := path_column(frame):
        paths = listed_paths(frame[listed])
        if confined and (outside := [path for path in paths if not images.lies_in(file.parent, path)]):
            raise InputError(f"{file.name} lists '{outside[0]}', which is outside the upload.")
        if not any((file.parent / path).is_file() for path in paths):
            raise InputError(
                f"{file.name} lists images, such as '{paths[0]}', that are not beside it. Paths are taken from the "
                "table's folder; to upload it, zip it with its images. To use its other columns, leave this one out."
            )
        return images.from_list(file.parent, file.stem, paths, labels, domains, notes=notes)
    features, schema, left_out = tables.encode(frame, file.name)
    data = assemble(file.name, features, labels, domains, kind="table", notes=notes + left_out, schema=schema)
    warnings = tables.suspicious(features, schema, data.labels, data.domains)
    return replace(data, card=replace(data.card, name=file.stem, notes=data.card.notes + warnings))
