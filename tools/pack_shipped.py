"""Write the arrays under cache/shipped from full copies of the data.

Usage: python tools/pack_shipped.py pacs FOLDER     (laid out as domain/class/image)
       python tools/pack_shipped.py check FOLDER    (how far does quantising move accuracy on that copy of PACS?)
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import mlir_core as mlir
from mlir_core.analysis.statistics import interval
from mlir_core.data.domains import Domains
from mlir_core.experiments import computing, planning, running
from mlir_core.readers import backbones, layouts, pacs


def quantise(features: np.ndarray) -> dict[str, np.ndarray]:
    """A byte a number, in even steps from its row's least value to its greatest. No row affects another."""
    low = features.min(1, keepdims=True).astype(np.float32)
    step = (features.max(1, keepdims=True) - low) / 255
    return {"low": low, "step": step, "codes": ((features - low) / step).round().astype(np.uint8)}


def pack_pacs(folder: Path) -> None:
    album = layouts.from_folder(folder, "pacs")
    listing = pd.DataFrame({"path": album.data.paths, "hash": album.hashes})
    listing.to_csv(pacs.FOLDER / "images.csv", index=False, lineterminator="\n")
    for backbone in backbones.BACKBONES:
        features = backbones.extract(album.files, album.hashes, backbone)
        np.savez_compressed(pacs.FOLDER / f"{backbone}.npz", allow_pickle=False, **quantise(features))


def check(folder: Path) -> None:
    """Train the same 60 runs on each backbone's exact features and on its shipped ones, in empty caches."""
    pairs = {name: (mlir.load(folder, name), mlir.load("pacs", name)) for name in backbones.BACKBONES}
    for name, pair in pairs.items():
        exact, shipped = (_accuracies(data) for data in pair)
        change, margin = interval((shipped - exact).groupby("seed").mean())
        print(f"{name}: exact {exact.mean():.2f}, shipped {shipped.mean():.2f}, change {change:+.2f} ± {margin:.2f}")


def _accuracies(data: Domains) -> pd.Series:
    with tempfile.TemporaryDirectory() as empty:
        os.environ |= {"MLIR_CACHE": empty, "MLIR_GALLERY": "0"}
        plan = planning.sweep(data.card, seeds=5)
        computing.ensure([(data, spec) for _, spec in plan])
        table = running.collect(data.card, plan, None).table
    return 100 * table.set_index(["seed", "target", "method"])["target_accuracy"]


if __name__ == "__main__":
    {"pacs": pack_pacs, "check": check}[sys.argv[1]](Path(sys.argv[2]))
