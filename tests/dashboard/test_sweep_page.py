"""Any two axes, the difference map, and confirming a cell."""

import json

import numpy as np
import pytest
from support import charts, words

import mlir_core as mlir
from mlir_core.teaching import published

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("x, y", [("shift", "alpha"), ("shift", "sources"), ("shift", "rows"), ("m", "order")])
@pytest.mark.parametrize("view", ["methods", "difference"])
def test_the_maps_open_at_once(x, y, view, page, gallery, empty_cache):
    app = page("sweep", data="offset", x=x, y=y, show=view)
    layout = json.loads(charts(app)[0])["layout"]
    assert layout["yaxis"]["title"]["text"] == y.replace("alpha", "α") and not app.error
    assert not (empty_cache / "runs").exists() and "Start" not in [button.label for button in app.button]


def test_a_cell_is_confirmed_on_fresh_seeds_and_both_figures_are_shown(page, gallery):
    app = page("sweep", data="offset", x="shift", y="sources", show="difference", at_shift=2, at_sources=2)
    assert not app.dataframe
    next(button for button in app.button if "shift = 2, sources = 2" in button.label).click().run()
    app = page("sweep", **{name: np.ravel(value)[0] for name, value in app.query_params.items()})
    swept = mlir.sweep("offset", target="D", shift=[1, 2], sources=[2, 3], seeds=5)
    expected = mlir.confirm("offset", swept, "invariance", "erm", shift=2, sources=2)
    shown = app.dataframe[0].value
    assert shown["Seeds"].tolist() == [5, 10] and "on fresh seeds" in words(app)
    assert shown["Difference"].tolist() == pytest.approx((100 * expected["difference"]).tolist(), abs=0.051)


def test_a_bad_value_of_an_axis_names_its_cause(page):
    assert "m must be a whole number" in words(page("sweep", x="m", values_m="1, 1.5"))
    assert "shift must be a finite number, from 0 to 3" in words(page("sweep", x="shift", values_shift="7"))


def test_published_figures_stand_beside_ours_and_the_misprint_has_its_footnote(page, gallery):
    app = page("benchmark", data="colored-mnist", rule="oracle")
    beside = app.dataframe[1].value.set_index("Method (oracle rule)")
    assert beside["reversed: published"]["IRM"] == "58.5" and float(beside["reversed: ours"]["IRM"]) > 55
    cdann = published.TABLES["Table 2"].set_index("Published, fine-tuned").loc["CDANN"]
    assert f"printed as {cdann['Average']}, but its five figures average {cdann[:5].mean():.1f}" in words(app)
