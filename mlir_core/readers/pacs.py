"""The features of PACS that ship with the package. They train without the images, which only illustrate them."""

from __future__ import annotations

import csv
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from mlir_core import store
from mlir_core.data.assembly import assemble
from mlir_core.data.domains import Card, Domains
from mlir_core.readers import backbones, images

FOLDER = store.SHIPPED / "pacs"
COLUMNS: dict[str | None, int] = {"resnet18": 512, "resnet50": 2048, "dinov2-small": 384}


def ships(backbone: str) -> bool:
    return (name := backbones.short_name(backbone)) is not None and (FOLDER / f"{name}.npz").is_file()


@cache
def image_set() -> images.ImageSet:
    """The images' names, labels and content hashes. They give the fingerprint that the images themselves would."""
    with (FOLDER / "images.csv").open(encoding="utf-8", newline="") as stream:
        listed = list(csv.DictReader(stream))
    paths = [row["path"] for row in listed]
    hashes = [row["hash"] for row in listed]
    domains = [path.split("/")[0] for path in paths]
    labels = [path.split("/")[1] for path in paths]
    data = assemble("pacs", np.empty((len(paths), 0)), labels, domains, content=hashes, paths=paths)
    return images.ImageSet(data, hashes)


def card(backbone: str) -> Card:
    return backbones.card_of_features(image_set().data.card, backbone, COLUMNS[backbones.short_name(backbone)])


def without_features(backbone: str, downloaded: Path) -> Domains:
    """The rows' labels and file names. If the folder `downloaded` exists, their images are shown from there."""
    data = replace(image_set().data, card=card(backbone))
    return replace(data, root=downloaded, hashes=image_set().hashes) if downloaded.is_dir() else data


def load(backbone: str, downloaded: Path) -> Domains:
    """tools/pack_shipped.py stores each feature as one byte."""
    with np.load(FOLDER / f"{backbones.short_name(backbone)}.npz") as stored:
        features = stored["low"] + stored["step"] * stored["codes"]
    return replace(without_features(backbone, downloaded), features=features)
