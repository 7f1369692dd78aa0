"""Record what a release stores and offers. Run it with that release on the path:

PYTHONPATH=path/to/its/checkout python tests/released/write.py tests/released/815b236.zip
"""

import ast
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import transformers
from PIL import Image

import mlir_core as mlir
from mlir_core import runcache, trained

QUICK = {"seeds": 1, "steps": 8, "checkpoints": 1, "hidden": 8, "width": 4}
STATED = """from mlir_core.methods import Method


class Stated(Method):
    name, version = "stated", 3

    def penalty(self, params, z, batch):
        return 0.5 * self.model.source_losses(params, z, batch).var(1)
"""


def definitions(body, prefix=""):
    """Each public function, class, method and constant, with a function's arguments."""
    for node in body:
        if isinstance(node, ast.FunctionDef):
            yield prefix + node.name, [argument.arg for argument in node.args.args + node.args.kwonlyargs]
        elif isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
            yield node.name, None
            yield from definitions(node.body, f"{node.name}.")
        elif isinstance(node, ast.Assign | ast.AnnAssign) and not prefix:
            stored = (part for part in ast.walk(getattr(node, "target", None) or node.targets[0]))
            yield from ((part.id, None) for part in stored if isinstance(part, ast.Name))


def names():
    package = Path(mlir.__file__).parent
    found = {}
    for file in sorted(package.rglob("*.py")):
        module = ".".join(file.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__")
        listed = definitions(ast.parse(file.read_text(encoding="utf-8")).body)
        found[module] = {name: arguments for name, arguments in listed if not name.split(".")[-1].startswith("_")}
    return found


def write():
    rng = np.random.default_rng(0)
    figures = {}
    Path("stated.py").write_text(STATED, encoding="utf-8")
    os.environ.update(MLIR_CACHE="cache", MLIR_GALLERY="0", MLIR_METHODS="stated.py")
    moons = mlir.load("moons")
    results = mlir.sweep(moons, target="D", method=["bilevel", "stated"], **QUICK)
    figures["moons"] = results.curves.to_dict("list")
    figures["picture"] = mlir.analyse(moons, results.runs[:1], runcache.projection("pca"))[0]["xy"].tolist()

    table = pd.DataFrame({"age": rng.integers(20, 80, 30), "smoker": rng.choice(["yes", "no"], 30)})
    model = mlir.DomainGeneralizer(steps=8, settings={"hidden": 8}).fit(table, table["age"] > 50, np.arange(30) % 3)
    model.save("table.safetensors")
    figures["table"] = {"rows": table.to_dict("list"), "chances": model.predict_proba(table).tolist()}

    torch.manual_seed(0)
    config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[6, 8], depths=[1, 1], layer_type="basic")
    transformers.ResNetModel(config).save_pretrained("backbone")
    transformers.ConvNextImageProcessor().save_pretrained("backbone")
    for number in range(36):
        folder = Path("pets", "abc"[number % 3], ["cat", "dog"][number % 2])
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(0, 256, (6, 9, 3), np.uint8)).save(folder / f"{number}.png")
    pets = mlir.load("pets", "backbone")
    run = mlir.sweep(pets, target="c", method="erm", **QUICK).runs[0]
    trained.of_run(pets.card, run.spec).save("images.safetensors")
    figures["images"] = mlir.load_model("images.safetensors").transform(sorted(Path("pets").rglob("*.png"))).tolist()

    shutil.rmtree("cache/cards")  # they hold this computer's paths
    Path("figures.json").write_text(json.dumps(figures), encoding="utf-8")
    Path("names.json").write_text(json.dumps(names()), encoding="utf-8")


if __name__ == "__main__":
    archive = Path(sys.argv[1]).absolute().with_suffix("")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        write()
        shutil.make_archive(str(archive), "zip", scratch)
