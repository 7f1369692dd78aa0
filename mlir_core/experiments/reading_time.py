"""How long data take to read and, if they are images, to pass through a backbone. Nothing here imports torch."""

from __future__ import annotations

import random
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mlir_core import progress
from mlir_core.errors import InputError
from mlir_core.readers import backbones, dataframes, folders, images, loading, paths, tables
from mlir_core.readers.loading import Origin

SAMPLE = 24  # images that are tried, to stand for the rest
START = 1.0  # seconds to open any data
SECONDS_PER_BYTE = 3e-7  # seconds, of a table or a scan
SECONDS_TO_LOAD = 8.0  # seconds, with its libraries
# Seconds for an image on one core.
SECONDS_PER_IMAGE = {"resnet18": 0.075, "resnet50": 0.16, "dinov2-small": 0.2}


@dataclass(frozen=True)
class Reading:
    seconds: float  # on one core
    images: int = 0
    new_images: int = 0  # whose features are not cached
    guessed: bool = False  # the backbone is not one of those whose cost is known

    def describe(self, pace: float = 1.0) -> str:
        """`pace` scales the time to the computer and the cores that will do it."""
        what = f"Reading {self.images:,} images" if self.images else "Reading the data"
        what += f" and extracting the features of {self.new_images:,}" if self.new_images else ""
        unsure = ", if the backbone is of ResNet-50's size" if self.guessed else ""
        return f"{what}, about {progress.duration(self.seconds * pace)} on two cores{unsure}"


def estimate(origin: Origin) -> Reading:
    if origin.name in loading.BUILT_IN or origin.shipped_features or not origin.path.exists():
        return Reading(START)
    try:
        files = _files(origin.path, origin.options.encoding)
        pictures = [file for file in files if file.suffix.lower() in images.SUFFIXES]
        if not pictures:
            return Reading(START + SECONDS_PER_BYTE * sum(file.stat().st_size for file in files))
    except OSError as error:
        raise InputError(f"{origin.path.name} cannot be read: {error.strerror or error}.") from error
    hashes, decoding = _try(random.Random(0).sample(pictures, min(SAMPLE, len(pictures))))
    seconds = START + len(pictures) * decoding
    uncached = 0 if origin.finetune else len(set(hashes) - set(backbones.extracted(hashes, origin.backbone)))
    if not uncached:
        return Reading(seconds, len(pictures))
    new = round(len(pictures) * uncached / len(set(hashes)))
    named = backbones.short_name(origin.backbone)
    seconds += SECONDS_TO_LOAD + new * (decoding + SECONDS_PER_IMAGE[named or "resnet50"])
    return Reading(seconds, len(pictures), new, guessed=not named)


def _files(path: Path, encoding: str | None) -> list[Path]:
    """The files that reading this path will open."""
    if not (table_files := paths.table_files(path)):
        folder = paths.folder_of(path)
        return folders.files(folder) if folder else [path]
    if not (listed := dataframes.path_column(tables.read(table_files[0], encoding=encoding, most=tables.HEAD)[0])):
        return table_files
    return [
        table_files[0].parent / name
        for name in dataframes.listed_paths(tables.read(table_files[0], encoding=encoding)[0][listed])
    ]


def _try(files: list[Path]) -> tuple[list[str], float]:
    """The hashes of those that can be read, and the mean seconds that a file takes to hash and decode."""
    hashes = []
    start = time.perf_counter()
    for file in files:
        with suppress(InputError):
            hashes += images.hashes_of([file])
    return hashes, (time.perf_counter() - start) / len(files)
