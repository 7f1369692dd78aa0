import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import blobs, clinic

import mlir_core as mlir
from mlir_core.experiments import exports

QUICK = {"steps": 6, "checkpoints": 1}


def own_table():
    x, y, d = blobs()
    pd.DataFrame(x).add_prefix("x").assign(**{"the place": d, "ill": y}).to_csv("my rows; 1.csv", index=False)
    return mlir.load("my rows; 1.csv", domain_column="the place", label_column="ill", ignore=["x0", "x1"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "make",
    [
        lambda: mlir.sweep(mlir.load("moons", seed=4, rows=60), shift=[0, 1], seeds=1, weighted=False, **QUICK),
        lambda: mlir.sweep(own_table(), target="1", method="invariance", bounded=[True, False], fresh=True, **QUICK),
        lambda: mlir.benchmark("offset", shift=2, method="irm", draws=3, trials=2, selection="oracle", **QUICK),
    ],
)
def test_the_recorded_command_makes_the_same_file_again(make, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mlir.save(make(), "first.csv")
    record = json.loads(Path("first.csv.json").read_text(encoding="utf-8"))
    assert record["version"] == mlir.__version__ and all(own["steps"] == 6 for own in record["settings"].values())
    monkeypatch.setenv("MLIR_CACHE", str(tmp_path / "empty"))
    assert command(*shlex.split(record["command"])[1:]) == 0
    assert Path("results.csv").read_text() == Path("first.csv").read_text()
    assert json.loads(Path("results.csv.json").read_text(encoding="utf-8"))["settings"] == record["settings"]


def test_latex_has_booktabs_rules_and_the_record_as_comments(command, tmp_path):
    words = "benchmark --data moons --method erm --draws 1 --trials 2 --steps 4 --out"
    assert command(*words.split(), tmp_path / "table.tex") == 0
    lines = (tmp_path / "table.tex").read_text(encoding="utf-8").splitlines()
    assert lines[0] == f"% version: {mlir.__version__}" and lines[2].startswith("% command: mlir-dg benchmark --data")
    assert [line for line in lines if line.endswith("rule")] == [r"\toprule", r"\midrule", r"\bottomrule"]


def test_a_users_text_cannot_leave_a_comment():
    table, lines = pd.DataFrame({"name": ["*a\n\n[b]"]}), {"command": "x\n\\input{y} --> <b>"}
    latex = exports.recorded(table, "tex", lines).splitlines()
    assert latex[0] == r"% command: x \input{y} --> <b>" and r"{*}a {[}b] \\" in latex
    assert exports.recorded(table, "md", lines).count("-->") == 1


def test_a_record_holds_no_path_and_its_command_runs_for_a_name_with_a_comma(command, tmp_path, monkeypatch):
    (folder := tmp_path / "secret project").mkdir()
    frame = clinic(40).replace({"site": {"A": "Paris, FR", "B": 'the "annex"'}})
    frame.rename(columns={"weight": "weight, kg"}).to_csv(folder / "t.csv", index=False)
    data = mlir.load(folder / "t.csv", ignore=["weight, kg"], missing=-5)
    monkeypatch.chdir(folder)
    for target in (["Paris, FR"], ["Paris, FR", 'the "annex"']):
        result = mlir.sweep(data, target=target, method="erm", seeds=1, **QUICK)
        mlir.save(result, "first.csv")
        assert "secret" not in Path("first.csv.json").read_text(encoding="utf-8")
        assert command(*shlex.split(result.record["command"])[1:]) == 0
        assert Path("results.csv").read_text() == Path("first.csv").read_text()
    assert command("sweep", "--data", "t.csv", "--target", "Paris, FR", "--steps", 2, "--out", "typed.csv") == 0


@pytest.mark.parametrize("suffix", ["csv", "md", "tex"])
def test_every_digit_and_a_grouped_tables_index_are_saved(suffix, tmp_path):
    table = pd.DataFrame({"ward": ["east", "west"], "cost": [12345678.0, 12345679.0]}).groupby("ward")
    for grouped in (table.mean(), table["cost"].mean(), table.agg(["mean", "max"])):
        mlir.save(grouped, file := tmp_path / f"t.{suffix}")
        assert all(word in file.read_text() for word in ("ward", "east", "cost", "12345678", "12345679"))


def test_what_was_saved_is_read_back(tmp_path):
    rows = mlir.load("moons")
    data = mlir.assemble("=rows", rows.features, rows.labels, np.array(["007", "NA", "@home", "1e3"])[rows.domains])
    results = mlir.sweep(data, method=["erm", "bilevel"], seeds=1, steps=4, checkpoints=1)
    benchmark = mlir.benchmark(data, method="erm", draws=1, trials=2, steps=4, checkpoints=1)
    for result in (results, benchmark):
        mlir.save(result, file := tmp_path / "saved.csv")
        saved = mlir.load_results(file)
        pd.testing.assert_frame_equal(saved.table, result.table, check_exact=True)
        assert saved.record["command"] == result.record["command"]
    pd.testing.assert_frame_equal(saved.summary(), benchmark.summary())
    mlir.save(results, tmp_path / "saved.tex")
    for name in ("saved.tex", "absent.csv"):
        with pytest.raises(mlir.InputError, match="takes a CSV that mlir-dg wrote"):
            mlir.load_results(tmp_path / name)
