"""An extension: a graph network on brain scans from many sites, and its explanations. For teaching, not diagnosis."""

from mlir_core import extensions

KIND = "scans"
SIMULATION_VERSION = 1
READER_VERSION = 1

extensions.register(
    extensions.Extension(
        kind=KIND,
        network=f"{__name__}.graph",
        methods=f"{__name__}.xg",
        offers="scans",
        sample=f"{__name__}.simulated:study",
        generated={"brains": f"{__name__}.simulated:study"},
        reader=f"{__name__}.abide",
        versions=(SIMULATION_VERSION, READER_VERSION),
    )
)
