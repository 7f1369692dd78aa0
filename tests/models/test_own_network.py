"""A user's own `nn.Module`, and their own scikit-learn classifier."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.svm import LinearSVC
from support import blobs, clinic
from torch import nn

import mlir_core as mlir
from mlir_core import methods, store

QUICK = {"target": "D", "seeds": 1, "steps": 8, "checkpoints": 1}
NETWORKS = [name for name in methods.available() if not (methods.get(name).needs or methods.is_reference(name))]


def small(columns=2):
    return nn.Sequential(nn.Linear(columns, 16), nn.BatchNorm1d(16), nn.ReLU(), nn.Dropout(0.2), nn.Linear(16, 6))


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(1, 8, batch_first=True)

    def forward(self, x):
        return self.lstm(x[..., None])[0][:, -1]


def weights_of(results):
    return [store.require("weights", run.spec.key).arrays for run in results.runs]


@pytest.mark.slow
def test_every_method_trains_it_and_updates_its_statistics_once_a_step():
    results = mlir.sweep("moons", method=NETWORKS, network=small, **QUICK)
    assert set(results.table["status"]) == {"ok"} and results.table["source_bounded_discrepancy"].notna().all()
    assert {weights["buffer.1.num_batches_tracked"][-1] for weights in weights_of(results)} == {8}


def test_bilevels_extra_passes_leave_the_weights_and_running_statistics_of_erm():
    """With γ = 0 and no meta-test, the passes at ψ′ are made and discarded."""
    options = {"method": ["erm", "bilevel"], "alpha": 10, "gamma": 0, "m": 3, "meta_test_steps": 0}
    erm, bilevel = weights_of(mlir.sweep("moons", network=small, **options, **QUICK))
    assert np.abs(erm["buffer.1.running_mean"]).max() > 0.05
    np.testing.assert_equal(erm, bilevel)


@pytest.mark.slow
@pytest.mark.parametrize("network", [small, Recurrent])
def test_it_learns_and_has_curves_pictures_and_predictions(network):
    data = mlir.load("offset")
    options = {"method": "bilevel", "network": network, "target": "D", "steps": 60}
    results = mlir.sweep(data, seeds=1, checkpoints=2, **options)
    assert results.table["source_accuracy"][0] > 0.8 and results.curves["target_discrepancy"].notna().sum() == 2
    picture, film = (mlir.analyse(data, results.runs, one)[0] for one in (mlir.projection("pca"), mlir.FRAMES))
    assert picture["xy"].std() > 0 and len(film["regions"]) == 2
    answers = mlir.predict(data, **options)
    assert (answers["label"] == answers["prediction"]).mean() == pytest.approx(results.table["target_accuracy"][0])


def test_it_sees_every_column_in_its_place_and_never_trains_on_the_target():
    x, y, d = blobs(columns=200)
    x[:, 7] = d == 3  # it varies only in the target
    x[:, 9] = 1000 * y
    x[:, 9] += np.random.default_rng(0).normal(size=len(y))
    seen = {True: [], False: []}

    class Watching(nn.Linear):
        def forward(self, rows):
            seen[self.training].append(rows)
            return super().forward(rows)

    data = mlir.assemble("wide", pd.DataFrame(x).add_prefix("x"), y, d, keep=["x7", "x9"])
    mlir.sweep(data, network=lambda: Watching(200, 4), method="erm", **QUICK | {"target": "3"})
    trained_on = torch.cat(seen[True])
    assert trained_on.shape[1] == 200 and not torch.cat(seen[False])[:, 7].any()
    assert trained_on[:, 9].round(decimals=1).unique().numel() <= 4  # the three classes, unmixed with other columns


def test_runs_are_reused_only_under_a_stated_version(trained):
    def versioned():
        return small()

    first, second = (mlir.sweep("moons", method="erm", network=small, **QUICK) for _ in range(2))
    np.testing.assert_equal(weights_of(first), weights_of(second))
    assert len(trained) == 2 and not store.keys("runs")
    for version, count in [(1, 3), (1, 3), (2, 4)]:
        versioned.version = version
        mlir.sweep("moons", method="erm", network=versioned, **QUICK)
        assert len(trained) == count
    assert len(store.keys("runs")) == 2


def test_a_frozen_layer_stays_as_it_was_drawn():
    def half_frozen():
        return nn.Sequential(nn.Linear(2, 8).requires_grad_(False), nn.ReLU(), nn.Linear(8, 4))

    options = QUICK | {"checkpoints": 2, "weight_decay": 0.1}
    (weights,) = weights_of(mlir.sweep("moons", method="bilevel", network=half_frozen, **options))
    torch.manual_seed(0)
    np.testing.assert_array_equal(weights["buffer.0.weight"][-1], half_frozen()[0].weight)
    assert (weights["network.2.weight"][0] != weights["network.2.weight"][1]).any()


def test_a_benchmark_and_a_confirmation_take_it(trained):
    table = mlir.benchmark("moons", network=small, method="erm", target="D", draws=2, trials=1, steps=4).table
    results = mlir.sweep("moons", network=small, method=["erm", "invariance"], **QUICK)
    assert len(table) == 1 and len(mlir.confirm("moons", results, "invariance", "erm", seeds=2)) == 2
    assert len(trained) == 8 and all("network" in spec.settings for spec in trained)


def test_the_estimators_weights_are_saved_and_need_the_same_network(tmp_path):
    x, y, d = blobs()
    model = clone(mlir.DomainGeneralizer(steps=40, network=lambda: small(5))).fit(x, y, domains=d)
    model.save(file := tmp_path / "model.safetensors")
    assert model.score(x, y) > 0.8 and model.transform(x).shape == (240, 6)
    np.testing.assert_array_equal(mlir.load_model(file, lambda: small(5)).predict_proba(x), model.predict_proba(x))
    for network, cause in [(None, "Pass network="), (lambda: nn.Linear(5, 6), "another network")]:
        with pytest.raises(mlir.InputError, match=cause):
            mlir.load_model(file, network)


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"network": small()}, "without calling it"),
        ({"network": "resnet"}, "from Python"),
        ({"network": lambda: None}, "returned NoneType"),
        ({"network": lambda: small(5)}, "3 rows of 2 columns"),
        ({"network": lambda: nn.LSTM(2, 4)}, "gave tuple"),
        ({"network": small, "width": 4}, "built-in network"),
        ({"network": small, "scheduler": "tcp://127.0.0.1:1"}, "this computer only"),
        ({"method": LinearRegression()}, "scikit-learn classifier"),
        ({"method": LinearSVC}, "scikit-learn classifier"),
    ],
)
def test_a_mistake_is_named_before_any_training(options, cause, trained):
    with pytest.raises(mlir.InputError, match=cause):
        mlir.sweep("moons", **options)
    assert not trained


def test_any_classifier_stands_beside_the_methods():
    forests = [RandomForestClassifier(5, max_depth=depth) for depth in (1, 4)]
    chosen = ["erm", "logistic", LogisticRegression(max_iter=2000), LinearSVC(), *forests]
    data = mlir.load(clinic())
    first, second = (mlir.sweep(data, method=chosen, **QUICK).table for _ in range(2))
    pd.testing.assert_frame_equal(first, second)
    assert first["method"][4] == "RandomForestClassifier(max_depth=1, n_estimators=5)" and len(first) == 6
    _, ours, theirs, margins, *_ = first[["target_accuracy", "target_auc"]].to_numpy()
    assert ours.tolist() == theirs.tolist() and margins == pytest.approx(ours, abs=0.03)
    assert not hasattr(forests[0], "classes_") and len(mlir.sweep(data, method=forests[0], **QUICK).runs) == 1


def test_the_docs_convolutional_network_beats_the_dense_one_on_rotated_mnist(small_sets, gallery):
    page = (store.BUNDLE / "docs" / "own-network.md").read_text(encoding="utf-8")
    exec(page.partition("```python")[2].partition("results =")[0], names := {})
    options = {"target": "rot75", "method": "erm", "seeds": 1}
    dense = mlir.sweep("rotated-mnist", **options).table
    convolutional = mlir.sweep("rotated-mnist", network=names["make_network"], checkpoints=1, **options).table
    assert convolutional["target_accuracy"][0] > dense["target_accuracy"][0] + 0.01
