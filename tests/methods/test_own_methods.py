import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from support import assert_same, batches, plain, settings, sources, trainer
from torch import nn
from torch.nn.utils import parameters_to_vector

import mlir_core as mlir
from mlir_core import methods
from mlir_core.methods import Method, base
from mlir_core.methods.model import embedding_part


@pytest.mark.slow
def test_the_documented_one_file_method_runs_and_editing_it_retrains(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "extending.md").read_text(encoding="utf-8")
    code, file, outputs = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], tmp_path / "vrex.py", []
    words = "sweep --data offset --target D --method vrex --seeds 1 --steps 40 --out"
    for text in (code, code.replace(".var(1)", ".std(1)")):
        file.write_text(text, encoding="utf-8")
        subprocess.run(
            [sys.executable, "-m", "mlir_core", *words.split(), tmp_path / "out.csv"],
            env=os.environ | {"MLIR_METHODS": str(file)},
            check=True,
        )
        outputs.append((tmp_path / "out.csv").read_text())
    assert "vrex,,,0,ok" in outputs[0] and outputs[0] != outputs[1]


class Reference(nn.Module):
    """The same model as an ordinary module, with one run's weights."""

    def __init__(self, w):
        super().__init__()
        self.layers = nn.ModuleDict()
        for name in ("hidden", "output", "classifier"):
            layer = self.layers[name] = nn.Linear(*reversed(w[f"{name}.weight"].shape))
            layer.weight = nn.Parameter(w[f"{name}.weight"].detach().clone())
            layer.bias = nn.Parameter(w[f"{name}.bias"].detach()[:, 0].clone())

    def forward(self, x):
        z = self.layers.output(self.layers.hidden(x).relu())
        return self.layers.classifier(F.layer_norm(z, z.shape[-1:]))


def test_a_penalty_on_gradients_trains_as_an_ordinary_module_does():
    class IGA(Method):
        name = "iga"

        def penalty(self, params, z, batch):
            psi = list(embedding_part(params).values())
            slopes = [
                torch.cat([part.flatten(1) for part in torch.autograd.grad(loss.sum(), psi, create_graph=True)], 1)
                for loss in self.model.source_losses(params, z, batch).T
            ]
            return torch.stack(slopes).var(0).sum(1)

    chosen = {"final_lr": 1.0}
    engine = trainer("iga", [chosen, chosen], seeds=[0, 1])
    network = Reference(plain(engine.params))
    optimiser = torch.optim.Adam(network.parameters(), 0.02)
    psi = [*network.layers.hidden.parameters(), *network.layers.output.parameters()]
    for x, y in batches(sources(), settings("iga")):
        losses = [F.cross_entropy(network(rows), labels) for rows, labels in zip(x, y)]
        slopes = [parameters_to_vector(torch.autograd.grad(loss, psi, create_graph=True)) for loss in losses]
        optimiser.zero_grad()
        (sum(losses) / 3 + torch.stack(slopes).var(0).sum()).backward()
        optimiser.step()

    got = plain(engine.train())
    assert_same(Reference(got).state_dict(), network.state_dict())
    assert (got["hidden.weight"] - plain(trainer("erm", [chosen]).train())["hidden.weight"]).abs().max() > 0.01


METHOD = """
from mlir_core.methods import Method

class Mine(Method):
    name = "mine"

    def penalty(self, params, z, batch):
        return strength() * z[:, 0].mean(1)
"""
QUICK = {"target": "D", "method": "mine", "seeds": 2, "steps": 4, "checkpoints": 1}


def sweep_in_a_new_process(file):
    words = f"sweep --data moons --target D --method mine --seeds 1 --steps 20 --out {file.with_suffix('.csv')}"
    environment = os.environ | {"MLIR_METHODS": str(file)}
    command = [sys.executable, "-m", "mlir_core", *words.split()]
    printed = subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stderr
    return "1 cached" in printed, file.with_suffix(".csv").read_text()


def test_without_a_version_runs_are_reused_until_the_class_is_redefined(trained, empty_cache):
    notebook = {"__name__": "__main__", "strength": lambda: 1.5}
    for expected in (2, 4):
        exec(METHOD, notebook)
        mlir.sweep("moons", **QUICK)
        mlir.sweep("moons", **QUICK)
        assert len(trained) == expected
    assert not list(empty_cache.glob("runs/*"))


@pytest.mark.slow
def test_only_a_stated_version_keeps_runs_for_another_program(tmp_path):
    file, number = tmp_path / "mine.py", tmp_path / "k.txt"
    file.write_text(code := f"def strength(): return float(open({str(number)!r}).read())\n{METHOD}")
    number.write_text("0.1")
    _, first = sweep_in_a_new_process(file)
    number.write_text("50")
    cached, second = sweep_in_a_new_process(file)
    assert not cached and first != second
    file.write_text(code + "    version = 1")
    assert [sweep_in_a_new_process(file) for _ in range(2)] == [(False, second), (True, second)]


def test_raising_the_version_retrains_and_a_subclass_does_not_inherit_it(trained):
    for version, expected in [(1, 2), (1, 2), (2, 4)]:
        exec(f"{METHOD}    version = {version}", notebook := {"__name__": "__main__", "strength": lambda: 1})
        mlir.sweep("moons", **QUICK)
        assert len(trained) == expected
    exec("class Child(Mine):\n    name = 'mine'", notebook)
    mlir.sweep("moons", **QUICK)
    assert len(trained) == 6


@pytest.mark.parametrize(
    "penalty, cause",
    [
        (lambda self, params, z, batch: z.square().mean(), "one number for all runs"),
        (lambda self, params, z, batch: z.mean(1), "shape"),
        (lambda self, params, z, batch: None, "None"),
        (lambda self, params, z, batch: z.detach().mean((1, 2)), "no gradient"),
        (lambda self, params, z, batch: 0, "no gradient"),
        (lambda self, params, z, batch: z[:, 0].mean().expand(len(z)), "run"),
        (lambda self, params, z, batch: (z - z.mean(0)).square().mean((1, 2)), "run"),
        (Method.penalty, "neither penalty nor gradients"),
    ],
)
@pytest.mark.parametrize("seeds", [1, 2])
def test_a_penalty_that_mixes_runs_or_does_nothing_is_refused(penalty, cause, seeds):
    type("Mine", (Method,), {"name": "mine", "penalty": penalty, "__module__": __name__})
    with pytest.raises(mlir.InputError, match=cause):
        mlir.sweep("moons", **QUICK | {"seeds": seeds})


def test_a_penalty_may_be_zero_during_a_warm_up():
    class Late(Method):
        name = "mine"

        def penalty(self, params, z, batch):
            return z[:, 0].mean(1) if batch.step >= 2 else 0

    assert set(mlir.sweep("moons", **QUICK).table["status"]) == {"ok"}


def test_every_file_in_the_methods_folder_is_listed_as_built_in():
    assert {file.stem for file in Path(methods.__file__).parent.glob("[!_]*.py")} == base.BUILT_IN_FILES
