"""An extension: a graph network on brain scans from many sites, and its explanations. For teaching, not diagnosis."""

from mlir_core import extensions

KIND = "scans"
SIMULATION_VERSION = 1
READER_VERSION = 1

extensions.register(
    extensions.Extension(
        kind=KIND,
        network="mlir_core.brain.graph",
        methods="mlir_core.brain.xg",
        offers="scans",
        sample="mlir_core.brain.simulated:study",
        generated={"brains": "mlir_core.brain.simulated:study"},
        reader="mlir_core.brain.abide",
        versions=(SIMULATION_VERSION, READER_VERSION),
    )
)
