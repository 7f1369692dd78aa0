import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats
from sklearn.metrics import roc_auc_score
from support import blobs

import mlir_core as mlir
from mlir_core.analysis import geometry, probe, projection, selection, statistics
from mlir_core.data.domains import assemble
from mlir_core.experiments import analyses
from mlir_core.results import Run, Spec
from mlir_core.store import Entry
from mlir_core.training.evaluation import auc

rng = np.random.default_rng


def test_the_probe_reads_0_for_twins_and_1_for_swapped_labels():
    y, d = np.arange(12_000) % 2, np.arange(12_000) // 4000
    z = rng(0).normal(size=(12_000, 4)) + 6 * y[:, None]
    matrix = mlir.discrepancy(z, np.where(d == 2, 1 - y, y), d)
    assert matrix[0, 1] < 0.05 and np.diag(matrix).max() < 0.07
    assert matrix[0, 2] > 0.97 and (matrix == matrix.T).all()


@pytest.mark.parametrize("shift, noise", [(1.0, 0.5), (2.0, 0.5), (3.0, 1.0)])
def test_the_probe_matches_a_brute_force_search_in_one_dimension(shift, noise):
    y, d = np.arange(8000) % 2, np.arange(8000) // 4000
    z = 2 * y - 1 + shift * d + noise * rng(0).normal(size=8000)
    wrong = (z > np.linspace(-6, 9, 600)[:, None]) != y  # every threshold; its mirror image has the same gap
    best = np.abs(wrong[:, d == 0].mean(1) - wrong[:, d == 1].mean(1)).max()
    assert mlir.discrepancy(z, y, d)[0, 1] == pytest.approx(best, abs=0.05)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_probes_shortcuts_match_autograd_and_torchs_adam(classes, monkeypatch):
    monkeypatch.setattr(probe, "SMOOTH", (5, 0.1))
    monkeypatch.setattr(probe, "SHARP", (5, 0.3))
    start, z, shares = (torch.tensor(rng(0).normal(size=shape)) for shape in [(2, classes, 4), (2, 4, 30), (2, 3, 30)])
    y = torch.tensor(rng(1).integers(classes, size=(2, 30)))
    found, weights = probe.fit(start, z, y, shares), start[:, None].repeat(1, 3, 1, 1).requires_grad_()
    for sharp, (steps, rate) in enumerate([probe.SMOOTH, probe.SHARP]):
        adam = torch.optim.Adam([weights], rate, maximize=True)
        for _ in range(steps):
            p = (weights @ z[:, None]).softmax(2).take_along_dim(y[:, None, None], 2)[:, :, 0]
            adam.zero_grad()
            (shares * p if sharp else shares.abs() * p.where(shares > 0, 1 - p).log()).sum().backward()
            adam.step()
        torch.testing.assert_close(found[sharp], weights.detach(), atol=1e-3, rtol=0)
    torch.testing.assert_close(probe.fit(start, z, y, shares[:, 1]), found[:, :, 1])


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
    weights, found = geometry.nearest_mixture(run, [0, 1, 2], 3)
    assert found == pytest.approx(distance, abs=0.08)
    assert weights.sum() == pytest.approx(1) and (distance or np.allclose(weights, mixture[:3], atol=0.06))


def test_the_map_keeps_distances_that_fit_in_a_plane():
    points = rng(0).random((5, 2))
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    places = geometry.domain_map(np.stack([distances / 2, distances]))
    np.testing.assert_allclose(np.linalg.norm(places[1][:, None] - places[1], axis=2), distances, atol=1e-6)
    np.testing.assert_allclose(2 * places[0], places[1], atol=1e-6)


def logged(source, target_20, target=3, sources=(0, 1, 2), discrepancy=None):
    accuracy = np.zeros((3, 4, 2))
    accuracy[:, :, 1], accuracy[:, target] = np.array(source)[:, None], np.array(target_20)[:, None]
    spec = Spec("data", list(sources), "erm", 0, {"width": 8}, "1/1")
    return Run(
        spec,
        target,
        "x",
        list("abcd"),
        "ok",
        np.array([1, 2, 3]),
        accuracy,
        np.full((4, 2), [800, 200]),
        np.zeros(4),
        discrepancy,
    )


def test_the_terms_of_the_bounds_by_hand():
    terms = geometry.bounds(logged([0.9] * 3, [0.6] * 3, discrepancy=np.full((3, 4, 4), 0.1)), 0.25, 2)
    sampling = 4 * np.sqrt((8 * 9 * np.log(2 * np.e * 100 / 9) + 8 * np.log(400)) / 100)
    assert terms["value"].tolist() == pytest.approx(
        [0.25, 0.1, 0.2, sampling, np.sqrt(np.log(100) / 6), 0.4, 0.25, 0.1, 0.2]
    )


def test_the_three_rules_choose_differently():
    def left_out(accuracy):
        return [logged([0] * 3, accuracy, target=k, sources={0, 1, 2} - {k}) for k in range(3)]

    draws = [
        (logged([0.5, 0.9, 0.6], [0.1, 0.2, 0.3]), left_out([0.1, 0.1, 0.1])),  # the sources' best, at checkpoint 1
        (logged([0.5, 0.6, 0.7], [0.99, 0.2, 0.4]), left_out([0.8, 0.1, 0.1])),  # the target's best, but not at the end
        (logged([0.5, 0.6, 0.8], [0.1, 0.2, 0.5]), left_out([0.1, 0.1, 0.7])),  # the target's best at the end
    ]
    assert {rule: selection.select(rule, draws) for rule in selection.RULES} == {
        "source": (0, 1),
        "leave-one-out": (1, 0),
        "oracle": (2, 2),
    }


def test_paired_intervals_are_students_and_a_tie_is_called_a_tie():
    base = rng(0).random(6)
    values = {"erm": base, "invariance": base + 0.05 + 0.01 * rng(1).normal(size=6), "bilevel": base}
    table = pd.concat(
        pd.DataFrame({"method": m, "seed": range(6), "target": "D", "target_accuracy": v}) for m, v in values.items()
    )
    found = statistics.paired(table, ["target_accuracy"], "erm")
    assert found[["low", "high"]].iloc[0].tolist() == pytest.approx(
        stats.ttest_rel(values["invariance"], base).confidence_interval()
    )
    assert found["finding"].tolist() == ["higher", "no detectable difference"]
    assert "too few seeds" in statistics.verdict(
        statistics.paired(table[table["seed"] == 0], ["target_accuracy"]), "target_accuracy"
    )


def test_auc_with_ties():
    scores, labels = rng(0).integers(5, size=50), rng(1).integers(2, size=50)
    assert auc(scores, labels) == pytest.approx(roc_auc_score(labels, scores))


@pytest.mark.parametrize("constant", [False, True])
def test_twelve_points_or_constant_features_can_be_projected(constant):
    x, y, d = blobs(domains=3, classes=2, rows=4)
    data = assemble("few", x * (not constant), y, d)
    runs = mlir.sweep(data, target="2", seeds=1, steps=5).runs
    views = [
        view for inputs in (False, True) for view in mlir.analyse(data, runs, analyses.projection("tsne", 30, inputs))
    ]
    assert len(views) == 6 and all(np.abs(view["xy"]).max() <= 1000 and len(view["xy"]) == 6 for view in views)


def test_neighbours_are_the_nearest_other_source_rows():
    z = np.array([[0.0], [1], [3], [7], [15], [31], [2.9]])
    found = projection.nearest_sources(z, np.arange(7) < 6)
    assert found[6].tolist() == [2, 1, 0, 3] and found[0].tolist() == [1, 2, 3, 4]
