"""MNIST and the heart table, for the tools that work with an empty cache."""

import shutil
from pathlib import Path

from mlir_core.readers import catalog, small_downloads


def files() -> dict[str, Path]:
    """Each set's file, by its path within MLIR_DATA. One that is not on this computer is downloaded."""
    return {known.path: small_downloads.file_of(known.source) for known in catalog.SMALL.values()}


def copy(sets: dict[str, Path], folder: str) -> None:
    for path, file in sets.items():
        Path(folder, path).parent.mkdir(exist_ok=True)
        shutil.copy(file, Path(folder, path))
