"""Captions say what stands behind a figure, and downloads hold it as numbers."""

import io

import pandas as pd
import pytest
from support import charts, words

import mlir_core as mlir
from mlir_core.analysis import geometry
from mlir_core.dashboard import saving
from mlir_core.views import captions

pytestmark = pytest.mark.slow


@pytest.fixture
def downloads(monkeypatch):
    """Each CSV that a page offers, by its file name."""
    offered = {}
    monkeypatch.setattr(saving, "button", lambda label, content, file, help=None: offered.update({file: content}))
    return lambda file: pd.read_csv(io.StringIO(offered[file]()))


@pytest.mark.parametrize(
    "name, query, caption",
    [
        ("compare", {}, "the mean of 5 seeds, "),
        ("compare", {"seeds": 3}, "the mean of 3 seeds, "),
        ("compare", {"seeds": 20}, "the mean of 5 of the 20 seeds asked for"),
        ("compare", {"backbone": "resnet18"}, "5 seeds (ERM, Invariance, Bilevel); 1 seed (ERM, fine-tuned, Bilevel,"),
        ("sweep", {"seeds": 10}, "Each cell is the mean of 5 of the 10 seeds asked for"),
        ("benchmark", {"trials": 10}, "standard error of 3 of the 10 trials asked for"),
        ("benchmark", {}, "standard error of 3 trials"),
    ],
)
def test_a_caption_counts_what_is_shown(name, query, caption, page, gallery):
    assert caption in words(page(name, wait=False, data="pacs", **query))


def test_a_seed_counts_once_it_is_finished_for_every_target(gallery):
    runs = mlir.sweep("pacs", method=["erm", "bilevel"], seeds=3).runs
    whole = captions.whole_seeds(runs[:-1], targets=4)
    assert len(whole) == 20 and captions.seeds(whole, 3) == "3 seeds (ERM); 2 of the 3 seeds asked for (Bilevel)"


def test_the_differences_download_as_numbers(page, gallery, downloads):
    page("compare", data="pacs", target="photo")
    accuracy = mlir.sweep("pacs", target="photo", seeds=5).table.groupby("method")["target_accuracy"].mean()
    table = downloads("differences.csv")
    assert table["Difference"][0] == pytest.approx(100 * (accuracy["invariance"] - accuracy["erm"]), abs=1e-4)
    assert (table["95% low"] < table["Difference"]).all() and (table["Difference"] < table["95% high"]).all()


def test_a_benchmark_downloads_as_numbers(page, gallery, downloads):
    page("benchmark", data="pacs")
    table, means = (
        downloads("benchmark-source.csv"),
        downloads("trials.csv").groupby("method")["target_accuracy"].mean(),
    )
    assert list(table.select_dtypes(exclude="number")) == ["Method (source rule)", "Finding"]
    assert table["Average"][0] == pytest.approx(100 * means["erm"], abs=1e-3)
    assert table["Against ERM"][2] == pytest.approx(100 * (means["bilevel"] - means["erm"]), abs=1e-3)


def test_every_run_includes_the_fine_tuned_ones(page, gallery, downloads):
    page("compare", data="pacs", backbone="resnet18")
    assert downloads("runs.csv")["variant"].fillna("frozen").value_counts().to_dict() == {"frozen": 15, "fine-tuned": 2}
    assert "fine-tuned" in set(downloads("curves.csv")["variant"])


def test_a_cell_outside_the_grid_is_not_called_selected(page, gallery):
    assert "Selected: α = 1, γ = 1" in words(page("sweep", alphas="0,1", gammas="1,3"))
    said = words(page("sweep", alphas="0,3", gammas="1,3"))
    assert "No cell is selected" in said and "Selected:" not in said and "Cuts through α = 0, γ = 1" in said


