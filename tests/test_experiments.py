"""Sweeps, benchmarks, the cache and the command line."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import blobs

import mlir_core as mlir
from mlir_core import cli, store
from mlir_core.data.domains import assemble
from mlir_core.experiments import exports, housekeeping
from mlir_core.experiments.search import drawn
from mlir_core.training import runs

QUICK = {"target": "D", "seeds": 1, "steps": 10}


@pytest.fixture
def trained(monkeypatch):
    """The specs that get trained."""
    specs, real = [], runs.train
    monkeypatch.setattr(runs, "train", lambda jobs, *rest: specs.extend(spec for _, spec in jobs) or real(jobs, *rest))
    return specs


def command(monkeypatch, *words):
    monkeypatch.setattr(sys, "argv", ["mlir-dg", *map(str, words)])
    with pytest.raises(SystemExit) as stop:
        cli.main()
    return stop.value.code


def test_sweep_writes_a_row_a_run_and_none_for_an_unused_factor(monkeypatch, tmp_path):
    words = [
        "sweep",
        "--data",
        "Moons",
        "--target",
        "c,D",
        "--alpha",
        "0.1,1",
        "--gamma",
        "0,2,2.0",
        "--seeds",
        "2",
        "--steps",
        "10",
        "--out",
    ]
    assert command(monkeypatch, *words, tmp_path / "out.csv") == 0
    table = pd.read_csv(tmp_path / "out.csv")
    assert table.groupby("method").size().to_dict() == {"erm": 4, "invariance": 8, "bilevel": 16}
    assert (
        table[table["method"] == "erm"]["alpha"].isna().all()
        and table[table["method"] != "bilevel"]["gamma"].isna().all()
    )
    assert table.filter(regex="accuracy|discrepancy").stack().between(0, 1).all() and set(table["status"]) == {"ok"}


@pytest.mark.parametrize(
    "words, cause",
    [
        ("--alpha -1", "alpha must be a finite number, 0 or more"),
        ("--gamma nan --method erm", "gamma must be a finite number"),
        ("--alpha inf", "alpha must be a finite"),
        ("--target Z", "no domain 'Z'. Its domains are: A, B, C, D"),
        ("--method sgd", "no method 'sgd'"),
        ("--method sagnet", "only when fine-tuning"),
        ("--seeds 0", "seeds must be a whole number"),
        ("--steps 0", "steps must be a whole number"),
        ("--set colour=red", "'colour' is not a setting"),
        ("--device tpu", "cpu or cuda"),
        ("--finetune", "Fine-tuning needs images"),
        ("--data nowhere.npz", "'nowhere.npz' is not a file"),
        ("--data vlcs", "no dependable host"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_the_output_alone(monkeypatch, tmp_path, words, cause):
    (out := tmp_path / "out.csv").write_text("earlier")
    assert cause in command(monkeypatch, "sweep", "--data", "moons", "--out", out, *words.split())
    assert out.read_text() == "earlier"


def test_two_sources_run_and_say_what_is_lost(capsys):
    table = mlir.sweep(mlir.load("moons", sources=2), method="bilevel", seeds=1, steps=10).table
    assert len(table) == 3 and "no pair" in capsys.readouterr().err


def test_a_wider_grid_trains_only_its_new_cells(trained):
    first = mlir.sweep("moons", method="bilevel", alpha=[0, 1], **QUICK).table
    second = mlir.sweep("moons", method="bilevel", alpha=[0, 1.0, 3], **QUICK).table
    assert [spec.settings["alpha"] for spec in trained] == [0, 1, 3]
    pd.testing.assert_frame_equal(first, second[:2])


def test_a_new_probe_retrains_nothing(trained, monkeypatch):
    mlir.sweep("moons", method="erm", **QUICK)
    monkeypatch.setattr("mlir_core.analysis.probe.VERSION", 999)
    mlir.sweep("moons", method="erm", **QUICK)
    assert len(trained) == 1 and len(store.keys("probe")) == 2


def test_a_cached_result_needs_neither_torch_nor_scikit_learn():
    mlir.sweep("moons", **QUICK)
    code = (
        f"import sys, mlir_core as m, mlir_core.plots as p; p.curves(m.sweep('moons', **{QUICK})); print({{'torch', "
        f"'sklearn'}} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_training_needs_neither_streamlit_nor_plotly():
    code = (
        "import sys; sys.modules.update(streamlit=None, plotly=None); import mlir_core.cli, mlir_core.speed.timing, "
        f"mlir_core as m; print(m.sweep('moons', **{QUICK}))"
    )
    assert "3 runs" in subprocess.check_output([sys.executable, "-c", code], text=True)


@pytest.mark.parametrize("kind", ["runs", "probe"])
def test_a_truncated_entry_is_reported_and_computed_again(kind, caplog):
    before = mlir.sweep("moons", method="erm", **QUICK).table
    file = store.path(kind, store.keys(kind)[0])
    file.write_bytes(file.read_bytes()[:-20])
    pd.testing.assert_frame_equal(mlir.sweep("moons", method="erm", **QUICK).table, before)
    assert "will be computed again" in caplog.text


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_full_or_read_only_cache_is_named_and_unharmed(code, monkeypatch, empty_cache):
    mlir.sweep("moons", method="erm", **QUICK)
    before = {file: file.read_bytes() for file in empty_cache.rglob("*") if file.is_file()}

    def fail(path, content):
        path.touch()
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(Path, "write_bytes", fail)
    with pytest.raises(mlir.InputError, match=f"cache cannot be written: {os.strerror(code)}"):
        mlir.sweep("moons", method="invariance", **QUICK)
    assert {file: file.read_bytes() for file in empty_cache.rglob("*") if file.is_file()} == before
    assert len(mlir.sweep("moons", method="erm", **QUICK).runs) == 1


def test_pruning_weights_keeps_results_and_other_files(trained, empty_cache, monkeypatch, capsys):
    mlir.sweep("moons", method="erm", **QUICK)
    (empty_cache / "notes.txt").write_text("mine")
    assert housekeeping.prune(["weights"], older_than_days=1) == 0
    assert command(monkeypatch, "cache", "prune") == command(monkeypatch, "cache") == 0
    mlir.sweep("moons", method="erm", **QUICK)
    assert not store.keys("weights") and len(trained) == 1 and (empty_cache / "notes.txt").exists()
    assert "Freed 0.1 MB" in capsys.readouterr().out


def test_a_benchmark_announces_resumes_and_shares_runs_between_rules(trained, monkeypatch, capsys):
    options, recording = {"method": ["erm", "coral"], "draws": 3, "trials": 2, "steps": 10}, runs.train

    def killed(jobs, *rest):
        if trained:
            raise KeyboardInterrupt
        return recording(jobs, *rest)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(runs, "train", killed)
        mlir.benchmark("moons", **options)
    results = {rule: mlir.benchmark("moons", selection=rule, **options) for rule in ("source", "oracle")}
    assert "48 runs: 24 cached, 24 to train, about" in capsys.readouterr().err and len(trained) == 48
    results["leave-one-out"] = mlir.benchmark("moons", selection="leave-one-out", **options)
    assert len(trained) == 48 + 6 * 12  # each pair of held-out domains once, not once for each as target
    for rule, result in results.items():
        assert (
            len(result.table) == 16 and set(result.table["selection"]) == {rule} and rule in result.summary().columns[0]
        )
    own = results["source"].table.query("method == 'erm'").groupby("trial")["target_accuracy"].mean()
    assert results["source"].summary()["Average"][0] == f"{100 * own.mean():.1f} ± {100 * abs(own[0] - own[1]) / 2:.1f}"


def test_the_first_draw_is_the_default_and_the_paper_preset_is_table_1():
    card = mlir.load("digits").card
    assert drawn(card, "bilevel", 2, 0)["lr"] == 3e-3
    assert drawn(card, "bilevel", 1, 4)["lr"] == drawn(card, "erm", 1, 4)["lr"] != drawn(card, "erm", 2, 4)["lr"]
    draws = pd.DataFrame(drawn(card, "bilevel", 0, draw, "paper") for draw in range(60))
    assert draws.loc[0, ["steps", "batch", "lr", "m", "meta_test_steps", "beta1"]].tolist() == [
        5000,
        32,
        5e-5,
        5,
        15,
        0.5,
    ]
    assert (
        set(draws["m"]) == {5, 10, 15} and draws["batch"].between(8, 45).all() and draws["alpha"].between(0.1, 10).all()
    )


def test_uneven_domains_a_lone_row_and_a_class_that_only_the_target_has():
    d = np.repeat([0, 1, 2], [10, 100_000, 50])
    y = np.r_[3, np.arange(100_009) % 2, [0, 1, 2, 2, 2] * 10]
    data = assemble("uneven", np.random.default_rng(0).normal(size=(len(y), 4)) + 9 * np.eye(4)[y], y, d)
    table = mlir.sweep(data, target="2", seeds=1, steps=60).table
    assert table["target_accuracy"].tolist() == pytest.approx([0.4] * 3) and table["target_discrepancy"].notna().all()


def test_exports_keep_text_as_text():
    x, y, d = blobs(domains=3)
    table = mlir.sweep(
        assemble("x", x, y, np.array(["=1+1", "<b>x</b>", "$x$_|"])[d]), method="erm", seeds=1, steps=2
    ).table
    assert "'=1+1" in exports.to_csv(table) and ",=" not in exports.to_csv(table)
    assert r"\<b\>x\</b\>" in exports.to_markdown(table) and r"\$x\$\_\|" in exports.to_markdown(table)
    assert r"\$x\$\_\textbar{}" in exports.to_latex(table)


def test_the_figures_that_pacs_features_must_show(shared):
    data = mlir.load(shared / "pacs-resnet18.npz")
    means = mlir.sweep(data, seeds=1).table.groupby("method").mean(numeric_only=True)
    alone = [
        mlir.sweep(data, method="bilevel", alpha=a, gamma=1 - a, seeds=1).table["source_discrepancy"].mean()
        for a in (0, 1)
    ]
    assert means["target_accuracy"]["erm"] >= 0.66 and np.ptp(means["target_accuracy"]) < 0.02
    assert max(means["source_discrepancy"].drop("erm")) < 0.7 * means["source_discrepancy"]["erm"]
    assert max(alone) < means["source_discrepancy"]["erm"] - 0.05
