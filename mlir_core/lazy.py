"""`torch` and `pd`, imported at their first use.

A method's file also declares its settings, which a page needs in order to find a cached result.
Taking torch from here lets the page read them without paying seconds for the import. The opening page needs no pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["pd", "torch"]


class _Module:
    def __init__(self, name: str) -> None:
        self._name = name

    def __reduce__(self) -> tuple[Any, ...]:
        return _Module, (self._name,)  # a user's method that refers to it can be sent to a cluster

    def __getattr__(self, name: str) -> Any:
        return getattr(import_module(self._name), name)


if TYPE_CHECKING:
    import pandas as pd
    import torch
else:
    pd, torch = _Module("pandas"), _Module("torch")
