import numpy as np
import pytest
import torch
from scipy import stats

import mlir_core as mlir
from mlir_core.analysis import geometry, probe, probe_training
from mlir_core.data import builtin, fresh
from mlir_core.experiments import measuring
from mlir_core.methods.model import with_ones
from mlir_core.store import Entry

rng = np.random.default_rng


def test_the_probe_reads_0_for_twins_and_1_for_swapped_labels():
    y, d = np.arange(12_000) % 2, np.arange(12_000) // 4000
    z = rng(0).normal(size=(12_000, 4)) + 6 * y[:, None]
    matrix = mlir.discrepancy(z, np.where(d == 2, 1 - y, y), d)
    assert matrix[0, 1] < 0.05 and np.diag(matrix).max() < 0.07
    assert matrix[0, 2] > 0.97 and (matrix == matrix.T).all()


@pytest.mark.parametrize("shift, noise", [(1.0, 0.5), (2.0, 0.5), (3.0, 1.0), (5.0, 0.3)])
def test_the_probe_matches_a_brute_force_search_in_one_dimension(shift, noise):
    y, d = np.arange(8000) % 2, np.arange(8000) // 4000
    z = 2 * y - 1 + shift * d + noise * rng(0).normal(size=8000)
    wrong = (z > np.linspace(-6, 9, 600)[:, None]) != y  # every threshold; its mirror image has the same gap
    best = np.abs(wrong[:, d == 0].mean(1) - wrong[:, d == 1].mean(1)).max()
    assert mlir.discrepancy(z, y, d)[0, 1] == pytest.approx(best, abs=0.05)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_probes_shortcuts_match_autograd_on_rows_whitened_another_way(classes):
    z = torch.tensor(rng(0).normal(size=(60, 3)) @ rng(2).normal(size=(3, 3)) + 2)
    y = torch.tensor(rng(1).integers(classes, size=60))
    shares = torch.tensor([1.0, -1.0]).double().repeat_interleave(30) / 30
    rows = with_ones(z.T[None])
    found = probe_training.train(rows, y[None], shares[None], classes)[:, 0] @ rows[0]

    variance, axes = torch.linalg.eigh(z.T.cov(correction=0))
    white = with_ones(((z - z.mean(0)) @ axes / (variance + 0.001**2 * z.square().mean()).sqrt()).T)

    def means(n):
        centred = white[:-1, :n] - white[:-1, :n].mean(1, keepdim=True)
        towards = torch.stack([classes * centred[:, y[:n] == label].sum(1) / n for label in range(classes)])
        return torch.cat([towards, -towards @ white[:-1, :n].mean(1, keepdim=True)], 1)

    def climb(weights, sharp, steps, length):
        uphill = 0
        for _ in range(steps):
            p = (weights.requires_grad_() @ white).softmax(0)[y, range(60)]
            objective = (shares * p if sharp else shares.abs() * p.where(shares > 0, 1 - p).log()).sum()
            uphill = 0.8 * uphill + torch.autograd.grad(objective, weights)[0]
            weights = weights.detach() + length * classes**0.5 * uphill / uphill.norm()
        return weights

    of_both = climb(climb(means(60), False, 15, 0.2), True, 10, 0.5)
    of_first = climb(2 * classes**0.5 * means(30) / means(30).norm(), True, 20, 0.5)
    torch.testing.assert_close(found, torch.stack([of_both, of_first]) @ white, atol=1e-3, rtol=0)


