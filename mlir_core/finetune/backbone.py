"""A whole pretrained network as the embedding, and image files as its rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torchvision.transforms import v2

from mlir_core.data import backbones
from mlir_core.data.domains import Domains
from mlir_core.data.images import image_files, open_image
from mlir_core.errors import InputError
from mlir_core.methods.model import Batch, Params, Rows, linear, new_layer, normalise

LIMITS = {"cpu": (1, 32), "cuda": (1, 256)}


class Augmented(backbones.Pixels):
    """Cropped, flipped, recoloured and now and then grey. An item is (row, key), and the key decides how."""

    def __init__(self, files: Sequence[Path], size: int) -> None:
        super().__init__(files, size)
        crop, colour = v2.RandomResizedCrop(size, scale=(0.7, 1.0)), v2.ColorJitter(0.3, 0.3, 0.3, 0.3)
        self.transform = v2.Compose([crop, v2.RandomHorizontalFlip(), colour, v2.RandomGrayscale(0.1)])

    def __getitem__(self, item: Any) -> torch.Tensor:
        row, key = item
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(key)
            return torch.from_numpy(np.array(self.transform(open_image(self.files[row]))))


@dataclass
class ImageRows:
    """Images stay on disk, and are decoded a few batches ahead."""

    files: list[Path]
    size: int
    backbone: str

    def stream(
        self, batches: Sequence[np.ndarray], device: torch.device, keys: Sequence[int] | None
    ) -> Iterator[torch.Tensor]:
        images: backbones.Pixels = backbones.Pixels(self.files, self.size)
        items: Sequence[Any] = batches
        if keys is not None:
            images = Augmented(self.files, self.size)
            seeds = (
                np.random.default_rng(key).integers(2**31, size=len(rows)).tolist() for rows, key in zip(batches, keys)
            )
            items = [list(zip(rows.tolist(), own)) for rows, own in zip(batches, seeds)]
        for pixels in backbones.loader(images, items, device.type == "cuda"):
            yield pixels.to(device, non_blocking=True)


def fit(data: Domains, rows: np.ndarray) -> dict[str, np.ndarray]:
    return {}  # the preprocessing comes with the backbone


def inputs(data: Domains, rows: np.ndarray, state: dict[str, np.ndarray], settings: dict[str, Any]) -> ImageRows:
    if not 16 <= settings["image_size"] <= 1024 or settings["dropout"] >= 1:
        raise InputError("image_size must be from 16 to 1,024, and dropout below 1.")
    files = image_files(data)
    return ImageRows([files[row] for row in rows], settings["image_size"], data.card.backbone)


class Embedding:
    """The backbone stays in evaluation mode, which freezes its batch-norm statistics."""

    def __init__(self, rows: ImageRows, settings: dict[str, Any]) -> None:
        self.network, self.mean, self.deviation = backbones.load_network(rows.backbone)
        self.width, self.dropout = settings["width"], settings["dropout"]
        modules = dict(self.network.named_modules())
        stages = [module for name, module in modules.items() if name.endswith(("layer1", "stages.0"))]
        self.early = (stages + [module for module in modules.values() if isinstance(module, torch.nn.Conv2d)])[0]
        with (
            torch.no_grad(),
            self.early.register_forward_hook(lambda _, x, maps: setattr(self, "channels", maps.shape[1])),
        ):
            self.columns = backbones.pooled(self.network(pixel_values=torch.zeros(1, 3, rows.size, rows.size))).shape[1]

    def init(self, generator: torch.Generator) -> Params:
        pretrained = {f"backbone.{name}": value.detach().cpu() for name, value in self.network.named_parameters()}
        return pretrained | new_layer("output", self.columns, self.width, generator)

    def embed(self, params: Params, batch: Rows) -> tuple[torch.Tensor, dict[str, torch.Tensor]]:
        device, extras = batch.x.device, {}
        if self.mean.device != device:
            self.network.to(device)
            self.mean, self.deviation = self.mean.to(device), self.deviation.to(device)
        own = {
            name.removeprefix("backbone."): v.squeeze(0) for name, v in params.items() if name.startswith("backbone.")
        }
        x = (batch.x[0].permute(0, 3, 1, 2) / 255 - self.mean) / self.deviation  # one run at a time

        def intercept(module: torch.nn.Module, inputs: Any, maps: torch.Tensor) -> torch.Tensor:
            extras["maps"] = maps
            return batch.restyle(maps) if isinstance(batch, Batch) and batch.restyle else maps

        mixed = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        with self.early.register_forward_hook(intercept), torch.autocast("cuda", torch.bfloat16, enabled=mixed):
            features = backbones.pooled(
                torch.func.functional_call(self.network, own, kwargs={"pixel_values": x})
            ).float()
        if self.dropout and isinstance(batch, Batch):
            generator = torch.Generator().manual_seed(int(batch.noise[0, 0, 0] * 2**24))
            kept = torch.rand(features.shape, generator=generator) >= self.dropout
            features = features * kept.to(device) / (1 - self.dropout)
        return normalise(linear(params, "output", features.T[None])), extras