def test_adding_methods_loses_no_finding_and_every_line_has_its_final_accuracy(page, gallery):
    query = {"data": "pacs", "backbone": "resnet18", "target": "cartoon", "alpha": 10}
    table = mlir.sweep(mlir.load("pacs", "resnet18"), target="cartoon", alpha=10, seeds=5).table
    means = 100 * table.groupby("method")["target_accuracy"].mean()
    for names in ("erm,invariance,bilevel", "logistic,erm,invariance,bilevel,majority"):
        said = words(page("compare", **query, methods=names))
        assert f"Bilevel is {means['bilevel'] - means['invariance']:.1f} points above Invariance" in said
        assert f"ERM **{means['erm']:.1f}%**" in said
    said = words(page("compare", data="pacs", backbone="resnet18"))
    assert "ERM, fine-tuned **" in said and "Target accuracy, on frozen features" in said


def test_a_tie_is_claimed_only_of_the_pairs_that_were_compared():
    table = mlir.sweep("moons", target="D", alpha=0, gamma=0, seeds=2, steps=2).table
    assert "between the methods" in mlir.verdict(mlir.paired(table, ["target_accuracy"]), "target_accuracy")
    assert "pairs that were compared" in mlir.verdict(mlir.paired(table, ["target_accuracy"], "erm"), "target_accuracy")


def test_both_constant_answers_are_scored_where_classes_are_imbalanced(page, gallery):
    said = words(page("compare", data="heart"))  # 115 of Switzerland's 123 patients are ill
    assert "target's commonest class scores **93.5%**" in said and "sources' commonest class scores **6.5%**" in said


def test_the_bound_on_the_target_error_holds_on_colored_mnist(page, gallery):
    said = words(page("geometry", data="colored-mnist"))
    assert "Proposition 2's bound comes to: ERM" in said and "short of" not in said


def test_the_bounds_use_the_any_linear_measure_whichever_is_chosen(page, gallery):
    app = page("geometry", classifiers="bounded")
    assert "Proposition 2" in charts(app)[1] and "(bounded)" not in charts(app)[1]
    assert charts(app)[1] == charts(page("geometry", classifiers="any"))[1]
    assert "they always use the discrepancy of any linear classifier" in words(app)


def test_a_bound_that_falls_short_is_called_so_with_the_reason(page, gallery, monkeypatch):
    real = geometry.bounds
    monkeypatch.setattr(geometry, "bounds", lambda run, intrinsic, classes: real(run, -1, classes))
    said = words(page("geometry", data="colored-mnist"))
    assert "short of the measured" in said and "That is sampling noise" in said


@pytest.mark.parametrize(
    "name, query",
    [
        ("playground", {}),
        ("playground", {"lesson": "turned-moons", "guess": 0}),
        ("compare", {}),
        ("sweep", {}),
        ("geometry", {}),
    ],
)
def test_a_view_opens_on_the_bounded_measure_and_one_control_switches_it(name, query, page, gallery):
    app = page(name, **query)
    switched = charts(app)[: 1 if name == "geometry" else 2]  # the paper's bounds always use the any-linear measure
    assert all("(bounded)" in chart and "(any linear)" not in chart for chart in switched if "iscrep" in chart)
    assert "(bounded)" in charts(app)[0] and "Bounded discrepancy asks" in words(app)
    app.sidebar.radio[0].set_value("any").run()
    assert "(any linear)" in charts(app)[0] and "(bounded)" not in "".join(charts(app)) + words(app)
    assert "Any-linear discrepancy asks" in words(app) and not app.get("progress")


@pytest.mark.parametrize("classifiers, title", [("bounded", "(bounded)"), ("any", "(any linear)")])
def test_the_difference_map_and_the_benchmark_follow_the_chosen_measure(classifiers, title, page, gallery):
    app = page("sweep", show="difference", measure="source_discrepancy", classifiers=classifiers)
    assert title in charts(app)[0]
    assert f"Target–source discrepancy {title}" in words(page("benchmark", table="sets", classifiers=classifiers))


def test_a_sweep_maps_only_the_chosen_methods(page, gallery):
    app = page("sweep", data="pacs", methods="erm,invariance")
    assert "Sweep of invariance" in words(app) and len(charts(app)) == 2 and "Bilevel" not in "".join(charts(app))


def test_with_the_target_hidden_an_export_names_what_it_measures(page, gallery, downloads):
    page("benchmark", data="pacs", hide=1)
    assert downloads("benchmark-source-source-accuracy.csv").columns[0] == "Method (source rule; source accuracy)"
