"""Domain generalization, for teaching: `load` some data, then `sweep` or `benchmark` methods on it.

>>> import mlir_core as mlir
>>> results = mlir.sweep("moons", target="D", method=["erm", "bilevel"], seeds=2, steps=20)
>>> results.table["method"].tolist()
['erm', 'erm', 'bilevel', 'bilevel']
"""

from typing import TYPE_CHECKING, Any

from mlir_core.analysis.geometry import bounds
from mlir_core.analysis.probe import discrepancy
from mlir_core.analysis.projection import project
from mlir_core.analysis.statistics import interval, paired, verdict
from mlir_core.data.findings import QuestionError
from mlir_core.data.loading import from_arrays as assemble
from mlir_core.data.loading import load
from mlir_core.errors import DataWarning, InputError
from mlir_core.experiments.analyses import FRAMES, GEOMETRY, projection
from mlir_core.experiments.confirming import confirm
from mlir_core.experiments.exports import save
from mlir_core.experiments.predicting import predict
from mlir_core.experiments.running import analyse, benchmark, sweep
from mlir_core.models.trained import load_model
from mlir_core.results import Results
from mlir_core.version import __version__

if TYPE_CHECKING:
    from mlir_core.models.estimator import DomainGeneralizer

__all__ = [
    "DataWarning",
    "DomainGeneralizer",
    "FRAMES",
    "GEOMETRY",
    "InputError",
    "QuestionError",
    "Results",
    "__version__",
    "analyse",
    "assemble",
    "benchmark",
    "bounds",
    "confirm",
    "discrepancy",
    "interval",
    "load",
    "load_model",
    "paired",
    "predict",
    "project",
    "projection",
    "save",
    "sweep",
    "verdict",
]


def __getattr__(name: str) -> Any:
    if name == "DomainGeneralizer":  # scikit-learn takes seconds to import, and a cached result does not need it
        from mlir_core.models.estimator import DomainGeneralizer

        return DomainGeneralizer
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
