"""The class that every method extends."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

from mlir_core.lazy import torch
from mlir_core.methods.adam import Adam
from mlir_core.methods.model import Batch, Model, Params, gradient
from mlir_core.methods.settings import Common

if TYPE_CHECKING:
    from torch import Tensor

REGISTRY: dict[str, type[Method]] = {}


class Method:
    """Turns a batch into gradients. Defining a subclass with a `name` registers it.

    Most methods only add a `penalty` to the task loss. One that needs more overrides `gradients`.
    In `self.settings`, each float is a tensor [R], with one value for each run.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    reference: ClassVar[str] = ""
    version: ClassVar[int]  # raise it when results change; without one, the cache goes by the class's code
    needs: ClassVar[str] = ""  # the only kind of data that it works on, if any
    Settings: ClassVar[type] = Common

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            cls.title = vars(cls).get("title", cls.name)
            REGISTRY[cls.name.lower()] = cls

    def __init__(self, model: Model, settings: Any, present: Tensor, seeds: list[int]) -> None:
        self.model, self.settings, self.seeds = model, settings, seeds
        self.present = present  # [R, S, C]: which source has which class
        self.sources = present.shape[1]
        self.learners: dict[str, Adam] = {}
        self.note: Callable[..., None] = lambda stage, **values: None  # replaced by whoever wants to watch a step
        self.setup()

    def setup(self) -> None:
        """Create any state of the method's own, with `learner`."""

    @classmethod
    def meta_test_start(cls, settings: dict[str, Any]) -> int | None:
        """The step from which `batch.phase` is "meta-test", if there is one."""
        return None

    @classmethod
    def caveat(cls, sources: int) -> str:
        """What a user must know about running the method on this many sources."""
        return ""

    def penalty(self, params: Params, z: Tensor, batch: Batch) -> Tensor | float:
        """What each run adds to its task loss, [R]."""
        return 0.0

    def gradients(self, params: Params, batch: Batch) -> Params:
        z, _ = self.model.embed(params, batch)
        return gradient(self.model.source_losses(params, z, batch).mean(1) + self.penalty(params, z, batch), params)

    def task_gradient(self, params: Params, batch: Batch) -> Params:
        return gradient(self.model.source_losses(params, self.model.embed(params, batch)[0], batch).mean(1), params)

    def learner(self, name: str, init: Callable[[torch.Generator], Params], beta1: float = 0.5) -> Adam:
        """Weights of the method's own, drawn from each run's seed, with their Adam. They are saved with the run."""
        drawn = [init(torch.Generator().manual_seed(zlib.crc32(f"{name} {seed}".encode()))) for seed in self.seeds]
        params = {
            key: torch.stack([run[key] for run in drawn]).to(self.settings.lr).requires_grad_() for key in drawn[0]
        }
        self.learners[name] = Adam(params, beta1)
        return self.learners[name]
