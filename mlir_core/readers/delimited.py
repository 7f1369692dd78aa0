"""The cells of a text file, such as a CSV, which may be compressed."""

from __future__ import annotations

import bz2
import csv
import gzip
import io
import itertools
import lzma
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mlir_core.data import limits
from mlir_core.data.findings import Answer, Finding
from mlir_core.errors import OptionError, UnreadableError
from mlir_core.lazy import pd

COMPRESSED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# What spreadsheets write. The first valid one wins: the other options stop it from judging a table as prose.
ENCODINGS: dict[str, Any] = {"cp_isolation": ["utf_8", "utf_16", "cp1252"], "threshold": 100, "language_threshold": 1}
ENCODINGS |= {"steps": 1, "chunk_size": 1}
OTHER_ENCODINGS = [
    Answer("It is Central European", "encoding", ["cp1250"]),
    Answer("It is Cyrillic", "encoding", ["cp1251"]),
    Answer("It is from Excel on a Mac", "encoding", ["mac_roman"]),
    Answer("It is Japanese", "encoding", ["cp932"]),
]
SEPARATORS = "\t;,|"
HUGE = 100_000_000  # bytes
HEAD = 200  # rows, in which the separator and the header are looked for


def decoded(file: Path, encoding: str | None = None) -> tuple[str, list[Finding]]:
    """The file's text, and the encoding if that is an assumption."""
    import charset_normalizer

    content = _content(file)
    remedy = "Name its encoding, such as cp1250, mac_roman or shift_jis, or save it as UTF-8."
    if encoding:
        try:
            return content.decode(encoding).removeprefix("\ufeff"), []
        except (LookupError, ValueError) as error:
            raise OptionError(f"{file.name} is not in the encoding '{encoding}'. {remedy}", "encoding") from error
    match = charset_normalizer.from_bytes(content, **ENCODINGS).best()
    if match is None:
        raise OptionError(f"{file.name} is not in UTF-8, UTF-16 or Windows-1252. {remedy}", "encoding")
    if match.encoding != "cp1252":
        return str(match), []
    text = f"{file.name} is not in UTF-8, so it was read as Windows-1252. If names look wrong, give its encoding."
    return str(match), [Finding("assumption", text, answers=OTHER_ENCODINGS)]


def check_size(file: Path) -> None:
    """Refuse too large a file without reading it through. The cells of a huge one are counted in a few places."""
    size = file.stat().st_size
    limits.check(file.name, size, "bytes of text")
    if size > HUGE and file.suffix.lower() not in COMPRESSED:
        sample = b""
        with file.open("rb") as stream:
            for place in range(16):
                stream.seek(size * place // 16)
                sample += stream.read(2**16)
        ends = sample.count(b"\n") + max(map(sample.count, SEPARATORS.encode()))
        limits.check(file.name, size * ends // len(sample), "cells")


def _content(file: Path) -> bytes:
    check_size(file)
    content = io.BytesIO()
    with COMPRESSED.get(file.suffix.lower(), open)(file, "rb") as stream:
        while content.write(stream.read(2**22)):
            limits.check(file.name, content.tell(), "bytes of text")
    return content.getvalue()


def cells(name: str, text: str, most: int | None = None) -> tuple[pd.DataFrame, dict[int, int]]:
    """Every cell as text, the header included; and how many cells each of the first rows has. Rows count from 1."""
    head = "".join(itertools.islice(io.StringIO(text[:2_000_000], newline=None), HEAD))
    separator = _separator(head)
    widths = dict(enumerate(map(len, _split(head, separator)), 1))
    width = 1 + max(widths.values(), default=0)  # a later row may end in a separator
    lines = max(text.count("\n"), text.count("\r")) + (not text.endswith(("\n", "\r")))
    limits.check_table(name, lines, width - 1)
    as_text: dict[str, Any] = {"dtype": "string[pyarrow]", "na_filter": False, "skip_blank_lines": False}
    as_text["low_memory"] = width < 1000  # it would read a wide table a few rows at a time
    try:
        frame = pd.read_csv(
            io.BytesIO(text.encode()), sep=separator, names=range(width), nrows=most, skipinitialspace=True, **as_text
        )
    except pd.errors.ParserError as error:
        raise UnreadableError(f"{name}: {_cause(str(error))}") from error
    frame.index += 1
    if len(frame) < lines:
        _check_quotes(name, frame, separator)
    return frame, widths


def _split(text: str, separator: str) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)


def _separator(head: str) -> str:
    """The one that gives the most rows the same number of cells. R also writes spaces."""

    def regularity(separator: str) -> tuple[int, int]:
        widths = Counter(len(row) for row in _split(head, separator) if len(row) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    best = max(SEPARATORS, key=regularity)
    return best if regularity(best)[0] else " "


def _cause(parser_message: str) -> str:
    if open_quote := re.search(r"EOF inside string starting at row (\d+)", parser_message):
        return _open_quote(int(open_quote[1]) + 1)
    if long_row := re.search(r"in line (\d+), saw", parser_message):
        return too_many_cells(int(long_row[1]))
    return parser_message


def too_many_cells(row: int) -> str:
    return f"row {row} has more cells than the header. A cell that holds the separator must be in quotes."


def _open_quote(row: int) -> str:
    return f"a quotation mark in row {row} is left open, which hides the rows after it. Close it, or remove it."


def _check_quotes(name: str, frame: pd.DataFrame, separator: str) -> None:
    """Refuse a cell that has swallowed a row. Two stray quotation marks do that without any error."""
    separators = int((frame.head(HEAD) != "").sum(axis=1).median()) - 1
    for _, column in frame.items():
        for row, cell in column[column.str.contains("[\r\n]")].items():
            if separator != " " and 0 < separators * (len(cell.splitlines()) - 1) <= cell.count(separator):
                raise UnreadableError(f"{name}: {_open_quote(row)}")
