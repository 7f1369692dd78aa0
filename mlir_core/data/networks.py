"""An image model from Hugging Face, with its own processor and its own way to one vector an image."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from PIL import Image

from mlir_core.errors import InputError
from mlir_core.lazy import Tensor, torch


class Pretrained:
    """`name` is a name on the hub, or a folder. The network is in evaluation mode."""

    def __init__(self, name: str) -> None:
        with _loading(name) as transformers:
            options = {"use_safetensors": True, "trust_remote_code": False, "output_loading_info": True}
            model, report = transformers.AutoModel.from_pretrained(name, **options)
        self.name = name
        self.processor = Processor(name)
        self.network = getattr(model, "vision_model", model).float().eval()  # CLIP and SigLIP also have a text model
        if hasattr(self.network.config, "mask_ratio"):
            self.network.config.mask_ratio = 0.0  # MAE would hide most patches, at random
        self.random_pooler = any("pooler" in key for key in report["missing_keys"])  # as in a ViT classifier's file
        self.class_token = any(key.endswith("cls_token") for key, _ in self.network.named_parameters())

    def pooled(self, output: Any) -> Tensor:
        """[images, columns]: the model's pooled output if that was trained, or else its class token."""
        if getattr(output, "pooler_output", None) is not None and not self.random_pooler:
            return output.pooler_output.flatten(1)
        if self.class_token:
            return output.last_hidden_state[:, 0]
        raise InputError(f"The backbone '{self.name}' gives no one vector an image: no pooled output or class token.")

    def columns(self, height: int, width: int) -> int:
        """The length of the vector. This is also the check that the network works on images of this size."""
        try:
            with torch.no_grad():
                output = self.network(pixel_values=torch.zeros(1, 3, height, width))
        except (ValueError, TypeError, RuntimeError) as error:
            raise InputError(f"The backbone '{self.name}' cannot take images of {height} × {width}: {error}") from error
        return self.pooled(output).shape[1]


class Processor:
    """How a model's makers resize, crop and scale a picture."""

    def __init__(self, name: str) -> None:
        with _loading(name) as transformers:
            self.own = transformers.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
        shapes = {self(Image.new("RGB", size)).shape for size in [(64, 48), (48, 80)]}
        if len(shapes) > 1 or len(shape := shapes.pop()) != 3:
            raise InputError(f"The backbone '{name}' cannot be used: its processor does not bring images to one size.")
        _, self.height, self.width = shape
        timm = getattr(self.own, "data_config", None)
        mean = timm["mean"] if timm else self.own.image_mean or 0.0
        deviation = timm["std"] if timm else self.own.image_std or 1.0
        self.mean = torch.tensor(mean).view(-1, 1, 1)  # of pixels in [0, 1]
        self.deviation = torch.tensor(deviation).view(-1, 1, 1)

    def __call__(self, image: Image.Image) -> Tensor:
        return self.own(image, return_tensors="pt")["pixel_values"][0]


@contextmanager
def _loading(name: str) -> Iterator[Any]:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        yield transformers
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"The backbone '{name}' cannot be loaded. Use resnet18, resnet50, dinov2-small, or the Hugging Face name "
            f"of an image model with safetensors weights; the first use needs a connection. ({cause})"
        ) from error
