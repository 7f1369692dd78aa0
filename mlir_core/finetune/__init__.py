"""An extension: train the whole backbone, with the same method code that trains the head on cached features."""

from mlir_core import extensions

KIND = "images"

extensions.register(
    extensions.Extension(
        kind=KIND,
        network="mlir_core.finetune.backbone",
        methods="mlir_core.finetune.sagnet",
        offers="feature maps, so it runs only when fine-tuning",
        sample="mlir_core.finetune.sample:images",
        from_images="mlir_core.finetune.recipe:for_finetuning",
    )
)
