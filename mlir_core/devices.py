"""Choosing where torch computes, and going on when that device fails or fills up."""

from __future__ import annotations

import gc
from collections.abc import Callable
from functools import cache
from typing import TypeVar

from mlir_core import progress
from mlir_core.errors import InputError
from mlir_core.lazy import torch

Item = TypeVar("Item")
Result = TypeVar("Result")


def pick(name: str | None) -> torch.device:
    """The named device, or else CUDA if there is one. If it does not work, the CPU is used."""
    name = requested(name)
    if problem(name):
        _say_once(f"torch sees a {name} device but cannot compute on it, so the CPU is used. ({problem(name)})")
        return torch.device("cpu")
    return torch.device(name)


def requested(name: str | None) -> str:
    """The device that a user means, which torch must see. MPS is used only if it is named."""
    if name is None:
        return "cuda" if torch.cuda.is_available() else "cpu"
    if name not in ("cpu", "cuda", "mps"):
        raise InputError(f"The device must be cpu or cuda, or mps on an Apple computer; not '{name}'.")
    if not getattr(torch, name).is_available():
        raise InputError(f"No {name.upper()} device is available to torch. Leave out --device, or use --device cpu.")
    return name


@cache
def problem(name: str) -> str:
    """What goes wrong in one small operation, if anything. torch may see a card that it has no kernels for."""
    try:
        ones = torch.ones(2, 2, device=name)
        (ones @ ones).sum().item()
    except RuntimeError as error:
        return str(error).partition("\n")[0] or type(error).__name__
    return ""


@cache
def _say_once(note: str) -> None:
    progress.tell([note])


def cores() -> int:
    """Those that this process may use. In a container or under a job scheduler, the machine has more."""
    import joblib

    return joblib.cpu_count()


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return f"{torch.cuda.get_device_name()}, CUDA {torch.version.cuda}"
    return f"{torch.get_num_threads()} CPU threads" if device.type == "cpu" else device.type


def out_of_memory(error: Exception) -> bool:
    signs = ("out of memory", "can't allocate memory")  # MPS and the CPU raise a plain RuntimeError
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(sign in str(error) for sign in signs)


def as_memory_allows(work: Callable[[list[Item]], list[Result]], items: list[Item]) -> list[Result]:
    """`work(items)`. If memory runs out, the work is done on each half of them in turn."""
    try:
        return work(items)
    except (MemoryError, RuntimeError) as error:
        if len(items) < 2 or not out_of_memory(error):
            raise
    gc.collect()  # out here, nothing refers to the failed attempt's tensors
    half = len(items) // 2
    return as_memory_allows(work, items[:half]) + as_memory_allows(work, items[half:])
