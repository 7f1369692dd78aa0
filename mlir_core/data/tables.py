"""Tables as people save them: finding the header, reading numbers, and encoding text columns."""

from __future__ import annotations

import csv
import io
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mlir_core.data import archives
from mlir_core.data.domains import fold, listing, tidy
from mlir_core.errors import InputError
from mlir_core.lazy import pd

SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx", ".parquet"}
MISSING = ["", "?", "na", "n/a", "#n/a", "nan", "null", "-", "–", "—", "."]
# What spreadsheets write. The thresholds keep it from rejecting UTF-8 for looking unlike prose.
ENCODINGS: dict[str, Any] = {"cp_isolation": ["utf_8", "utf_16", "cp1252"], "threshold": 100, "language_threshold": 1}
MAX_CATEGORIES = 200
MAX_CELLS = 200_000_000
POINT = r"[-+]?(?:(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?"  # 1,234.5
COMMA = r"[-+]?(?:(?:[1-9]\d{0,2}(?:\.\d{3})+|\d+)(?:,\d*)?|,\d+)(?:e[-+]?\d+)?"  # 1.234,5
Schema = list[list[str]]  # for each feature: [column] or [column, category]


def read(file: Path, expected: Sequence[str] = ()) -> pd.DataFrame:
    """The cells under their header, indexed by row number in the file. `expected` names help to find the header."""
    try:
        if file.suffix.lower() == ".parquet":
            import pyarrow.parquet as parquet

            shape = parquet.read_metadata(file)
            _check_size(file, shape.num_rows * shape.num_columns)
            frame = pd.read_parquet(file)
            frame = frame.reset_index(drop=not any(frame.index.names)).rename(columns=tidy)
            return frame.set_axis(range(1, len(frame) + 1))
        if file.suffix.lower() == ".xlsx":
            archives.check_zip(file)
            sheets = pd.read_excel(file, None, header=None, dtype=str, keep_default_na=False)
            rows = max(sheets.values(), key=lambda sheet: sheet.size).fillna("").to_numpy().tolist()
        else:
            import charset_normalizer

            rows = _split(str(charset_normalizer.from_path(file, **ENCODINGS).best() or ""))
    except InputError:
        raise
    except Exception as error:  # each reader has its own errors for a file that is not what its name says
        raise InputError(f"{file.name} cannot be read as a {file.suffix} table: {error}") from error
    _check_size(file, len(rows) * max(map(len, rows), default=0))
    return _under_header(file.name, rows, {fold(name) for name in expected})


