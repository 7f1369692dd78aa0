"""`torch` and `pd`, imported at their first use, so that showing a cached result does not wait seconds for them."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["Tensor", "pd", "torch"]

# By default torch's idle threads busy-wait, which makes several processes on the same cores five times slower.
# Never waiting can double the time of a single process, so on Linux they busy-wait briefly.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
    os.environ.setdefault("GOMP_SPINCOUNT", "2000")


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
    from torch import Tensor
else:
    pd = _Module("pandas")
    torch = _Module("torch")
    Tensor = Any  # it serves in annotations alone
