"""Features of images from a frozen, pretrained network, cached image by image."""

from __future__ import annotations

import hashlib
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from mlir_core import progress, store
from mlir_core.data.domains import Card, Domains
from mlir_core.data.images import Album, open_image
from mlir_core.errors import InputError
from mlir_core.lazy import torch

BACKBONES = {
    "resnet18": "timm/resnet18.a1_in1k",
    "resnet50": "timm/resnet50.a1_in1k",
    "dinov2-small": "facebook/dinov2-small",
}
PREPROCESSING = "bilinear to 224 × 224, the model's mean and deviation, v1"
SIZE = 224
SHARD = 256  # images between saves: an interruption loses at most this many


def hub_name(backbone: str) -> str:
    return BACKBONES.get(backbone.lower(), backbone)


def identity(backbone: str) -> str | list[str]:
    """What the cache knows a backbone by: its name on the hub, or the content of a local folder."""
    name = hub_name(backbone)
    files = sorted(file for pattern in ("*.safetensors", "*.json") for file in Path(name).glob(pattern))
    return [hashlib.sha256(file.read_bytes()).hexdigest() for file in files] or name


def short_name(backbone: str) -> str | None:
    """Which of the three named backbones this is, however it is spelled."""
    known_by = identity(backbone)
    return next((name for name, on_hub in BACKBONES.items() if on_hub == known_by), None)


def weight_files(backbone: str) -> list[Path]:
    """A backbone's weights, if they are on this computer: in its own folder, or fetched from the hub before."""
    from huggingface_hub import try_to_load_from_cache

    folder = Path(hub_name(backbone))
    with suppress(ValueError):  # it is not a name on the hub
        if isinstance(fetched := try_to_load_from_cache(hub_name(backbone), "config.json"), str):
            folder = Path(fetched).parent
    return list(folder.glob("*.safetensors"))


def load_network(backbone: str) -> tuple[torch.nn.Module, torch.Tensor, torch.Tensor]:
    """The network in evaluation mode, and the mean and deviation [3, 1, 1] that it expects of pixels in [0, 1]."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    name = hub_name(backbone)
    try:
        network = transformers.AutoModel.from_pretrained(name, use_safetensors=True, trust_remote_code=False)
        if config := getattr(network.config, "pretrained_cfg", None):  # timm keeps its preprocessing here
            mean, deviation = config["mean"], config["std"]
        else:
            processor = transformers.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
            mean, deviation = processor.image_mean, processor.image_std
    except (OSError, ValueError) as error:
        raise InputError(
            f"The backbone '{backbone}' cannot be loaded. Use {', '.join(BACKBONES)}, or the Hugging Face name of an "
            f"image model with safetensors weights; the first use needs a connection. ({str(error).splitlines()[0]})"
        ) from error
    return network.float().eval(), torch.tensor(mean).view(3, 1, 1), torch.tensor(deviation).view(3, 1, 1)


def pooled(output: Any) -> torch.Tensor:
    """One vector an image. A ViT's `pooler_output` is often untrained, so a transformer gives its class token."""
    tokens = output.last_hidden_state
    return tokens[:, 0] if tokens.ndim == 3 else output.pooler_output.flatten(1)


class Pixels:
    """Image files as square uint8 tensors [size, size, 3]; what a DataLoader's workers read."""

    def __init__(self, files: Sequence[Path], size: int = SIZE) -> None:
        self.files, self.size = files, size

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, row: int) -> torch.Tensor:
        image = open_image(self.files[row]).resize((self.size, self.size), Image.Resampling.BILINEAR)
        return torch.from_numpy(np.array(image))


def loader(images: Any, batches: Sequence[Any], cuda: bool) -> torch.utils.data.DataLoader:
    """Decode ahead of a GPU in worker processes. A CPU is better spent on the network."""
    workers = min(16, (os.cpu_count() or 1) - 1) if cuda and len(batches) > 8 else 0
    context = ("fork" if sys.platform == "linux" else "spawn") if workers else None  # fork needs no __main__ guard
    return torch.utils.data.DataLoader(
        images, batch_sampler=batches, num_workers=workers, pin_memory=cuda, multiprocessing_context=context
    )


def _kind(backbone: str) -> str:
    return f"features/{store.digest(identity(backbone), PREPROCESSING)}"


def extracted(hashes: Sequence[str], backbone: str) -> dict[str, np.ndarray]:
    """The features that the cache holds of these images, by content."""
    kind, wanted = _kind(backbone), set(hashes)
    known: dict[str, np.ndarray] = {}
    for key in store.keys(kind):
        if shard := store.read(kind, key):
            known |= {
                content: row for content, row in zip(shard.meta["hashes"], shard["features"]) if content in wanted
            }
    return known


def extract(files: Sequence[Path], hashes: Sequence[str], backbone: str, device: str | None = None) -> np.ndarray:
    """float16 features [images, columns]. Only images whose content is new to this backbone are extracted."""
    kind, known = _kind(backbone), extracted(hashes, backbone)
    missing = {content: file for content, file in zip(hashes, files) if content not in known}
    if missing:
        cuda = device != "cpu" and torch.cuda.is_available()
        device, size, todo = "cuda" if cuda else "cpu", 64 if cuda else 8, list(missing)
        network, mean, deviation = (part.to(device) for part in load_network(backbone))
        batches = [range(start, min(start + size, len(todo))) for start in range(0, len(todo), size)]
        unsaved: list[str] = []
        with torch.inference_mode(), progress.bar(f"Extracting {backbone} features", len(todo), "image") as advance:
            for rows, pixels in zip(batches, loader(Pixels(list(missing.values())), batches, cuda)):
                x = pixels.to(device, non_blocking=True).permute(0, 3, 1, 2) / 255
                with torch.autocast("cuda", torch.float16, enabled=cuda):
                    features = pooled(network(pixel_values=(x - mean) / deviation))  # type: ignore[operator]
                known |= zip((todo[row] for row in rows), features.half().cpu().numpy())
                unsaved += [todo[row] for row in rows]
                if len(unsaved) >= SHARD or rows is batches[-1]:
                    block = np.stack([known[content] for content in unsaved])
                    store.write(kind, store.digest(unsaved), store.Entry({"hashes": unsaved}, {"features": block}))
                    unsaved = []
                advance(len(rows))
    return np.stack([known[content] for content in hashes])


def fingerprint(images: Card, backbone: str) -> str:
    """Of these images' features."""
    return store.digest(images.fingerprint, identity(backbone), PREPROCESSING)


def card_of_features(images: Card, backbone: str, columns: int) -> Card:
    return replace(images, fingerprint=fingerprint(images, backbone), backbone=backbone, columns=columns)


def embed_album(album: Album, backbone: str, device: str | None = None) -> Domains:
    features = extract(album.files, album.hashes, backbone, device)
    return replace(album.data, card=card_of_features(album.data.card, backbone, features.shape[1]), features=features)
