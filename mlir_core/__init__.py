"""Domain generalization, for teaching: `load` some data, then `sweep` or `benchmark` methods on it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mlir_core.analysis.probe import discrepancy
    from mlir_core.errors import InputError
    from mlir_core.estimator import DomainGeneralizer
    from mlir_core.experiments import analyse, benchmark, sweep
    from mlir_core.loading import load
    from mlir_core.results import Results
    from mlir_core.trained import load_model

__all__ = [
    "DomainGeneralizer",
    "InputError",
    "Results",
    "analyse",
    "benchmark",
    "discrepancy",
    "load",
    "load_model",
    "sweep",
]

_HOMES = {
    "DomainGeneralizer": "estimator",
    "InputError": "errors",
    "Results": "results",
    "discrepancy": "analysis.probe",
}
_HOMES |= {"load": "loading", "load_model": "trained"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that showing a cached result loads neither torch nor scikit-learn."""
    if name not in __all__:
        raise AttributeError(f"module 'mlir_core' has no attribute '{name}'")
    return getattr(import_module(f"mlir_core.{_HOMES.get(name, 'experiments')}"), name)


def __dir__() -> list[str]:
    return __all__
