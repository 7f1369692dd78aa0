"""Rebuilding the gallery: results that ship with the package, packed into a few Parquet tables.

It holds what was measured (curves, matrices, 2-D pictures), and no image, feature, embedding or weight.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import asdict
from typing import Any

import pandas as pd

from mlir_core import loading, methods, planning, protocol, runcache, scoreboard, store
from mlir_core.brain import study
from mlir_core.data import backbones, builtin, catalog
from mlir_core.data.domains import Domains
from mlir_core.errors import InputError
from mlir_core.loading import Origin
from mlir_core.results import Spec
from mlir_core.runcache import FRAMES, GEOMETRY, INPUT_PROBE, PROBE, UNWEIGHTED_PROBE, Analysis
from mlir_core.teaching.lessons import LESSONS
from mlir_core.teaching.scenes import WATCHED_STEP, Scene

PERPLEXITIES = [5, 30, 100]
SEEDS = 5
CPU_FINETUNE = {"steps": 240, "batch": 14, "image_size": 112, "lr": 3e-4, "checkpoints": 2}


class Pack:
    """Computes what it is asked for, through the user's cache, and collects the entries."""

    def __init__(self, device: str | None) -> None:
        self.device, self.entries = device, dict[tuple[str, str], bytes]()

    def open(self, origin: Origin) -> Domains:
        data = loading.open_origin(origin)
        if origin.name not in builtin.PLANES:
            self.entries["cards", origin.key] = store.Entry({"card": asdict(data.card)}).to_bytes()
        return data

    def add(self, data: Domains, specs: Iterable[Spec], *analyses: Analysis) -> None:
        specs = list(specs)
        for analysis in analyses or [None]:
            runcache.ensure([(data, spec) for spec in specs], analysis, self.device)
        for spec in specs:
            addresses = [one.address(spec.repeat if runcache.repeated([spec], one) else spec) for one in analyses]
            for address in [("runs", spec.key), *addresses]:
                self.entries[address] = store.require(*address).to_bytes()

    def sweep(self, data: Domains, *analyses: Analysis, **options: Any) -> list[Spec]:
        specs = [spec for _, spec in planning.sweep(data.card, **{"seeds": SEEDS, **options})]
        self.add(data, specs, *analyses)
        return specs

    def pictures(self, data: Domains, specs: list[Spec], inputs: bool = False) -> None:
        for kind, perplexity in [("pca", 0), *(("tsne", value) for value in PERPLEXITIES)]:
            self.add(data, specs, runcache.projection(kind, perplexity, inputs))

    def opening_views(self, data: Domains, target: str | None) -> None:
        """Compare for every target; Features and Geometry for this one, or for all."""
        self.sweep(data, PROBE, UNWEIGHTED_PROBE)
        first = self.sweep(data, GEOMETRY, target=target, seeds=1)
        self.pictures(data, first)
        before = [spec for spec in first if spec.method == "erm"]
        self.pictures(data, before, inputs=True)
        self.add(data, before, INPUT_PROBE)

    def benchmark(self, data: Domains, names: list[str]) -> None:
        for rule in ("source", "oracle"):
            options: dict[str, Any] = {"method": names, "draws": 20, "trials": 3, "rule": rule}
            search = protocol.Search(data.card, **options)
            self.add(data, search.specs)
            self.add(data, search.result().chosen, PROBE)
            for address, entry in scoreboard.entries(data.card, options, search.result()).items():
                self.entries[address] = entry.to_bytes()


def _built_in(pack: Pack) -> None:
    for name in catalog.SHIPPED:
        pack.open(Origin(name))
    for name in builtin.ABOUT:
        data = pack.open(Origin(name))
        pack.opening_views(data, data.card.domain_names[-1])
        pack.sweep(data, PROBE, target=data.card.domain_names[-1], alpha=planning.FACTORS, gamma=planning.FACTORS)
        pack.benchmark(data, methods.DEFAULT)


def _playground(pack: Pack) -> None:
    lessons = [lesson for lesson in LESSONS.values() if lesson.scene]
    for scene in {*map(Scene, builtin.PLANES), *(Scene(**lesson.scene) for lesson in lessons)}:
        data = pack.open(scene.origin)
        specs = [spec for _, spec in scene.plan(data.card)]
        pack.add(data, specs, PROBE, FRAMES)
        pack.add(data, specs[-1:], runcache.one_step(WATCHED_STEP))
    for _, origin, plan in (part for lesson in lessons for part in lesson.plans()):
        pack.add(pack.open(origin), [spec for _, spec in plan], PROBE)


def _pacs(pack: Pack) -> None:
    for backbone in backbones.BACKBONES:
        pack.opening_views(pack.open(Origin("pacs", backbone)), None)
    data = pack.open(Origin("pacs", "resnet50"))
    pack.sweep(data, PROBE, alpha=planning.FACTORS, gamma=planning.FACTORS)
    pack.sweep(data, PROBE, method="bilevel", m=[0, 5])
    pack.sweep(pack.open(Origin("pacs", "resnet18")), PROBE, method="bilevel", alpha=[0, 1], gamma=[0, 1])


def _pacs_benchmark(pack: Pack) -> None:
    data = pack.open(Origin("pacs", "resnet50"))
    pack.benchmark(data, methods.available(data.card))


def _pacs_finetuned(pack: Pack) -> None:
    data = pack.open(Origin("pacs", "resnet18", finetune=True))
    specs = pack.sweep(
        data, PROBE, UNWEIGHTED_PROBE, GEOMETRY, target="sketch", method=["erm", "bilevel"], seeds=1, **CPU_FINETUNE
    )
    pack.pictures(data, specs)
    pack.entries["listed", data.card.fingerprint] = store.Entry({"specs": list(map(asdict, specs))}).to_bytes()


def _scans(name: str) -> Callable[[Pack], None]:
    def build(pack: Pack) -> None:
        data = pack.open(Origin(name))
        targets, seeds = study.usual(data.card)
        pack.sweep(data, PROBE, study.EXPLANATIONS, target=targets, method=study.METHODS, seeds=seeds)

    return build


PARTS = {
    "built-in": _built_in,
    "playground": _playground,
    "brains": _scans("brains"),
    "pacs": _pacs,
    "pacs-benchmark": _pacs_benchmark,
    "pacs-finetuned": _pacs_finetuned,
    "abide": _scans("abide"),
}


def rebuild(parts: list[str] | None = None, device: str | None = None) -> None:
    if unknown := set(parts or []) - set(PARTS):
        raise InputError(f"The gallery has no table '{unknown.pop()}'. Its tables are: {', '.join(PARTS)}.")
    os.environ["MLIR_GALLERY"] = "0"  # nothing may be copied from the old gallery
    for part in parts or PARTS:
        PARTS[part](pack := Pack(device))
        rows = sorted(((*address, blob) for address, blob in pack.entries.items()), key=lambda row: row[0])
        with store.atomically(file := store.GALLERY / f"{part}.parquet") as scratch:
            table = pd.DataFrame(rows, columns=["kind", "key", "entry"])
            table.to_parquet(
                scratch, compression="zstd", compression_level=19, use_dictionary=False, write_statistics=False
            )
        print(f"{file.name}: {len(rows):,} entries, {file.stat().st_size / 1e6:.1f} MB", flush=True)
