import errno
import os
from pathlib import Path

import pandas as pd
import pytest

import mlir_core as mlir
from mlir_core import store
from mlir_core.experiments import housekeeping

QUICK = {"target": "D", "seeds": 1, "steps": 10}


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


def test_pruning_weights_keeps_results_and_other_files(trained, empty_cache, command, capsys):
    mlir.sweep("moons", method="erm", **QUICK)
    (empty_cache / "notes.txt").write_text("mine")
    assert housekeeping.prune(["weights"], older_than_days=1) == 0
    assert command("cache", "prune") == command("cache") == 0
    mlir.sweep("moons", method="erm", **QUICK)
    assert not store.keys("weights") and len(trained) == 1 and (empty_cache / "notes.txt").exists()
    assert "Freed 0.1 MB" in capsys.readouterr().out
