"""The file that a student copies, and the module for a loop of one's own, take the engine's steps."""

import ast
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import mlir_core as mlir
from mlir_core import plain_pytorch
from mlir_core.teaching import workbench

STEPS = 12


def networks_from(bench):
    networks = plain_pytorch.Networks(2, 2, 3, hidden=32, width=8).double()
    layers = {"hidden": networks.embedding[0], "output": networks.embedding[2], "classifier": networks.classifier}
    for name, layer in layers.items():
        layer.load_state_dict({part: bench.weights[f"{name}.{part}"] for part in ("weight", "bias")})
    for layer, weights in zip(networks.adversaries, bench.adversaries):
        layer.load_state_dict({"weight": weights[:, :-1], "bias": weights[:, -1]})
    return networks, nn.ModuleDict(layers)


@pytest.mark.parametrize("method", ["erm", "invariance", "bilevel"])
def test_it_reaches_the_engines_weights(method):
    bench = workbench(mlir.load("moons"), method, alpha=3, gamma=2, steps=STEPS)
    networks, layers = networks_from(bench)
    plain_pytorch.train(networks, bench.batches, STEPS, method, alpha=3, gamma=2, lr=0.01)
    torch.testing.assert_close(dict(layers.state_dict()), bench.library_weights(), rtol=0, atol=1e-6)
    assert (layers["hidden"].weight - bench.weights["hidden.weight"]).abs().max() > 0.01


def test_it_is_short_and_imports_nothing_of_ours():
    source = Path(plain_pytorch.__file__).read_text(encoding="utf-8")
    imports = [ast.unparse(node) for node in ast.parse(source).body if isinstance(node, ast.Import | ast.ImportFrom)]
    assert len(source.splitlines()) < 150 and not any("mlir" in line for line in imports)


def test_a_loop_with_the_module_reaches_the_weights_of_invariance():
    bench = workbench(mlir.load("moons"), "invariance", alpha=3, steps=STEPS, final_lr=1)
    networks, layers = networks_from(bench)
    discrepancy = mlir.YDiscrepancy(8, 2, 3).double()
    discrepancy.adversaries.copy_(torch.stack(bench.adversaries))
    optimizer = torch.optim.Adam([*layers.parameters(), *discrepancy.parameters()], 0.01)
    for x, y in bench.batches:
        domains = torch.arange(3).repeat_interleave(y.shape[1])
        x, y = x.flatten(0, 1), y.flatten()
        optimizer.zero_grad()
        (F.cross_entropy(networks(x), y) + 3 * discrepancy(networks.embedding[:-1](x), y, domains)).backward()
        optimizer.step()
    torch.testing.assert_close(dict(layers.state_dict()), bench.library_weights(), rtol=0, atol=1e-6)


def test_the_module_finds_swapped_labels_skips_an_absent_source_and_rests_in_evaluation():
    torch.manual_seed(0)
    labels, domains = torch.arange(80) % 2, torch.arange(80) // 40
    same = F.one_hot(labels, 4).float()
    discrepancy = mlir.YDiscrepancy(4, 2, 3, steps=30)
    assert discrepancy(same, labels, domains) == pytest.approx(0, abs=1e-6)
    assert discrepancy(F.one_hot(labels ^ domains, 4).float(), labels, domains) > 1
    assert discrepancy(same, labels, 0 * domains) == 0
    before = {name: value.clone() for name, value in discrepancy.eval().state_dict().items()}
    discrepancy(same, labels, domains)
    torch.testing.assert_close(dict(discrepancy.state_dict()), before, rtol=0, atol=0)
