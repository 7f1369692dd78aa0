"""Images as a data set for fine-tuning, with the defaults that suit it."""

from __future__ import annotations

from dataclasses import replace

from mlir_core import store
from mlir_core.data import backbones
from mlir_core.data.domains import Domains
from mlir_core.data.images import Album

VERSION = 1  # of the augmentation and the embedding
RECIPE = {"steps": 500, "lr": 1e-4, "warmup": 25, "batch": 35, "width": 64, "checkpoints": 4, "step_size": 1e-3}
SECONDS = {"resnet18": 0.22, "resnet50": 0.5, "dinov2-small": 0.6}  # an image of 224 × 224, there and back, on a core


def for_finetuning(album: Album, backbone: str) -> Domains:
    card = replace(
        album.data.card,
        kind="images",
        fingerprint=store.digest(album.data.card.fingerprint, backbones.identity(backbone), "fine-tuned", VERSION),
        backbone=backbone,
        recipe=RECIPE,
        embedding="mlir_core.finetune.backbone",
        own_settings={"image_size": backbones.SIZE, "dropout": 0.0},
        row_seconds=SECONDS.get(backbone, SECONDS["resnet50"]),
    )
    return replace(album.data, card=card)
