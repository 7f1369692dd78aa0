"""No default is a straw man, and none is chosen by the target."""

import numpy as np
import pandas as pd
import pytest
from support import accuracies, blobs

import mlir_core as mlir
from mlir_core.data.assembly import assemble
from mlir_core.experiments import planning
from mlir_core.experiments.search import Search

rng = np.random.default_rng


@pytest.mark.slow
def test_on_heart_each_method_is_within_two_and_a_half_points_of_logistic_regressions_76(small_sets):
    means = accuracies(mlir.load("heart"), seeds=3).groupby("method")["target_accuracy"].mean()
    assert len(means) == 3 and means.min() > 0.735


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["features", "table"])
def test_three_hundred_separable_classes(kind):
    y, d = np.tile(np.arange(300), 30), np.repeat(np.arange(3), 3000)
    x = rng(0).normal(size=(300, 32))[y] + 0.5 * rng(1).normal(size=(9000, 32))
    table = accuracies(assemble("many", x, y, d, kind=kind), method="erm", target="2", seeds=1, checkpoints=1)
    assert table["target_accuracy"][0] > 0.93


@pytest.mark.slow
@pytest.mark.parametrize("telling", ["number", "word", "one of 150 words"])
def test_one_telling_column_among_25_of_noise(telling, tmp_path):
    y = rng(0).integers(2, size=3000)
    noisy = y ^ (rng(1).random(3000) < 0.11)  # each column below allows 89%
    columns = {
        "number": 2.45 * y + rng(2).normal(size=3000),
        "word": np.where(noisy, "yes", "no"),
        "one of 150 words": np.char.add("w", (2 * rng(3).integers(75, size=3000) + noisy).astype(str)),
    }
    frame = pd.DataFrame(np.char.add("c", rng(4).integers(150, size=(3000, 25)).astype(str))).add_prefix("noise ")
    frame.assign(sign=columns[telling], label=y, site=np.arange(3000) % 4).to_parquet(tmp_path / "t.parquet")
    table = accuracies(mlir.load(tmp_path / "t.parquet"), method="erm", target="3", seeds=1, checkpoints=1)
    assert table["target_accuracy"][0] > 0.83


def test_the_targets_size_and_classes_choose_no_default():
    x, y, d = blobs(domains=3)
    usual = assemble("usual", x, y, d, kind="table").card
    more = np.arange(5000)
    odd = assemble("odd", np.r_[x, x[more % 60]], np.r_[y, more % 40], np.r_[d, 0 * more + 2], kind="table").card
    assert planning.spec(odd, "erm", [2], 0, {}).settings == planning.spec(usual, "erm", [2], 0, {}).settings
    assert planning.spec(odd, "erm", [0], 0, {}).settings != planning.spec(usual, "erm", [0], 0, {}).settings
    first, second = ([spec.settings for spec in Search(card, target="2", draws=3).specs] for card in (odd, usual))
    assert first == second


def test_a_short_run_on_a_small_table_takes_longer_steps(small_sets):
    card = mlir.load("heart").card
    rates = [planning.spec(card, "erm", [0], 0, {"steps": steps}).settings["lr"] for steps in (800, 400, 200, 10)]
    assert rates == [3e-4, 3e-4, 6e-4, 3e-3]
    assert planning.spec(card, "erm", [0], 0, {"steps": 10, "lr": 1e-4}).settings["lr"] == 1e-4
