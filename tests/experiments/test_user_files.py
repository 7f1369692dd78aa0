"""Nothing that mlir-dg did not write is replaced, and its own earlier output always can be."""

import os
import stat
import sys

import pandas as pd
import pytest
from support import clinic

import mlir_core as mlir

CLEAN = clinic()
QUICK = ["--method", "erm", "--target", "D", "--steps", 2]


@pytest.fixture
def own(tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "real")
    CLEAN.to_csv(tmp_path / "real" / "own.csv", index=False)
    os.link(tmp_path / "real" / "own.csv", tmp_path / "twin.csv")
    return tmp_path


@pytest.mark.parametrize("verb", ["sweep", "benchmark", "predict"])
@pytest.mark.parametrize(
    "data, out, cause",
    [
        ("link/own.csv", "real/own.csv", "is the data itself"),
        ("real/own.csv", "real/../link/own.csv", "is the data itself"),
        ("real/own.csv", "new/../real/own.csv", "is the data itself"),
        ("real/own.csv", "twin.csv", "is the data itself"),
        ("link", "real/own.csv", "is the data itself"),
        ("real/own.csv", "real", "is a folder"),
        ("real/own.csv", "r.xlsx", "not written as .xlsx"),
        ("real/own.csv", "twin.csv/r.csv", "Nothing can be written in"),
    ],
)
def test_a_bad_output_is_refused_before_training(verb, data, out, cause, own, command, trained):
    assert cause in command(verb, "--data", own / data, "--out", own / out)
    assert not trained and pd.read_csv(own / "real" / "own.csv").equals(CLEAN)


@pytest.mark.parametrize("opened", [str, mlir.load])
def test_python_does_not_save_a_result_over_its_data(opened, own):
    result = mlir.sweep(opened(own / "link" / "own.csv"), target="D", method="erm", seeds=1, steps=2)
    with pytest.raises(mlir.InputError, match="is the data itself"):
        mlir.save(result, own / "real" / "own.csv")
    assert pd.read_csv(own / "real" / "own.csv").equals(CLEAN)


def test_results_can_be_kept_beside_the_tables_that_they_came_from(own, command):
    for _ in range(2):
        words = ["--method", "erm", "--seeds", 1, "--steps", 2, "--out", own / "real" / "results.csv"]
        assert command("sweep", "--data", own / "real", *words) == 0
    assert len(pd.read_csv(own / "real" / "results.csv")) == 4


def test_a_failed_write_keeps_the_old_file_and_leaves_no_part(tmp_path, monkeypatch):
    def full(self, *_):
        self.touch()
        raise OSError(28, "No space left on device")

    (file := tmp_path / "r.csv").write_text("before")
    monkeypatch.setattr(type(file), "write_bytes", full)
    with pytest.raises(mlir.InputError, match="r.csv cannot be written: No space left"):
        mlir.save(CLEAN, file, overwrite=True)
    assert [one.name for one in tmp_path.iterdir()] == ["r.csv"] and file.read_text() == "before"


@pytest.mark.parametrize("theirs, out", [("README.md", "README.md"), ("train.py", "train.py"), ("m.csv.json", "m.csv")])
@pytest.mark.parametrize("verb", ["sweep", "predict"])
def test_a_users_file_is_replaced_only_when_they_ask(verb, theirs, out, tmp_path, command):
    (tmp_path / theirs).write_text('{"command": "mine"}')
    words = [verb, "--data", "moons", *QUICK, "--out", tmp_path / out]
    assert "--overwrite" in command(*words)
    assert list(tmp_path.iterdir()) == [tmp_path / theirs] and (tmp_path / theirs).read_text() == '{"command": "mine"}'
    assert command(*words, "--overwrite") == command(*words) == 0


def test_our_own_table_is_replaced_until_the_user_edits_it_or_loads_it(tmp_path):
    for file in (edited := tmp_path / "edited.md", loaded := tmp_path / "loaded.csv"):
        mlir.save(CLEAN[:5], file)
        mlir.save(CLEAN, file)
    edited.write_text(edited.read_text() + "My notes")
    mlir.load(loaded)
    for file in (edited, loaded):
        with pytest.raises(mlir.InputError, match="overwrite=True"):
            mlir.save(CLEAN[:5], file)
    assert edited.read_text().endswith("My notes") and len(pd.read_csv(loaded)) == 400


def test_a_model_replaces_only_a_model(own):
    model = mlir.DomainGeneralizer("erm", steps=2).fit(CLEAN[["pulse"]], CLEAN["label"], CLEAN["site"])
    model.save(own / "model.safetensors")
    model.save(own / "model.safetensors")
    with pytest.raises(mlir.InputError, match="overwrite=True"):
        model.save(own / "twin.csv")
    model.save(own / "twin.csv", overwrite=True)
    assert mlir.load_model(own / "twin.csv").classes.tolist() == [0, 1]


@pytest.mark.skipif(sys.platform == "win32", reason="it has other permissions")
def test_permissions_and_links_are_kept(tmp_path):
    (private := tmp_path / "private.csv").touch(0o600)
    (tmp_path / "link.csv").symlink_to(private)
    mlir.save(CLEAN, tmp_path / "link.csv", overwrite=True)
    assert (tmp_path / "link.csv").is_symlink() and len(pd.read_csv(private)) == 400
    assert stat.S_IMODE(private.stat().st_mode) == 0o600
