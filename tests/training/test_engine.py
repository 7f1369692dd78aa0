import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import assert_same, blobs, plain, settings, sources, trainer

import mlir_core as mlir
from mlir_core import methods, store
from mlir_core.data import splitting
from mlir_core.data.assembly import assemble
from mlir_core.methods.model import linear, new_layer, normalise
from mlir_core.training.batches import Sources, draw
from mlir_core.training.engine import Trainer

ALL = [name for name in methods.available() if not (methods.get(name).needs or methods.is_reference(name))]


@pytest.mark.slow
@pytest.mark.parametrize("method", ALL)
def test_a_run_alone_equals_that_run_in_a_batch(method):
    runs = [{"alpha": 2, "gamma": 0.5, "weight": 2, "lr": 0.01}, {"weight_decay": 0.1}, {"alpha": 0.1, "beta1": 0.5}]
    parts, seeds = [sources(seed=0), sources(seed=1), sources(seed=0)], [3, 4, 5]
    together = trainer(method, runs, parts, seeds).train()
    for k in range(3):
        assert_same(plain(together, k), plain(trainer(method, [runs[k]], [parts[k]], [seeds[k]]).train()), 1e-7)


@pytest.mark.slow
@pytest.mark.parametrize("method", ALL)
def test_a_step_reads_no_value_back_and_stays_on_its_device(method):
    """A CUDA graph needs both. The meta device holds no values, so breaking either raises an error there."""
    engine = trainer(method, [{}, {"lr": 0.1}], seeds=[0, 1], device="meta")
    assert all(value.is_meta for value in engine.train().values()) and engine.step == 8


@pytest.mark.slow
@pytest.mark.parametrize("method", ALL)
def test_the_state_holds_all_that_a_step_changes(method):
    whole, first, second = (trainer(method, [{"average": True}]) for _ in range(3))
    first.train(5)
    second.restore(first.state())
    assert_same(second.train(), whole.train(), 0)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("method", ALL)
def test_cuda_graphs_agree_with_the_cpu(method):
    engine = trainer(method, [{}, {"lr": 0.01}], seeds=[0, 1], device="cuda")
    assert_same(
        {k: v.cpu() for k, v in engine.train().items()}, trainer(method, [{}, {"lr": 0.01}], seeds=[0, 1]).train(), 1e-6
    )
    assert engine.graphs


def test_averaging_reports_the_mean_of_the_later_weights():
    engine = trainer("erm", [{"steps": 10}])
    later = [plain(engine.train(step)) for step in range(1, 11)][3:]
    expected = {name: torch.stack([w[name] for w in later]).mean(0) for name in later[0]}
    assert_same(plain(trainer("erm", [{"steps": 10, "average": True}]).train()), expected)


def test_the_same_methods_train_a_convolutional_embedding():
    class Convolution:
        width = 4

        def init(self, generator):
            return {"kernel": torch.randn(6, 1, 3, 3, generator=generator) / 3} | new_layer("output", 6, 4, generator)

        def embed(self, params, batch):
            x = batch.x.expand(len(params["kernel"]), *batch.x.shape[1:])
            maps = torch.vmap(torch.nn.functional.conv2d)(x, params["kernel"]).relu()
            return normalise(linear(params, "output", maps.mean((3, 4)).mT)), {"maps": maps}

    y, d = np.arange(120) % 2, np.arange(120) // 40
    stripes = torch.tensor([1.0, -1.0]).repeat(6, 3)
    x = (
        torch.stack([stripes.T if label else stripes for label in y])[:, None]
        + torch.randn(120, 1, 6, 6, generator=torch.Generator().manual_seed(0)) / 2
    )
    for name in methods.DEFAULT:
        engine = Trainer(
            methods.get(name), Convolution(), [Sources(x, y, d)] * 2, [settings(name, steps=40)] * 2, [0, 1]
        )
        before, w = engine.params["kernel"].detach().clone(), engine.train()
        guesses = engine.model.classify(w, engine.model.embed(w, type("Rows", (), {"x": x[None]}))[0]).argmax(1)
        assert (guesses.numpy() == y).mean() > 0.95 and not torch.equal(before, w["kernel"])


@pytest.mark.slow
@pytest.mark.parametrize("kind, columns", [("features", 5), ("features", 140), ("table", 5)])
def test_replacing_the_target_changes_no_weight(kind, columns):
    x, y, d = blobs(columns=columns)
    rng, keep = np.random.default_rng(1), d != 1
    other = [
        np.r_[100 * rng.normal(size=(25, columns)), x[keep]],
        np.r_[rng.integers(-2, 9, 25) % 7, 2 * y[keep]],
        np.r_[[1] * 25, d[keep]],
    ]
    weights = []
    for data in (assemble("a", x, 2 * y, d, kind=kind), assemble("b", *other, kind=kind)):
        runs = mlir.sweep(data, target="1", seeds=1, steps=8).runs
        weights.append([store.require("weights", run.spec.key).arrays for run in runs])
    np.testing.assert_equal(*weights)


def test_a_diverging_run_spoils_no_other():
    together = trainer("bilevel", [{}, {"lr": 1e308, "gamma": 1e308}])
    assert_same(plain(together.train()), plain(trainer("bilevel").train()), 1e-7)
    assert together.diverged().tolist() == [False, True]

    table = mlir.sweep("moons", target="D", method="invariance", alpha=[1, 1e39], seeds=1, steps=20).table
    assert table["status"].tolist() == ["ok", "diverged"]
    assert table["target_discrepancy"].isna().tolist() == table["target_accuracy"].isna().tolist() == [False, True]


@given(st.integers(2, 12), st.integers(2, 60), st.integers(0, 99))
def test_batches_are_balanced_small_and_from_the_right_source(count, classes, seed):
    part = Sources(None, *blobs(count, classes, rows=classes + 7)[1:])
    drawn = draw(part, seed, 3, 64, True)
    assert (part.source[drawn["index"]] == np.arange(count)[:, None]).all()
    assert (drawn["y"] == drawn["y"][:, :1]).all() and drawn["y"][0].size < 800
    assert len(set(np.unique(drawn["y"][0, 0], return_counts=True)[1])) == 1


@given(st.lists(st.integers(0, 5), min_size=1, max_size=80), st.integers(0, 99))
def test_a_split_is_a_partition_in_which_every_class_trains(labels, seed):
    y = np.r_[labels, 0, 1]
    data = assemble("x", np.zeros((len(y), 1)), y, [0] * len(labels) + [1, 2])
    train, held = splitting.split(data, [0, 1], seed)[0]
    assert sorted([*train, *held]) == list(range(len(labels)))
    assert set(y[train]) == set(labels) and len(held) <= max(1, len(labels) // 5)
