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
from mlir_core.methods import Method, identity, reachable
from mlir_core.methods.model import embedding_part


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
# Each reaches the number 1.5 in its own way.
ROUTES = {
    "two helpers": "K = 1.5\ndef inner(): return K\ndef strength(): return inner()",
    "a default": "def strength(k=1.5): return k",
    "a closure": "strength = (lambda k: lambda: k)(1.5)",
    "a table": "K = {'a': [1.5]}\ndef strength(): return K['a'][0]",
    "an array": "import numpy\nK = numpy.full(2000, 0.0)\nK[999] = 1.5\ndef strength(): return K.sum()",
    "a tensor": "import torch\nK = torch.tensor(1.5)\ndef strength(): return K",
    "a class": "class C:\n    @staticmethod\n    def k(): return 1.5\ndef strength(): return C.k()",
    "an object": "import types\nO = types.SimpleNamespace(k=1.5)\ndef strength(): return O.k",
    "a partial": "import functools\nstrength = functools.partial(float, 1.5)",
    "a cached helper": "import functools\n@functools.cache\ndef strength(): return 1.5",
    "a comprehension": "K = 1.5\ndef strength(): return sum(K for _ in range(1))",
}


def version_in_a_notebook(cells):
    exec(cells + METHOD, {"__name__": "__main__"})
    return identity.version(methods.get("mine"))


def version_in_a_new_process(file):
    code = "from mlir_core.methods import get, identity; print(identity.version(get('mine')))"
    environment = os.environ | {
        "MLIR_METHODS": str(file),
        "PYTHONPATH": str(file.parent),
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    return subprocess.check_output([sys.executable, "-c", code], env=environment)


@pytest.mark.parametrize("route", ROUTES)
def test_a_notebooks_method_is_known_by_all_that_it_uses_and_nothing_else(route):
    cells = ROUTES[route]
    assert version_in_a_notebook(cells) == version_in_a_notebook(f"unused = 3\n{cells}")
    assert version_in_a_notebook(cells) != version_in_a_notebook(cells.replace("1.5", "2.5"))


def test_changing_a_constant_in_a_later_cell_retrains_and_changing_it_back_does_not(trained):
    exec(ROUTES["two helpers"] + METHOD, notebook := {"__name__": "__main__"})
    figures = []
    for notebook["K"] in (0.0, 50.0, 0.0):
        figures.append(mlir.sweep("moons", target="D", method="mine", seeds=1, steps=20).table["source_accuracy"][0])
    assert figures[0] == figures[2] != figures[1] and len(trained) == 2


def test_any_edit_to_its_file_or_to_a_module_beside_it_counts(tmp_path):
    file, helper = tmp_path / "mine.py", tmp_path / "helper.py"
    helper.write_text(ROUTES["two helpers"])
    file.write_text(code := "from helper import strength\n" + METHOD)
    versions = [version_in_a_new_process(file), version_in_a_new_process(file)]
    file.write_text(code + "UNUSED = 1")
    versions.append(version_in_a_new_process(file))
    helper.write_text(ROUTES["two helpers"].replace("1.5", "2.5"))
    versions.append(version_in_a_new_process(file))
    assert versions[0] == versions[1] and len(set(versions)) == 3


@pytest.mark.parametrize(
    "unseen", ["float(open('k.txt').read())", "numpy.genfromtxt('k.txt')", "globals()['K']", "next(NUMBERS)"]
)
def test_what_cannot_be_seen_is_not_reused_by_another_process(unseen, tmp_path):
    file = tmp_path / "mine.py"
    file.write_text(f"NUMBERS = (k for k in [1])\ndef strength(): return {unseen}\n" + METHOD)
    assert version_in_a_new_process(file) != version_in_a_new_process(file)


def test_a_stated_version_does_not_hide_an_edit():
    def version(number):
        exec(f"def strength(): return {number}\n{METHOD}    version = 1", {"__name__": "__main__"})
        return identity.version(methods.get("mine"))

    assert version(1) == version(1) != version(2)


def test_every_file_in_the_methods_folder_is_listed_as_built_in():
    assert {file.stem for file in Path(methods.__file__).parent.glob("[!_]*.py")} == reachable.SHIPPED


def test_a_submodule_that_is_imported_inside_a_function_counts(tmp_path):
    (package := tmp_path / "lab").mkdir()
    (package / "__init__.py").touch()
    (file := tmp_path / "mine.py").write_text("def strength():\n    from lab import k\n    return k.K\n" + METHOD)
    versions = []
    for number in (1, 1, 2):
        (package / "k.py").write_text(f"K = {number}")
        versions.append(version_in_a_new_process(file))
    assert versions[0] == versions[1] != versions[2]


def test_settings_of_its_own_keep_its_results_across_processes_and_their_constants_count(tmp_path):
    cells = """
from dataclasses import dataclass
from mlir_core.methods import Common, around, setting

@dataclass(frozen=True)
class Own(Common):
    weight: float = setting(1.0, "Its weight.", around(1))
    K = 1.5
"""

    def version(code):
        exec(code, {"__name__": "__main__"})
        return identity.version(methods.get("mine"))

    (file := tmp_path / "mine.py").write_text(code := f"{cells}{METHOD}    Settings = Own")
    assert version_in_a_new_process(file) == version_in_a_new_process(file)
    assert version(code) == version(code) != version(code.replace("1.5", "2.5"))
