"""A natural call does what it says, or raises InputError."""

import copy

import numpy as np
import pytest
from support import blobs, clinic

import mlir_core as mlir

QUICK = {"steps": 4, "checkpoints": 1}


@pytest.fixture
def results():
    return mlir.sweep("moons", target=["C", "D"], method=["erm", "invariance"], alpha=[0.1, 1], seeds=2, **QUICK)


def test_where_selects_by_any_column_of_the_table(results):
    table = results.table
    for chosen, query in [
        ({"method": "ERM"}, "method == 'erm'"),
        ({"seed": 1, "target": "d"}, "seed == 1 and target == 'D'"),
        ({"alpha": 1}, "alpha != 0.1"),
        ({"method": ["invariance"], "alpha": [0.1]}, "alpha == 0.1"),
    ]:
        assert (
            results.where(**chosen).table["target_accuracy"].tolist() == table.query(query)["target_accuracy"].tolist()
        )
    assert results.where(status="diverged").runs == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "call, cause",
    [
        (lambda r: r.where(gama=1), "no 'gama'"),
        (lambda r: r.where(gamma=1), "no 'gamma'"),
        (lambda r: r.where(alpha=5), "The values are: 0.1, 1.0"),
        (lambda r: r.where(method="bilevel"), "The values are: erm, invariance"),
        (lambda r: mlir.paired(r.table, ["accuracy"]), "no measure 'accuracy'"),
        (lambda r: mlir.paired(r.table, ["target_accuracy"], against="dann"), "no method 'dann'"),
        (lambda r: mlir.verdict(mlir.paired(r.table, "target_accuracy"), "target_acuracy"), "no measure"),
        (lambda r: mlir.analyse(mlir.load("offset"), r.runs, mlir.GEOMETRY), "exactly those data"),
        (lambda r: mlir.confirm("offset", r, "invariance", "erm", alpha=1), "the data that the sweep was run on"),
    ],
)
def test_a_misspelt_or_mismatched_argument_is_refused(call, cause, results):
    with pytest.raises(mlir.InputError, match=cause):
        call(results)


def test_a_method_may_be_named_in_any_case(results):
    assert mlir.paired(results.table, ["target_accuracy"], against="ERM")["seeds"].tolist() == [2, 2]


def test_an_option_that_cannot_apply_is_refused(tmp_path, image_folder):
    np.savez(tmp_path / "a.npz", **dict(zip(["features", "labels", "domains"], blobs())))
    clinic().to_csv(tmp_path / "t.csv", index=False)
    for data, options, cause in [
        (tmp_path / "t.csv", {"backbone": "resnet18"}, "only to image files"),
        (tmp_path / "t.csv", {"sheet": "A"}, "'sheet' does not apply"),
        (tmp_path / "t.csv", {"ignor": "pulse"}, "'ignor' is not a way to read data"),
        (tmp_path / "t.csv", {"keep": "puls"}, "no column 'puls'"),
        (tmp_path / "t.csv", {"missing": {"puls": 0}}, "no column 'puls'"),
        (tmp_path / "t.csv", {"shift": 2}, "Only the 2-D sets"),
        (tmp_path / "a.npz", {"ignore": "age"}, "no column 'age'"),
        (tmp_path / "a.npz", {"label_column": "y"}, "'label_column' does not apply"),
        (clinic(), {"encoding": "cp1250"}, "'encoding' does not apply"),
        (image_folder, {"ignore": "a"}, "'ignore' does not apply"),
        ("moons", {"missing": 0}, "'missing' does not apply"),
    ]:
        with pytest.raises(mlir.InputError, match=cause):
            mlir.load(data, **options)
    assert mlir.load(tmp_path / "a.npz", ignore="#2").features.shape == (240, 4)
    with pytest.raises(mlir.InputError, match="predict takes one method"):
        mlir.predict("moons", target="D", method=["erm", "bilevel"])
    with pytest.raises(mlir.InputError, match="Several values of gamma"):
        mlir.sweep("moons", method=["erm", "invariance"], gamma=[1, 2])


def test_loaded_data_cannot_be_changed_under_their_fingerprint():
    x, y, d = blobs()
    assembled = mlir.assemble("blobs", x, y, d)
    x[:] = 0
    assert assembled.features.all()
    for data in (mlir.load(clinic()), mlir.load("moons"), assembled, copy.deepcopy(assembled)):
        for array in (data.features, data.labels, data.domains):
            with pytest.raises(ValueError, match="read-only"):
                array[0] = 1
