"""The bounded discrepancy, against answers that are known without the probe."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

import mlir_core as mlir
from mlir_core import store

rng = np.random.default_rng
COLUMNS = ["source_bounded_discrepancy", "target_bounded_discrepancy", "bounded_noise_floor"]
QUICK = {"target": "D", "method": "erm", "seeds": 1, "steps": 20}


def two_domains(rows, classes=2):
    return np.arange(rows) % classes, np.arange(rows) // (rows // 2)


def test_a_domain_against_itself_reads_near_0():
    y, d = two_domains(120_000)
    z = rng(0).normal(size=(120_000, 4)) + 2 * y[:, None] - 1
    assert mlir.discrepancy(z, y, d, bounded=True).max() < 0.04


@pytest.mark.parametrize("value", [0.0, 3.0])
def test_a_collapsed_embedding_reads_0(value):
    y, d = two_domains(600, classes=3)
    assert mlir.discrepancy(np.full((600, 8), value), y, d, bounded=True).max() < 1e-5


@pytest.mark.slow
@pytest.mark.parametrize("shift, spread", [(0.5, 1), (2, 1), (5, 0.3), (0, 4)])
def test_it_matches_a_brute_force_search_of_the_ball(shift, spread):
    """With two classes only the difference of their weights counts, which fills a disc of radius √2."""
    y, d = two_domains(80_000)
    sign = 2 * y - 1
    z = sign + shift * d + np.where(d, spread, 0.5) * rng(0).normal(size=len(y))
    gaps = []
    for length in np.linspace(0.5, 2**0.5, 3):
        for angle in np.linspace(0, 2 * np.pi, 90):
            loss = np.logaddexp(0, -sign * length * (np.cos(angle) * z + np.sin(angle)))
            gaps.append(abs(loss[d == 0].mean() - loss[d == 1].mean()))
    assert mlir.discrepancy(z, y, d, bounded=True)[0, 1] == pytest.approx(max(gaps), rel=0.04, abs=0.02)


def test_with_three_classes_it_matches_a_constrained_optimiser():
    y, d = two_domains(6000, classes=3)
    z = rng(1).normal(size=(2, 3, 2))[d, y] + 0.3 * rng(0).normal(size=(len(y), 2))

    def gap(weights, direction):
        log_p = special.log_softmax(np.c_[z, np.ones(len(y))] @ weights.reshape(3, 3), axis=1)[np.arange(len(y)), y]
        return direction * (log_p[d == 0].mean() - log_p[d == 1].mean())

    ball = optimize.NonlinearConstraint(lambda weights: weights @ weights, 0, 1)
    ends = [optimize.minimize(gap, np.zeros(9), direction, constraints=ball).fun for direction in (1, -1)]
    assert mlir.discrepancy(z, y, d, bounded=True)[0, 1] == pytest.approx(-min(ends), rel=0.04)


@pytest.mark.parametrize("width, radius", [(1, 1), (16, 1), (64, 0.5)])
def test_swapped_labels_read_the_radius_times_the_margin(width, radius):
    """At logit m the two losses differ by exactly m, and the ball allows m = √2 × radius × |z|."""
    y, d = two_domains(400)
    z = np.outer(3 * (2.0 * (y ^ d) - 1), np.eye(width)[0])
    assert mlir.discrepancy(z, y, d, bounded=True)[0, 1] == pytest.approx(2**0.5 * radius * 3, rel=1e-3)


def test_shrinking_the_telling_direction_lowers_it_and_leaves_the_other_measure_alone():
    y, d = two_domains(2000)
    z = rng(0).normal(size=(2000, 2)) + 4 * np.c_[y, y ^ d] - 2
    shrunk = z * [1, 0.01]
    assert (
        mlir.discrepancy(z, y, d, bounded=True)[0, 1] > 2 and mlir.discrepancy(shrunk, y, d, bounded=True)[0, 1] < 0.1
    )
    assert mlir.discrepancy(shrunk, y, d)[0, 1] > 0.9


@pytest.mark.slow
def test_it_falls_where_invariance_lifts_the_accuracy():
    table = mlir.sweep("offset", target="D", shift=2, method=["erm", "invariance"], alpha=3, seeds=2).table
    erm, invariance = (own.mean(numeric_only=True) for _, own in table.groupby("method"))
    assert invariance["target_accuracy"] > erm["target_accuracy"] + 0.3
    assert erm["target_bounded_discrepancy"] > 1.5 and invariance["target_bounded_discrepancy"] < 0.4
    assert min(erm["target_discrepancy"], invariance["target_discrepancy"]) > 0.8


def test_every_run_is_measured_in_one_ball_whatever_its_own_bound():
    table = mlir.sweep("moons", target="D", method="invariance", alpha=0, bound=[1, 10], seeds=1, steps=20).table
    assert table[COLUMNS].iloc[0].tolist() == pytest.approx(table[COLUMNS].iloc[1].tolist(), abs=1e-4)


@pytest.mark.parametrize("pruned", [False, True])
def test_a_run_that_was_stored_without_it_gains_it_and_keeps_its_other_figures(pruned, trained, command):
    before = mlir.sweep("moons", **QUICK).curves
    for key in store.keys("probe"):
        if "bounded_discrepancy" in store.read("probe", key).arrays:
            store.remove("probe", key)
    if pruned:
        command("cache", "prune", "weights")
    after = mlir.sweep("moons", **QUICK).curves
    pd.testing.assert_frame_equal(after[before.columns].drop(columns=COLUMNS), before.drop(columns=COLUMNS))
    np.testing.assert_allclose(after[COLUMNS], before[COLUMNS], atol=0.01)
    assert len(trained) == 1 + pruned and ("probed_repeat" in after) == pruned
