import numpy as np
import pytest
import torch
from scipy import stats

import mlir_core as mlir
from mlir_core.brain import explanations, scans, simulated, study, xg
from mlir_core.experiments import planning
from mlir_core.training import runs


def test_a_row_holds_the_correlations_whatever_the_length():
    series = np.random.default_rng(0).normal(size=(78, 6))
    series[:, 2] = 0.1
    row, varying = scans.row(series), [0, 1, 3, 4, 5]
    expected = np.corrcoef(series[:, varying].T)
    np.testing.assert_allclose(row[np.ix_(varying, varying)], expected - np.eye(5), atol=1e-6)
    np.testing.assert_allclose(row[varying, 6:] @ row[varying, 6:].T, expected, atol=1e-6)
    assert np.abs(row[2]).max() < 1e-6


def test_the_xg_terms_by_their_formulas():
    connectivity, y = (
        torch.rand(2, 5, 4, 4, generator=torch.Generator().manual_seed(0)).double(),
        torch.tensor([[0, 1, 1, 0, 1]] * 2),
    )
    difference = (
        (connectivity[:, y[0] == 1].mean(1) - connectivity[:, y[0] == 0].mean(1))
        .abs()
        .numpy()[:, *np.triu_indices(4, 1)]
    )
    explained = xg.explanation(connectivity, y)
    np.testing.assert_allclose(explained, difference / difference.max(1, keepdims=True), atol=2e-4)
    a, b = explained.numpy()
    assert xg.dice(explained)[0, 1] == pytest.approx(2 * a @ b / (a @ a + b @ b))
    assert xg.entropy(explained)[0] == pytest.approx(stats.bernoulli(a).entropy().mean())


@pytest.mark.slow
def test_each_xg_term_can_be_switched_off():
    data = mlir.load("brains")

    def gates(method, **weights):
        spec = planning.spec(data.card, method, [5], 0, {"steps": 3, "batch": 4, "checkpoints": 1, **weights})
        return runs.train([(data, spec)])["weights", spec.key]["gate"]

    without = gates("site-split")
    np.testing.assert_allclose(gates("site-split-xg", sparsity=0, agreement=0), without, atol=1e-7)
    assert not any(
        np.allclose(gates("site-split-xg", **{off: 0}), without, atol=1e-5) for off in ("sparsity", "agreement")
    )


@pytest.mark.slow
def test_the_explanation_finds_the_planted_edges_far_above_chance():
    table = study.run(mlir.load("brains"), "site F", seeds=1)
    chance = len(simulated.PLANTED) / (simulated.REGIONS * (simulated.REGIONS - 1) / 2)
    assert len(table) == 4 and table["precision"].min() > 50 * chance and table["accuracy"].min() > 0.7


def test_ridge_is_accurate_on_a_small_study_with_unequal_classes():
    """A fixed penalty of 1,000 would leave only the intercept, and so one answer for all."""
    rng = np.random.default_rng(0)
    patient = np.r_[np.arange(30) % 3 == 0, np.arange(20) % 2 == 0]
    series = rng.normal(size=(50, 60, 8))
    series[patient, :, 1] += 2 * series[patient, :, 0]
    sites = np.repeat(["A", "B", "C"], [15, 15, 20])
    data = scans.as_domains("small", np.stack([scans.row(one) for one in series]), patient, sites, content=[])
    assert explanations.ridge(data, np.arange(30), np.arange(30, 50)) == {"accuracy": 1, "auc": 1}


@pytest.mark.slow
def test_the_three_methods_train_the_graph_network():
    table = mlir.sweep("brains", target="site F", seeds=1, steps=40).table
    assert len(table) == 3 and table["target_auc"].min() > 0.65


def test_an_abide_folder(tmp_path):
    rng, rows = np.random.default_rng(0), ["SITE_ID,FILE_ID,DX_GROUP", "NYU,no_filename,1"]
    (folder := tmp_path / "scans" / "rois_aal").mkdir(parents=True)
    for k, site in enumerate(["UM_1", "UM_2", "NYU", "NYU", "MAX_MUN", "MAX_MUN", "NYU"]):
        np.savetxt(folder / f"S_{k}_rois_aal.1D", rng.normal(size=(78 + 30 * k, 5)), header="#1\t#2", delimiter="\t")
        rows.append(f"{site},S_{k},{1 + k % 2}")
    (folder / "S_6_rois_aal.1D").write_text("")
    with pytest.raises(mlir.InputError, match="no phenotype table"):
        mlir.load(folder.parent)
    (folder.parent / "Phenotypic.csv").write_text("\n".join(rows))
    data = mlir.load(folder.parent)
    assert data.card.domain_names == ["MAX_MUN", "NYU", "UM"] and data.features.shape == (6, 5, 10)
    assert [data.card.class_names[label] for label in data.labels[:2]] == ["patient", "control"]
    assert (
        "S_6_rois_aal.1D" in data.card.notes[0] and "1 rows of the phenotype table have no scan" in data.card.notes[1]
    )


@pytest.mark.slow
def test_real_scans_train(shared):
    data = mlir.load(shared / "abide-sample")
    assert data.features.shape == (24, 200, 232) and len(data.card.domain_names) == 4
    assert study.run(data, "UCLA", seeds=1, steps=2, batch=4)["auc"].notna().sum() == 4
