"""The GPU path, as far as it can be tried without a GPU."""

import threading
import time
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from pretend import ELSEWHERE, Recording, SecondDevice
from support import assert_same, trainer

import mlir_core as mlir
from mlir_core import devices, methods
from mlir_core.experiments import analyses, computing, measuring, planning
from mlir_core.methods import Method
from mlir_core.training import graphs, runs, splits

ALL = [name for name in methods.available() if not (methods.get(name).needs or methods.is_reference(name))]


@pytest.fixture
def cuda_graphs(monkeypatch):
    """torch's graph API, with a Recording for a graph. Returns the pool that each capture was given."""
    pools = []

    class Graph(Recording):
        def pool(self):
            return id(self)

    @contextmanager
    def capture(graph, pool, stream, capture_error_mode):
        pools.append(pool)
        with graph:
            yield

    stream = SimpleNamespace(wait_stream=lambda other: None)
    fakes = {"CUDAGraph": Graph, "graph": capture, "stream": nullcontext}
    for name, fake in (fakes | {"Stream": lambda: stream, "current_stream": lambda: stream}).items():
        monkeypatch.setattr(torch.cuda, name, fake)
    return pools


def replayed_and_eager(make):
    engine = make()
    engine.use_graphs = True
    return engine, engine.train(), make().train()


@pytest.mark.slow
@pytest.mark.parametrize(
    "method, chosen",
    [(name, {}) for name in ALL]
    + [("bilevel", {"m": 2, "every_meta_target": True, "average": True, "warmup": 3, "weight_decay": 0.1})],
)
def test_replaying_a_recorded_step_equals_eager_steps(method, chosen, cuda_graphs):
    engine, replayed, eager = replayed_and_eager(lambda: trainer(method, [chosen, chosen | {"lr": 0.1}], seeds=[0, 1]))
    assert_same(replayed, eager)
    first = engine.graphs["train"]
    assert cuda_graphs == ([None, first.pool()] if "meta-test" in engine.graphs else [None])


@pytest.mark.slow
@pytest.mark.parametrize("method", ["bilevel", "site-split-xg"])
def test_so_does_the_graph_networks(method, cuda_graphs):
    data = mlir.load("brains")
    spec = planning.spec(data.card, method, [0], 0, {"steps": 4, "batch": 4})
    parts = [splits.prepare(data, spec)]
    assert_same(*replayed_and_eager(lambda: runs.new_trainer([spec], parts, dtype=torch.float64))[1:])


def test_a_users_method_is_replayed_only_if_it_declares_that_safe(cuda_graphs):
    class Counting(Method):
        name, count = "counting", 0

        def penalty(self, params, z, batch):
            self.count += 1
            return self.count * z[:, 0].mean(1)

    assert not trainer("counting").graph_safe and trainer("bilevel").graph_safe
    Counting.graph_safe = True  # which is untrue, and the replay shows it
    assert trainer("counting").graph_safe
    with pytest.raises(AssertionError):
        assert_same(*replayed_and_eager(lambda: trainer("counting"))[1:])


def test_a_failed_capture_falls_back_to_eager_steps(cuda_graphs, monkeypatch):
    @contextmanager
    def failing(*args, **options):
        yield
        raise RuntimeError("operation not permitted when stream is capturing")

    monkeypatch.setattr(torch.cuda, "graph", failing)
    with pytest.warns(UserWarning, match="slower.*not permitted"):
        engine, got, expected = replayed_and_eager(lambda: trainer("bilevel"))
    assert_same(got, expected, 0)
    assert not engine.graphs


def test_only_one_thread_captures_at_a_time(cuda_graphs):
    order = []

    def step():
        order.append(threading.current_thread().name)
        time.sleep(0.01)

    threads = [threading.Thread(target=graphs.record, args=(step, {}, None)) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(order) == 12 and order == sorted(order, key=order.index)


def assert_alike_elsewhere(data, method, monkeypatch, **chosen):
    spec = planning.spec(data.card, method, [0], 0, {"steps": 4, "batch": 4, "checkpoints": 1} | chosen)
    expected = runs.train([(data, spec)])
    monkeypatch.setattr(devices, "pick", lambda name: ELSEWHERE)
    with SecondDevice():
        got = runs.train([(data, spec)])
    for name, value in expected["weights", spec.key].arrays.items():
        np.testing.assert_allclose(got["weights", spec.key][name], value, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("method", ALL)
def test_every_method_trains_on_a_second_device(method, monkeypatch):
    assert_alike_elsewhere(mlir.load("moons"), method, monkeypatch)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["bilevel", "sagnet"])
def test_fine_tuning_on_a_second_device(method, image_folder, tiny_backbone, monkeypatch):
    data = mlir.load(image_folder, tiny_backbone, finetune=True)
    assert_alike_elsewhere(data, method, monkeypatch, image_size=16, dropout=0.2)


@pytest.mark.slow
def test_the_graph_network_on_a_second_device(monkeypatch):
    assert_alike_elsewhere(mlir.load("brains"), "site-split-xg", monkeypatch)


@pytest.mark.slow
@pytest.mark.parametrize("bounded", [False, True])
@pytest.mark.parametrize("name", ["moons", "digits"])
def test_the_probe_on_a_second_device(name, bounded):
    data = mlir.load(name)
    jobs = [(data, planning.spec(data.card, "erm", [0], 0, {"steps": 4, "checkpoints": 1}))]
    computing.ensure(jobs, analyses.PROBE)
    with SecondDevice():
        (got,) = measuring.discrepancies(jobs, ELSEWHERE, bounded=bounded)[0].arrays.values()
    (expected,) = measuring.discrepancies(jobs, torch.device("cpu"), bounded=bounded)[0].arrays.values()
    np.testing.assert_allclose(got, expected, atol=0.03)


def test_the_second_device_would_notice_a_tensor_left_on_the_cpu(monkeypatch):
    class Careless(Method):
        name = "careless"

        def penalty(self, params, z, batch):
            return (z * torch.ones(z.shape)).mean((1, 2))

    with pytest.raises(AssertionError, match="mixes devices"):
        assert_alike_elsewhere(mlir.load("moons"), "careless", monkeypatch)