def test_a_class_that_one_domain_lacks_leaves_the_probe_alike_in_either_order():
    y, d = np.r_[np.arange(400) % 2, np.full(400, 2)], np.r_[np.arange(400) // 200, np.ones(400, int)]
    z = np.c_[np.where(d, 1 - y, y) == 1, y == 2] + 0.05 * rng(0).normal(size=(800, 2))  # the shared labels are swapped
    assert mlir.discrepancy(z, y, d)[0, 1] > 0.95 and mlir.discrepancy(z, y, 1 - d)[0, 1] > 0.95
    z[d == 0] = rng(1).normal(size=(200, 2))  # now a probe can choose only how it fares on the second domain
    assert mlir.discrepancy(z, y, d)[0, 1] == pytest.approx(mlir.discrepancy(z, y, 1 - d)[0, 1], abs=1e-3)


def test_probing_runs_together_changes_nothing_even_if_they_start_alike():
    y, d = np.arange(400) % 2, np.arange(400) // 200
    shifts = np.array([[0, 1], [0, 4], [4, 2]])[:, :, None, None]  # three runs, two checkpoints
    z, start = (rng(0).normal(size=(3, 400)) + 3 * y + shifts * d).astype(np.float32), np.zeros((2, 2, 4), np.float32)
    runs = [Entry(arrays={"z": own, "labels": y, "domains": d, "classifier": start}) for own in z]
    alone = np.concatenate([probe.matrices([run], 2) for run in runs])
    np.testing.assert_allclose(probe.matrices(runs, 2), alone, atol=0.04)
    assert alone[0, 0, 0, 1] < 0.15 and alone[1, 1, 0, 1] > 0.4


def test_only_the_unweighted_probe_sees_label_shift():
    d = np.arange(4000) // 2000
    y = rng(0).random(4000) < np.where(d, 0.9, 0.1)
    z = rng(1).normal(size=(4000, 2)) + 3 * y[:, None]
    assert mlir.discrepancy(z, y, d)[0, 1] < 0.1
    assert mlir.discrepancy(z, y, d, weighted=False)[0, 1] == pytest.approx(0.8, abs=0.05)


@pytest.mark.parametrize("mixture, distance", [([0.7, 0.3, 0, 0], 0), ([0.2, 0.3, 0.5, 0], 0), ([0, 0, 0, 1], 1)])
def test_the_nearest_mixture_of_a_known_mixture(mixture, distance):
    d, y = np.repeat(np.arange(4), 1500), rng(2).integers(2, size=6000)
    part = np.where(d < 3, d, rng(0).choice(4, 6000, p=mixture))
    z = np.eye(4)[part] * (2 * y - 1)[:, None] + 0.05 * rng(1).normal(size=(6000, 4))  # each part has its own axis
    run = Entry(arrays={"z": z.T[None], "labels": y, "domains": d, "classifier": np.zeros((1, 2, 5), np.float32)})
    nearest = geometry.measure(run, 4, [0, 1, 2]).meta["3"]
    weights, found = np.array(nearest["weights"]), nearest["intrinsic"]
    assert found == pytest.approx(distance, abs=0.08)
    assert weights.sum() == pytest.approx(1, abs=2e-4) and (distance or np.allclose(weights, mixture[:3], atol=0.06))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["moons", "digits"])
def test_shrinking_or_turning_a_stored_embedding_leaves_the_reading_alone(name):
    runs = mlir.sweep(name, target=mlir.load(name).card.domain_names[-1], method="erm", seeds=1, checkpoints=1).runs
    run = measuring.probed_rows(mlir.load(name), runs[0].spec)
    z = run["z"].astype(np.float32)
    axes = np.linalg.svd(z[0] - z[0].mean(1, keepdims=True), full_matrices=False)[0]
    turn = stats.ortho_group.rvs(len(axes), random_state=0)
    shrunk = [axes * np.where(np.arange(len(axes)) == k, 0.1, 1) @ axes.T for k in range(3)]
    changed = [Entry(arrays=run.arrays | {"z": (one @ z).astype(np.float32)}) for one in [turn, 0.01 * turn, *shrunk]]
    before = probe.matrices([run], 4)
    between_domains = ~np.eye(4, dtype=bool)
    assert before.max() > 0.3 and np.abs(probe.matrices(changed, 4) - before)[..., between_domains].max() < 0.05


