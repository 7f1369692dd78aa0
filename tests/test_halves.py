import threading

import numpy as np
import pytest
import torch

import mlir_core as mlir
from mlir_core.training import halves


@pytest.fixture(autouse=True)
def two_threads(monkeypatch):
    monkeypatch.setattr(halves, "FEWEST", 4)
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    after = torch.get_num_threads()
    torch.set_num_threads(before)
    assert after == 2


def test_halves_give_the_results_of_the_whole(monkeypatch, tmp_path):
    options = dict(target="D", method="bilevel", alpha=[0.1, 3], seeds=3, steps=8)
    split = mlir.sweep("moons", **options).runs
    monkeypatch.setattr(halves, "FEWEST", 100)
    monkeypatch.setenv("MLIR_CACHE", str(tmp_path / "other"))
    for one, other in zip(split, mlir.sweep("moons", **options).runs, strict=True):
        np.testing.assert_allclose(one.accuracy, other.accuracy, atol=0.011)


def test_an_error_in_one_half_stops_the_other():
    never, seen = threading.Event(), []

    def work(jobs, report):
        seen.append((jobs, torch.get_num_threads()))
        if 3 in jobs:
            raise MemoryError
        for _ in range(3000):
            report(never.wait(0.01))
        seen.append("finished")

    with pytest.raises(MemoryError):
        halves.train(work, [0, 1, 2, 3], torch.device("cpu"), lambda done: None)
    assert len(seen) == 2 and sorted(seen) == [([0, 1], 1), ([2, 3], 1)]
