"""Record what a release stores about a user's table. Run it with that release on the path:

PYTHONPATH=path/to/its/checkout python -P tests/released/write_tables.py tests/released/6059a51.zip
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import mlir_core as mlir
from mlir_core import store
from mlir_core.models import trained

QUICK = {"target": "D", "method": "erm", "seeds": 1, "steps": 8, "checkpoints": 1, "hidden": 8, "width": 4}
READING = {"group_column": "patient", "missing": {"pulse": -1}, "ignore": ["bill"]}


def write():
    os.environ.update(MLIR_CACHE="cache", MLIR_GALLERY="0")
    rng = np.random.default_rng(0)
    ill = rng.integers(2, size=160)
    table = pd.DataFrame({"site": np.repeat(list("ABCD"), 40), "label": ill, "patient": np.arange(160) // 2})
    table["pulse"] = np.where(rng.random(160) < 0.1, -1, rng.normal(70 + 10 * ill, 4).round(1))
    table["ward"] = rng.choice(["East", "west", "north"], 160)
    table["bill"] = 100 * ill
    table.to_csv("clinic.csv", index=False)
    data = mlir.load("clinic.csv", **READING)
    results = mlir.sweep(data, **QUICK)
    mlir.save(results, "runs.csv")
    model = trained.of_run(data.card, results.runs[0].spec)
    model.save("clinic.safetensors")

    Path("cache/uploads", "0" * 32).mkdir(parents=True)
    shutil.copy("clinic.csv", Path("cache/uploads", "0" * 32))
    choices = {"group_column": "patient", "missing": "pulse=-1", "ignore": "bill"}
    store.write("reading-choices", store.digest(f"upload:{'0' * 32}/clinic.csv"), store.Entry(choices))

    shutil.rmtree("cache/cards")  # they hold this computer's paths
    figures = {"curves": results.curves.to_dict("list"), "chances": model.predict_proba(table).tolist()}
    Path("figures.json").write_text(json.dumps(figures), encoding="utf-8")


if __name__ == "__main__":
    archive = Path(sys.argv[1]).absolute().with_suffix("")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        write()
        shutil.make_archive(str(archive), "zip", scratch)
