"""Training a large batch as two halves side by side, each with half of torch's CPU threads.

Threads that share one small operation wait for each other at its end, and all of them wait while Python runs.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any

import torch

FEWEST = 48  # runs; with fewer, the halves would only queue for Python

Report = Callable[[float], None]


def train(
    work: Callable[[list[Any], Report], dict[Any, Any]], jobs: list[Any], device: torch.device, on_step: Report
) -> dict[Any, Any]:
    """What `work(jobs, on_step)` returns. An error in one half, or Ctrl-C, stops both at their next step."""
    threads, stop, turn = torch.get_num_threads(), threading.Event(), threading.Lock()
    if device.type != "cpu" or threads % 2 or len(jobs) < FEWEST:
        return work(jobs, on_step)

    def report(done: float) -> None:
        if stop.is_set():
            raise InterruptedError
        with turn:
            on_step(done)

    torch.set_num_threads(threads // 2)
    with ThreadPoolExecutor(2, initializer=torch.get_num_threads) as pool:  # asking makes a new thread take it up
        try:
            halves = [pool.submit(work, part, report) for part in (jobs[: len(jobs) // 2], jobs[len(jobs) // 2 :])]
            return {key: value for half in as_completed(halves) for key, value in half.result().items()}
        finally:
            stop.set()
            torch.set_num_threads(threads)
