"""An extension: train the whole backbone, with the same method code that trains the head on cached features."""

from mlir_core import extensions

KIND = "images"

extensions.register(
    extensions.Extension(
        kind=KIND,
        network=f"{__name__}.backbone",
        methods=f"{__name__}.sagnet",
        offers="feature maps, so it runs only when fine-tuning (--finetune)",
        sample=f"{__name__}.sample:images",
        from_images=f"{__name__}.recipe:for_finetuning",
    )
)
