"""The files that a release consists of. Anything else beside them is a user's, and is never published."""

from functools import cache
from pathlib import Path

from mlir_core import store

LIST = store.PACKAGE / "release.txt"  # tools/list_release.py writes it


@cache
def files() -> list[Path]:
    """Relative to the root of a checkout."""
    return [Path(line) for line in LIST.read_text(encoding="utf-8").splitlines()]


def location(file: Path) -> Path:
    """Where one of them is, in a checkout or in an installed copy."""
    return store.PACKAGE.parent / file if file.parts[0] == store.PACKAGE.name else store.BUNDLE / file
