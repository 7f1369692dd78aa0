"""What an extension adds to the core: a kind of data, with its network, its methods and its readers.

An extension registers itself, and names its code as "module" or "module:function", which is imported at first use.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any


@dataclass(frozen=True)
class Extension:
    kind: str  # of its data sets. A method may `need` it. Stored cards hold it, so it must not change.
    network: str  # a module with the interface of training/networks.py
    methods: str  # the module of its own methods
    offers: str  # what those methods need of it, in a user's words
    sample: str  # a function from a scratch folder to a small data set, for checking a device
    generated: dict[str, str] = field(default_factory=dict)  # functions that make built-in data sets, by name
    reader: str = ""  # a module with `recognises(folder)` and `read(folder, name)`
    versions: tuple[int, ...] = ()  # of its generated sets and its reader
    from_images: str = ""  # a function from images and a backbone to a data set whose rows stay on disk


BY_KIND: dict[str, Extension] = {}


def register(extension: Extension) -> None:
    BY_KIND[extension.kind] = extension


def folder_reader(folder: Path) -> Callable[[Path, str], Any] | None:
    """The function that reads this folder, if it holds an extension's kind of files."""
    readers = (resolve_name(extension.reader) for extension in BY_KIND.values() if extension.reader)
    return next((reader.read for reader in readers if reader.recognises(folder)), None)
