"""The engine: it trains many runs as one batch, and on CUDA replays each step from a graph."""

from __future__ import annotations

import math
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from mlir_core.methods.adam import Adam
from mlir_core.methods.base import Method
from mlir_core.methods.model import Batch, Embedding, Model, Params, per_run
from mlir_core.training.batches import Sources, draw

AVERAGE_FROM = 0.3  # of the steps


class Trainer:
    """Runs that share a method, its structural settings, and the shape of their data."""

    def __init__(
        self,
        method: type[Method],
        embedding: Embedding,
        sources: list[Sources],
        settings: list[dict[str, Any]],
        seeds: list[int],
        device: str | torch.device = "cpu",
        dtype: torch.dtype = torch.float32,
    ) -> None:
        self.device, self.dtype, self.seeds, self.step = torch.device(device), dtype, seeds, 0
        self.settings = SimpleNamespace(**settings[0])
        for name in (name for name, value in settings[0].items() if isinstance(value, float)):
            setattr(self.settings, name, torch.tensor([run[name] for run in settings], dtype=dtype, device=device))
        self.decays = any(run["weight_decay"] for run in settings)
        self.meta_test = method.meta_test_start(settings[0])
        torch.empty(31 * 2**20, dtype=torch.uint8)  # once glibc has freed a block this large, it reuses smaller ones
        self._draw_batches(sources)

        present = torch.tensor(np.stack([part.counts > 0 for part in sources]), device=device)
        self.model = Model(embedding, classes=present.shape[2])
        initial = {seed: self.model.init(seed) for seed in set(seeds)}
        self.params = {
            name: torch.stack([initial[seed][name] for seed in seeds]).to(device, dtype).requires_grad_()
            for name in initial[seeds[0]]
        }
        self.mean = {name: value.detach().clone() for name, value in self.params.items() if self.settings.average}
        self.adam = Adam(self.params, self.settings.beta1)
        self.method = method(self.model, self.settings, present, seeds)
        self.clock = torch.zeros((), dtype=torch.long, device=device)  # the step, where a CUDA graph can read it
        self.graphs: dict[str, torch.cuda.CUDAGraph] = {}
        self.stream: Iterator[torch.Tensor] | None = None  # of lazy rows

    def _draw_batches(self, sources: list[Sources]) -> None:
        """Draw all steps' batches now, once for each distinct pair of sources and seed."""
        s, distinct, parts = self.settings, list(dict.fromkeys(zip(sources, self.seeds))), list(dict.fromkeys(sources))
        offsets = dict(zip(parts, np.cumsum([0] + [len(part.labels) for part in parts])))
        draws = [draw(part, seed, s.steps, s.batch, s.balanced) for part, seed in distinct]
        for drawn, (part, _) in zip(draws, distinct):
            drawn["index"] += offsets[part]
        self.drawn = {key: torch.tensor(np.stack([d[key] for d in draws], 1), device=self.device) for key in draws[0]}
        self.which = torch.tensor([distinct.index(pair) for pair in zip(sources, self.seeds)], device=self.device)
        tables = [part.rows for part in parts if isinstance(part.rows, torch.Tensor)]
        self.rows: Any = torch.cat(tables).to(self.device, self.dtype) if tables else parts[0].rows
        assert tables or len(distinct) == 1, "lazy rows train one draw at a time"

    def advance(self, until: int) -> Iterator[int]:
        """Train up to a step, yielding the count after each."""
        if self.stream is None and not isinstance(self.rows, torch.Tensor):
            batches = list(self.drawn["index"][self.step :, 0].flatten(1).cpu().numpy())
            keys = [self.seeds[0] * 1_000_003 + step for step in range(self.step, self.settings.steps)]
            self.stream = self.rows.stream(batches, self.device, keys)
        for step in range(self.step, until):
            phase = "meta-test" if self.meta_test is not None and step >= self.meta_test else "train"
            if self.stream is not None:
                self._step(phase, next(self.stream)[None])
            elif self.device.type == "cuda":
                self._graph(phase).replay()
            else:
                self._step(phase)
            self.step += 1
            yield self.step

    def train(self, until: int | None = None) -> Params:
        """Train up to a step, by default the last, and return the weights to evaluate there."""
        for _ in self.advance(self.settings.steps if until is None else until):
            pass
        return self.weights()

    def weights(self) -> Params:
        return self.mean or {name: value.detach() for name, value in self.params.items()}

    def _step(self, phase: str, x: torch.Tensor | None = None) -> None:
        s, time = self.settings, self.clock.to(self.dtype)
        now = {key: value.index_select(0, self.clock[None])[0] for key, value in self.drawn.items()}
        index = now.pop("index")
        if x is None:  # runs that all draw the same rows share one copy of them
            index = index if len(index) == 1 else index[self.which]
            x = self.rows.index_select(0, index.flatten()).unflatten(0, (len(index), -1))
        lr = s.lr * (s.final_lr + (1 - s.final_lr) * (1 + torch.cos(math.pi * time / s.steps)) / 2)
        if s.warmup:
            lr = lr * ((time + 1) / s.warmup).clamp(max=1)
        y, filler, noise = (now[key].index_select(0, self.which) for key in ("y", "filler", "noise"))
        grads = self.method.gradients(self.params, Batch(x, y, filler, noise, self.clock, lr, phase))

        with torch.no_grad():
            if self.decays:
                grads = {name: g.addcmul(self.params[name], per_run(s.weight_decay, g)) for name, g in grads.items()}
            if s.optimizer == "adam":
                self.adam.descend(grads, lr)
            else:
                for name, grad in grads.items():
                    self.params[name] -= per_run(lr, grad) * grad
            for name, mean in self.mean.items():
                mean.lerp_(self.params[name], 1 / (time + 1 - int(AVERAGE_FROM * s.steps)).clamp(min=1))
            self.clock += 1

    def _graph(self, phase: str) -> torch.cuda.CUDAGraph:
        """Record a step once. Recording needs a few real steps first, which are then undone."""
        if phase not in self.graphs:
            before = {name: value.detach().clone() for name, value in self.state().items()}
            side = torch.cuda.Stream()
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                for _ in range(3):
                    self._step(phase)
                    self.restore(before)
            torch.cuda.current_stream().wait_stream(side)
            self.graphs[phase] = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self.graphs[phase], stream=side):
                self._step(phase)
        return self.graphs[phase]

    def state(self) -> Params:
        """Every tensor that a step changes."""
        learners = {"model": self.adam, **self.method.learners}
        state = {f"{owner}/{name}": value for owner, adam in learners.items() for name, value in adam.state().items()}
        return state | {f"mean/{name}": value for name, value in self.mean.items()} | {"clock": self.clock}

    def restore(self, state: Params) -> None:
        with torch.no_grad():
            for name, value in self.state().items():
                value.copy_(state[name])
        self.step, self.stream = int(self.clock), None

    def diverged(self) -> np.ndarray:
        """[R]: whether a run's weights or moments have stopped being finite."""
        tensors = [value for value in self.state().values() if value.ndim]
        return torch.stack([~value.flatten(1).isfinite().all(1) for value in tensors]).any(0).cpu().numpy()
