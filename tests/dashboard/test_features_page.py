"""Target against sources."""

import json

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from support import blobs, charts, words

import mlir_core as mlir
from mlir_core import plots
from mlir_core.analysis import projection
from mlir_core.data.assembly import assemble
from mlir_core.experiments import analyses
from mlir_core.models import trained
from mlir_core.plots.features import Look

pytestmark = pytest.mark.slow


@pytest.fixture
def pictured():
    x, y, d = blobs(rows=150)
    data = assemble("blobs", x + np.random.default_rng(0).normal(size=x.shape), y, d)
    run = mlir.sweep(data, target="3", method="erm", seeds=1, steps=30).runs[0]
    return data, trained.of_run(data.card, run.spec), mlir.analyse(data, [run], analyses.projection("pca"))[0]


def test_the_rings_are_on_the_rows_that_the_model_gets_wrong(pictured):
    data, model, view = pictured
    wrong = model.predict(data.features[view["rows"]]) != data.labels[view["rows"]].astype(str)
    figure = plots.pictures(data.card, {"ERM": view}, 3, look=Look("target", rings=True))
    rings = next(trace for trace in figure.data if trace.marker.symbol == "circle-open")
    assert 5 < wrong.sum() < len(wrong) / 2 and np.array_equal(np.c_[rings.x, rings.y], view["xy"][wrong])


def test_the_share_is_a_nearest_neighbour_classifiers_accuracy(pictured):
    data, model, view = pictured
    z, y, is_target = model.transform(data.features[view["rows"]]), view["labels"], view["domains"] == 3
    expected = KNeighborsClassifier(1).fit(z[~is_target], y[~is_target]).score(z[is_target], y[is_target])
    assert 0.4 < expected < 1 and projection.neighbour_agreement(view, 3) == pytest.approx(expected, abs=0.007)


@pytest.mark.parametrize("colour, count", [("target", 2), ("class", 3), ("domain", 4)])
def test_each_colouring_has_its_own_number_of_colours(colour, count, pictured):
    data, _, view = pictured
    figure = plots.pictures(data.card, {"ERM": view}, 3, look=Look(colour))
    assert len({one for trace in figure.data if trace.customdata for one in np.ravel(trace.marker.color)}) == count


def test_before_training_is_the_backbones_own_features(gallery):
    data = mlir.load("pacs", "dinov2-small")
    runs = mlir.sweep(data, target="sketch", method="erm", seeds=1).runs
    view = mlir.analyse(data, runs, analyses.projection("pca", inputs=True))[0]
    x, y, is_target = data.features[view["rows"]], data.labels[view["rows"]], view["domains"] == 3
    expected = KNeighborsClassifier(1).fit(x[~is_target], y[~is_target]).score(x[is_target], y[is_target])
    assert projection.neighbour_agreement(view, 3) == pytest.approx(expected)


def titles(app):
    return [note["text"] for note in json.loads(charts(app)[0])["layout"]["annotations"]]


def test_the_figures_beside_a_picture_are_compares_and_no_control_changes_them(page, gallery):
    usual = titles(page("features", data="pacs"))
    row = mlir.sweep("pacs", target="sketch", method="bilevel", seeds=1).table.iloc[0]
    any_linear = titles(page("features", data="pacs", classifiers="any"))
    for shown, measure in [(usual, "bounded_discrepancy"), (any_linear, "discrepancy")]:
        assert f"<b>{row[f'target_{measure}']:.2f}</b>, among sources <b>{row[f'source_{measure}']:.2f}</b>" in shown[3]
    assert "among sources" in any_linear[0] and "among sources" not in usual[0]
    assert "The network's input" in usual[0] and all("%" in title for title in usual)
    assert titles(page("features", data="pacs", perplexity=5, colour="class")) == usual
    assert titles(page("features", data="pacs", panel="bilevel")) == usual[3:]
    assert not [title for title in titles(page("features", data="pacs", hide=1)) if "%" in title or "target" in title]


def test_without_the_images_a_point_is_named_and_the_download_is_offered(page, gallery):
    data = mlir.load("pacs", "resnet18")
    panel, row = json.loads(charts(page("features", data="pacs"))[0])["data"][3]["customdata"][0]
    app = page("features", data="pacs", point=f"{panel},{row}")
    domain, label, name = data.paths[row].split("/")
    assert app.text[0].value == f"Picked: {label} · {domain}\n{name}" and len(app.text) == 5
    assert "mlir-dg download pacs" in words(app) and not any(button.label == "Start" for button in app.button)
    assert any(button.label == "Start" for button in app.checkbox[0].check().run().button)


def test_fine_tuned_pictures_that_need_the_images_do_not_hold_up_the_others(page, gallery):
    app = page("features", data="pacs", backbone="resnet18", methods="erm", perplexity=2)
    assert "Fine-tuning goes beyond" in words(app)
    assert ["PCA for now" in title for title in titles(app)] == [False, False, True]
