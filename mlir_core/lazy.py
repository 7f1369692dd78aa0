"""`torch`, imported at its first use.

A method's file also declares its settings, which a page needs in order to find a cached result.
Taking torch from here lets the page read them without paying seconds for the import.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["torch"]


class _Torch:
    def __getattr__(self, name: str) -> Any:
        return getattr(import_module("torch"), name)


if TYPE_CHECKING:
    import torch
else:
    torch = _Torch()
