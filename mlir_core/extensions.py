"""The two extensions: fine-tuning and brain scans. The core names them nowhere else, and imports them at first use."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any


@dataclass(frozen=True)
class Extension:
    """Stored cards hold its `kind` and its `embedding` as keys, so those must not change."""

    kind: str  # of its data sets; a method may `need` it
    embedding: str  # the module that embeds their rows
    methods: str  # the module of its own methods
    offers: str  # what those methods need of it, in a user's words
    streams_images: bool = False  # whether its rows stay on disk, and a run takes too long to train on demand


FINE_TUNING = Extension(
    kind="images",
    embedding="mlir_core.finetune.backbone",
    methods="mlir_core.finetune.sagnet",
    offers="feature maps, so it runs only when fine-tuning (--finetune)",
    streams_images=True,
)
BRAIN = Extension(kind="scans", embedding="mlir_core.brain.graph", methods="mlir_core.brain.xg", offers="scans")
BY_KIND = {extension.kind: extension for extension in (FINE_TUNING, BRAIN)}
HEAD = "mlir_core.training.head"  # the embedding of all other data


def embedding(key: str) -> ModuleType:
    """The module behind a card's `embedding`. It has `fit`, `inputs`, `Embedding` and `LIMITS`."""
    return import_module(key)


def _simulated_study() -> Any:
    from mlir_core.brain import simulated

    return simulated.study()


GENERATED = {"brains": _simulated_study}  # built-in data sets, by name


def reader_versions() -> list[int]:
    from mlir_core.brain import abide, simulated

    return [simulated.VERSION, abide.VERSION]


def folder_reader(folder: Path) -> Callable[[Path, str], Any] | None:
    """The function that reads this folder, if it holds an extension's kind of files."""
    from mlir_core.brain import abide

    return abide.read if abide.holds_scans(folder) else None


def for_finetuning(album: Any, backbone: str) -> Any:
    from mlir_core.finetune import recipe

    return recipe.for_finetuning(album, backbone)


def samples(scratch: Path) -> list[Any]:
    """A small data set of each extension's kind, for checking a device."""
    from mlir_core.finetune import sample

    return [sample.images(scratch), _simulated_study()]


def brain_study() -> ModuleType:
    from mlir_core.brain import study

    return study
