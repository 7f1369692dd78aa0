import json

import numpy as np
from support import blobs

import mlir_core as mlir
from mlir_core import plots
from mlir_core.data.assembly import assemble


def test_the_curves_are_the_means_over_seeds():
    results = mlir.sweep("moons", target=["C", "D"], seeds=2, steps=16)
    lines = [trace for trace in plots.curves(results).data if trace.name == "Bilevel"]
    means = results.curves.query("method == 'bilevel'").groupby("step").mean(numeric_only=True)
    for line, metric in zip(
        lines, ["source_discrepancy", "target_discrepancy", "source_accuracy", "target_accuracy"], strict=True
    ):
        np.testing.assert_allclose(np.c_[line.x, line.y], np.c_[means.index, means[metric]], atol=1e-4)


def test_a_users_names_stay_text_in_figures():
    from mlir_core.experiments import analyses

    x, y, d = blobs(domains=3)
    names = np.array(["<b>x</b>", "$x$", "%{y}"])
    data = assemble("odd", x, names[y], names[d])
    runs = mlir.sweep(data, target="$x$", method="erm", seeds=1, steps=2).runs
    views = {"ERM": mlir.analyse(data, runs, analyses.projection("pca"))[0]}
    for figure in (plots.pictures(data.card, views, 0), plots.domains_over_time(runs)):
        text = json.dumps([json.loads(figure.to_json())["data"], [axis.ticktext for axis in figure.select_yaxes()]])
        assert "&lt;b&gt;x" in text and not any(name in text for name in names)
