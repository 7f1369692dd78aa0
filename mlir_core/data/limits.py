"""How large data may be. Each limit is on what the data expand to in memory, and is checked before they do."""

import os

from mlir_core.errors import UnreadableError

# What is counted: (the limit on a user's own computer, the limit in a classroom).
LIMITS = {
    "rows": (50_000_000, 200_000),
    "columns": (100_000, 5_000),
    "cells": (200_000_000, 4_000_000),
    "bytes of text": (4_000_000_000, 50_000_000),
    "numbers": (10_000_000_000, 20_000_000),  # in arrays or scans
    "pixels": (120_000_000, 16_000_000),  # of one image
    "files": (1_000_000, 20_000),
    "bytes when unpacked": (20_000_000_000, 500_000_000),
    "bytes of XML": (4_000_000_000, 20_000_000),  # in a workbook
}
CLASSROOM_UPLOAD_MB = 100


def classroom() -> bool:
    """Whether this process serves other people."""
    return os.environ.get("MLIR_CLASSROOM") == "1"


def most(what: str) -> int:
    return LIMITS[what][classroom()]


def check(name: str, amount: int, what: str) -> None:
    if amount > most(what):
        place = " on this shared server" if classroom() else ""
        raise UnreadableError(
            f"{name} is too large: it has {amount:,} {what} or more, and the limit{place} is {most(what):,}."
        )


def check_table(name: str, rows: int, columns: int) -> None:
    check(name, rows, "rows")
    check(name, columns, "columns")
    check(name, rows * columns, "cells")
