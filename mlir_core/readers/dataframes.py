"""From a table's cells to a data set: of features, or of the images that it lists."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mlir_core.data.domains import Domains
from mlir_core.data.findings import Finding
from mlir_core.data.options import ReadOptions
from mlir_core.errors import InputError
from mlir_core.lazy import pd
from mlir_core.readers import column_checks, encoding, folders, images, tables
from mlir_core.readers.roles import Table


def from_frame(
    frame: pd.DataFrame, name: str, options: ReadOptions, findings: Sequence[Finding] = (), folder: Path = Path()
) -> Domains | images.ImageSet:
    """`frame` is as `tables.read` gives it. The paths of any images that it lists start from `folder`."""
    table = Table(frame, name, options, findings)
    if listed := path_column(table.features):
        return _listed_images(table, listed, folder)
    return from_table(table)


def from_table(table: Table, **details: Any) -> Domains:
    columns = column_checks.examine(table)
    features = encoding.features(columns.compact, columns.schema)
    return table.assemble(features, kind="table", schema=columns.schema, missing=columns.missing, **details)


def path_column(frame: pd.DataFrame) -> str | None:
    """The column that lists image files, if there is one."""
    suffixes = tuple(images.SUFFIXES | images.UNREAD.keys())
    for row in {0, len(frame) // 2} if len(frame) else ():
        for name, cell in frame.iloc[row].items():
            if str(cell).strip().lower().endswith(suffixes):
                return str(name)
    return None


def listed_paths(cells: pd.Series) -> list[str]:
    return [str(path).strip().replace("\\", "/") for path in cells]


def _listed_images(table: Table, column: str, folder: Path) -> images.ImageSet:
    paths = listed_paths(table.frame[column])
    if folders.is_upload(folder) and (outside := [path for path in paths if not folders.lies_in(folder, path)]):
        raise InputError(f"{table.name} lists '{outside[0]}', which is outside the upload.")
    if not any((folder / path).is_file() for path in paths):
        raise InputError(
            f"{table.name} lists images, such as '{paths[0]}', that are not beside it. Paths are taken from the "
            "table's folder; to upload it, zip it with its images. To use its other columns, leave this one out."
        )
    table.roles[column] = "image"
    column_checks.find_subjects(table)
    table.roles |= dict.fromkeys(table.features.columns, "left out")
    details: dict[str, Any] = {"groups": table.groups(), "findings": table.findings, "roles": table.roles}
    return images.from_list(folder, tables.stem(table.name), paths, table.labels, table.domains, **details)
