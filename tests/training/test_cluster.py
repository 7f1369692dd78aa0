import copy
import os
import signal

import pandas as pd
import pytest

import mlir_core as mlir
from mlir_core import lazy, store

pytestmark = pytest.mark.slow

distributed = pytest.importorskip("distributed")


def test_a_users_method_with_the_lazy_torch_can_be_copied_to_a_worker():
    assert copy.deepcopy(lazy.torch).ones(3).sum() == 3  # copying and sending go through the same protocol


def test_a_cluster_gives_the_local_table_even_if_a_worker_is_killed(tmp_path, monkeypatch):
    options = {"method": ["erm", "invariance", "bilevel", "coral", "irm", "mldg"], "draws": 2, "trials": 2, "steps": 20}
    local = mlir.benchmark("offset", **options).table
    elsewhere = {"MLIR_CACHE": str(tmp_path / "workers"), "OMP_NUM_THREADS": "1"}
    where = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, env=elsewhere, **where) as cluster:
        victims, write = [next(iter(cluster.workers.values())).pid], store.write

        def kill_after_the_first_batch(*entry):
            while victims:
                os.kill(victims.pop(), signal.SIGTERM)
            write(*entry)

        monkeypatch.setenv("MLIR_CACHE", str(tmp_path / "client"))
        monkeypatch.setattr(store, "write", kill_after_the_first_batch)
        remote = mlir.benchmark("offset", scheduler=cluster.scheduler_address, **options).table
    assert not victims and not (tmp_path / "workers").exists()
    pd.testing.assert_frame_equal(remote, local, atol=0.03, rtol=0)