@pytest.mark.parametrize("factor", [0.1, 1e-2, 1e-3])
def test_hiding_the_telling_direction_of_an_array_by_shrinking_it_does_not_work(factor):
    y, d = np.arange(1600) % 2, np.arange(1600) // 800
    z = rng(0).normal(size=(1600, 6)) + np.outer(3 * y, np.eye(6)[0]) + np.outer(3 * (y ^ d), np.eye(6)[1])
    hidden = (z * [1, factor, 1, 1, 1, 1]) @ stats.ortho_group.rvs(6, random_state=1)
    best = stats.norm.cdf(1.5) - stats.norm.cdf(-1.5)  # of a threshold on that direction alone
    assert mlir.discrepancy(hidden, y, d)[0, 1] == pytest.approx(best, abs=0.04)
    assert mlir.discrepancy(hidden, y, d)[0, 1] == pytest.approx(mlir.discrepancy(z, y, d)[0, 1], abs=0.01)


def test_an_array_with_more_columns_than_rows_is_still_measured():
    y, d = np.arange(600) % 2, np.arange(600) // 300
    z = rng(0).normal(size=(600, 1000)) + (y ^ d)[:, None]
    assert mlir.discrepancy(z, y, d)[0, 1] > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("name", builtin.PLANES)
def test_a_generated_domain_against_itself_is_steady_and_no_mixture_is_farther_than_a_source(name):
    data = mlir.load(name)
    for weighted in (True, False):
        runs = mlir.sweep(data, target="D", method=["erm", "invariance"], seeds=3, steps=100, weighted=weighted).runs
        itself = np.array([run.discrepancy.diagonal(0, 1, 2) for run in runs])
        assert itself.std() < 0.02 and 0 < itself.mean() < 0.02
    for run, entry in zip(runs, mlir.analyse(data, runs, mlir.GEOMETRY), strict=True):
        assert entry.meta["3"]["intrinsic"] <= run.with_geometry(entry).discrepancy[-1, 3, :3].min() + 1e-4


@pytest.mark.slow
@pytest.mark.parametrize("name", ["shortcut", "proportions", "digits"])
def test_the_geometry_obeys_the_triangle_inequality_and_bounds_the_target_error(name):
    data = mlir.load(name)
    runs = mlir.sweep(data, target=data.card.domain_names[-1], seeds=1, steps=60, checkpoints=2, weighted=False).runs
    for run, entry in zip(runs, mlir.analyse(data, runs, mlir.GEOMETRY), strict=True):
        pooled = run.with_geometry(entry)
        for matrices, own_pair in [
            (pooled.discrepancy, run.discrepancy),
            (pooled.bounded_discrepancy, run.bounded_discrepancy),
        ]:
            assert (matrices >= own_pair - 0.005).all()  # each pair's own probe is among those scored
            between = matrices * (1 - np.eye(4))
            assert (between[:, :, None, :] <= between[:, :, :, None] + between[:, None, :, :] + 1e-6).all()
        sides = mlir.bounds(pooled, entry.meta["3"]["intrinsic"], 2).query("proposition == 2").groupby("side")["value"]
        assert sides.sum()["bound"] >= sides.sum()["bounded"]


def test_without_a_shift_every_pair_reads_as_a_domain_against_itself():
    runs = mlir.sweep("moons", target="D", method="erm", shift=0, seeds=2, steps=50).runs
    assert np.mean([run.discrepancy for run in runs]) < 0.02


def test_fresh_rows_have_their_formulas_distribution():
    rows = fresh.samples("offset", {"shift": 1, "sources": 3}, [256], seed=0)
    for domain, c in enumerate([-1, 0, 1, 4]):
        x = rows["x"][(rows["domains"] == domain) & (rows["labels"] == 1)]
        assert stats.kstest(x[:, 0], stats.norm(1, 0.7).cdf).statistic < 0.025  # random rows would give about 0.05
        assert stats.kstest(x[:, 1], stats.norm(0.8 + c, 0.25).cdf).statistic < 0.025
        assert abs(np.corrcoef(x.T)[0, 1]) < 0.08
    rows = fresh.samples("proportions", {"shift": 1, "sources": 3}, [64], seed=0)
    shares = [np.average(rows["labels"], weights=rows["mass"] * (rows["domains"] == k)) for k in range(4)]
    assert shares == pytest.approx([0.1, 0.5, 0.9, 0.95])