def _check_size(file: Path, cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(
            f"{file.name} has {cells:,} cells; the limit is {MAX_CELLS:,}. Save large features as an .npz."
        )


def _split(text: str) -> list[list[str]]:
    """Split by the separator that gives the most rows the same number of cells."""

    def cells(part: str, separator: str) -> list[list[str]]:
        return list(csv.reader(io.StringIO(part, newline=None), delimiter=separator, skipinitialspace=True))

    def regularity(separator: str) -> tuple[int, int]:
        widths = Counter(len(row) for row in cells(head, separator) if len(row) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    head = "\n".join(text.split("\n", 200)[:200])[:120_000]
    return cells(text, max("\t;,|", key=regularity))


def _under_header(name: str, rows: list[list[str]], expected: set[str]) -> pd.DataFrame:
    filled = {number: row for number, row in enumerate(rows, 1) if any(cell.strip() for cell in row)}
    counts = {number: sum(bool(cell.strip()) for cell in row) for number, row in list(filled.items())[:200]}
    if len(filled) < 2 or max(counts.values()) < 2:
        raise InputError(f"{name} holds no table: it needs a header and rows, separated by commas, semicolons or tabs.")
    named = [number for number in counts if expected and expected <= {fold(cell) for cell in filled[number]}]
    top = (named or [number for number, count in counts.items() if count > 0.7 * np.median(list(counts.values()))])[0]
    header = [tidy(cell) for cell in filled[top]]
    body = {number: row for number, row in filled.items() if number > top and row != filled[top]}
    for number, row in body.items():
        if any(cell.strip() for cell in row[len(header) :]):
            raise InputError(
                f"{name}: row {number} has {len(row)} cells, but the header in row {top} has {len(header)}. "
                "A cell that holds the separator must be in quotes."
            )
    if repeated := [column for column, count in Counter(map(fold, header)).items() if column and count > 1]:
        raise InputError(f"{name}: the header in row {top} names '{repeated[0]}' twice. Give each column its own name.")
    frame = pd.DataFrame(list(body.values()), index=list(body)).reindex(columns=range(len(header))).fillna("")
    used = [k for k, column in enumerate(header) if column or any(cell.strip() for cell in frame[k])]
    return frame[used].set_axis([header[k] or f"column {k + 1}" for k in used], axis=1)


def column(frame: pd.DataFrame, name: str, table: str) -> Any:
    """The column of this name, in any letter case."""
    for known in sorted(frame.columns, key=lambda known: str(known) != name):  # an exact match comes first
        if fold(known) == fold(name):
            return known
    raise InputError(f"{table} has no column '{name}'. Its columns are: {listing(list(map(str, frame.columns)), 30)}.")


def text(cells: pd.Series) -> pd.Series:
    """Cells as tidy text; an empty one is ""."""
    cells = cells.astype(object).where(cells.notna(), "").astype(str)
    return cells.map({value: tidy(value) for value in cells.unique()})


def _cells(cells: pd.Series) -> pd.Series:
    """Folded text, without the missing cells."""
    cells = cells.dropna().astype(str)
    cells = cells.map(
        {
            value: " ".join(unicodedata.normalize("NFKC", value).split()).casefold().replace("−", "-")
            for value in cells.unique()
        }
    )
    return cells[~cells.isin(MISSING)].astype(str)


def _digits(cells: pd.Series) -> pd.Series:
    """Without the spaces and apostrophes that group digits, or a unit sign."""
    return cells.str.replace(r"(\d)[ '’](\d{3})", r"\1\2", regex=True).str.strip("%$€£ '")


def numbers(frame: pd.DataFrame, name: str) -> dict[Any, pd.Series]:
    """The columns that hold numbers, parsed. Whether the decimal mark is a point or a comma is read off the table."""
    typed = {key: cells.astype(float) for key, cells in frame.items() if pd.api.types.is_numeric_dtype(cells)}
    found = {}
    evidence = {}
    for key in (key for key in frame.columns if key not in typed):
        cells = _digits(_cells(frame[key]))
        point = cells.str.fullmatch(POINT)
        comma = cells.str.fullmatch(COMMA)
        if len(cells) and (point | comma).mean() < 0.8:
            continue
        if len(odd := cells[~(point | comma)]):
            if cells.nunique() <= 12 and odd.value_counts().min() > 1:
                continue  # grades such as 0, 1, 2, 3+ are categories
            row = odd.index[0]
            what = "infinite" if "inf" in odd.iloc[0] else "not a number"
            raise InputError(f"{name}: '{frame[key][row]}' in row {row} is {what}, unlike the rest of column '{key}'.")
        if not point.all() and not comma.all():
            raise InputError(f"{name}: column '{key}' mixes {cells[~point].iloc[0]} and {cells[~comma].iloc[0]}.")
        found[key] = cells
        evidence[key] = "," if not point.all() else "." if not comma.all() else ""
    marks = set(evidence.values()) - {""}
    for key, cells in found.items():
        mark = evidence[key] or (next(iter(marks)) if len(marks) == 1 else "")
        if not mark and len(unsure := cells[cells.str.contains(",")]):
            raise InputError(
                f"{name}: in '{unsure.iloc[0]}' (row {unsure.index[0]}, column '{key}') the comma could be a decimal "
                "mark or could group thousands. Save the numbers with decimal points and no grouping."
            )
        plain = cells.str.replace("." if mark == "," else ",", "").str.replace(",", ".")
        typed[key] = plain.astype(float).reindex(frame.index)
    return typed


def encode(frame: pd.DataFrame, name: str, schema: Schema | None = None) -> tuple[np.ndarray, Schema, list[str]]:
    """Features with NaN where missing, what each is, and notes. A text column becomes one 0/1 feature a category.

    With a `schema`, new rows are encoded as earlier ones were.
    """
    if schema is not None:
        wanted = dict.fromkeys(entry[0] for entry in schema)
        frame = frame[[column(frame, key, name) for key in wanted]].set_axis(list(wanted), axis=1)
    frame = frame.rename(columns=str)
    notes = []
    as_text = {entry[0] for entry in schema or [] if len(entry) == 2}
    parsed = numbers(frame.drop(columns=list(as_text)), name)
    words = {key: _cells(frame[key]).map(fold).reindex(frame.index) for key in frame.columns if key not in parsed}
    if schema is None:
        schema = []
        for key in frame.columns:
            categories = sorted(words[key].dropna().unique()) if key in words else []
            if len(categories) > MAX_CATEGORIES:
                notes.append(f"Left out column '{key}': its {len(categories):,} different texts look like identifiers.")
            else:
                schema += [[key, category] for category in categories] if key in words else [[key]]
    if wrong := [entry[0] for entry in schema if len(entry) == 1 and entry[0] not in parsed]:
        raise InputError(f"{name}: column '{wrong[0]}' holds text, but the model was trained on numbers there.")
    if not schema:
        raise InputError(f"{name} has no usable column of features. {' '.join(notes)}")
    parts = [parsed[key] if not category else words[key] == category[0] for key, *category in schema]
    return np.stack([part.to_numpy(float) for part in parts], 1), schema, notes


def suspicious(features: np.ndarray, schema: Schema, labels: np.ndarray, domains: np.ndarray) -> list[str]:
    """Warnings about columns that number the rows or give the label away."""
    notes = []
    names = [entry[0] for entry in schema]
    chance = np.bincount(labels).max() / len(labels)
    for name in list(dict.fromkeys(names))[:500]:
        block = features[:, names.index(name) : names.index(name) + names.count(name)]
        values = block[:, 0] if block.shape[1] == 1 else block.argmax(1)
        known = ~np.isnan(values)
        distinct, group = np.unique(values[known], return_inverse=True)
        if known.sum() < 10 or len(distinct) < 2:
            continue
        rises = np.diff(values)[np.diff(domains) == 0] == 1
        unique = len(distinct) == len(values) and not (distinct % 1).any() and np.ptp(distinct) < 2 * len(values)
        if unique or (len(rises) and rises.mean() > 0.9):
            notes.append(f"Column '{name}' looks like a row number. Consider leaving it out.")
            continue
        order = np.lexsort((np.random.default_rng(0).random(known.sum()), group))
        if (np.diff(labels[known][order]) == 0).mean() > max(0.95, (1 + chance) / 2):  # neighbours share their label
            notes.append(f"Column '{name}' gives the label away: alone, it predicts it almost perfectly.")
    return notes
