"""Each baseline's first gradient against its paper's formula, written out for one run."""

import itertools

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from support import assert_same, batches, embed, grad, layer, plain, settings, sources, task_loss, trainer

import mlir_core as mlir
from mlir_core import methods
from mlir_core.training.batches import draw


def observe(method, at=0, count=3, **chosen):
    """The weights, own state and batch before a step, and the gradient that the method returns."""
    part, seen = sources(count), {}
    engine = trainer(method, [chosen], [part])
    engine.train(at)
    w, real = plain(engine.params), engine.method.gradients
    own = {name: plain(adam.params) for name, adam in engine.method.learners.items()}
    engine.method.gradients = lambda *args: seen.setdefault("grads", real(*args))
    engine.train(at + 1)
    return engine, w, own, *batches(part, settings(method, **chosen))[at], plain(seen["grads"])


def over_pairs(distance, z):
    values = [distance(a, b) for a, b in itertools.combinations(z, 2)]
    return sum(values) / len(values)


def test_coral():
    _, w, _, x, y, got = observe("coral", weight=5)
    penalty = over_pairs(lambda a, b: (a.T.cov() - b.T.cov()).square().sum() / (4 * 4**2), embed(w, x))
    assert_same(got, grad(task_loss(w, x, y) + 5 * penalty, w))


def test_mmd():
    def kernel(a, b):
        return sum(torch.exp(-(a[:, None] - b).square().sum(2) / scale) for scale in (2, 4, 8)).mean()

    _, w, _, x, y, got = observe("mmd", weight=2)
    penalty = over_pairs(lambda a, b: kernel(a, a) + kernel(b, b) - 2 * kernel(a, b), embed(w, x))
    assert_same(got, grad(task_loss(w, x, y) + 2 * penalty, w))


@pytest.mark.parametrize("at, weight", [(1, 0), (2, 3)])
def test_irm_penalises_the_slope_in_a_dummy_scale_after_its_delay(at, weight):
    _, w, _, x, y, got = observe("irm", at, weight=3)
    scale, logits = torch.ones((), requires_grad=True, dtype=torch.float64), layer(w, "classifier", embed(w, x))

    def slope(k, rows):
        return torch.autograd.grad(F.cross_entropy(scale * logits[k, rows], y[k, rows]), scale, create_graph=True)[0]

    penalty = sum(slope(k, slice(6)) * slope(k, slice(6, 12)) for k in range(3)) / 3
    assert_same(got, grad(task_loss(w, x, y) + weight * penalty, w))


@pytest.mark.parametrize("method", ["dann", "cdann"])
def test_the_embedding_climbs_the_loss_that_the_discriminator_descends(method):
    engine, w, own, x, y, got = observe(method, 3, weight=0.5, balanced=False)

    def domain_loss(d):
        logits, total, weights = layer(d, "out", layer(d, "hidden", embed(w, x)).relu()), 0, 0
        for k, i in np.ndindex(*y.shape):
            heads = logits[k, i].view(-1, 3)
            used, weight = (
                (heads[[y[k, i].item(), -1], :], 1 / (y[k] == y[k, i]).sum().item())
                if method == "cdann"
                else (heads, 1)
            )
            total, weights = total - weight * used.log_softmax(1)[:, k].mean(), weights + weight
        return total / weights

    after = plain(engine.method.discriminator.params)
    assert domain_loss(after) < domain_loss(own["discriminator"])
    assert_same(got, grad(task_loss(w, x, y) - 0.5 * (2 / (1 + np.exp(-10 * 3 / 8)) - 1) * domain_loss(after), w))


def stepped(w, slope, size):
    return {name: (w[name] - size * slope[name]).detach().requires_grad_() for name in w}


def test_mldg():
    _, w, _, x, y, got = observe("mldg", 1, weight=0.6, step_size=0.2)
    inner = grad(task_loss(w, x[[0, 2]], y[[0, 2]]), w)
    there = stepped(w, inner, 0.2)
    outer = grad(task_loss(there, x[1], y[1]), there)
    assert_same(got, {name: inner[name] + 0.6 * outer[name] for name in w})


def test_metareg_learns_its_penalty_through_a_step_judged_on_another_source():
    engine, w, own, x, y, got = observe("metareg", regulariser_lr=0.05)
    phi, z, elsewhere = own["regulariser"]["phi"], embed(w, x).detach(), 0
    for k, theta in enumerate(own["heads"]["theta"]):
        regularised = F.cross_entropy(z[k] @ theta.T, y[k]) + (phi * theta.abs()).sum()
        new = theta - 0.1 * torch.autograd.grad(regularised, theta, create_graph=True)[0]
        elsewhere += F.cross_entropy(z[(k + 1) % 3] @ new.T, y[(k + 1) % 3]) / 3
    slope = torch.autograd.grad(elsewhere, phi)[0]
    expected = (-0.05 * slope / (slope.abs() + 1e-8)).clamp(min=0)  # Adam's first step from zero
    assert expected.max() > 0
    torch.testing.assert_close(engine.method.regulariser.params["phi"][0].detach(), expected)
    assert_same(got, grad(task_loss(w, x, y) + (expected * w["classifier.weight"].abs()).sum(), w))


def dealt(count):
    order = draw(sources(count), 0, 8, 12, True)["noise"][0, :, 0].argsort()
    return order[count // 2 :], order[: count // 2]


def test_site_split_is_equations_1_and_6():
    engine, w, _, x, y, _ = observe("site-split", count=4, step_size=0.3, lr=0.3, optimizer="plain")
    inner, outer = dealt(4)
    there = stepped(w, grad(task_loss(w, x[inner], y[inner]), w), 0.3)
    assert_same(plain(engine.params), stepped(w, grad(task_loss(there, x[outer], y[outer]), there), 0.3))


def test_site_split_is_the_limit_of_equation_5_as_the_hessian_term_vanishes():
    errors, (inner, outer) = [], dealt(4)
    for size in (1e-3, 1e-4, 1e-5):
        _, w, _, x, y, got = observe("site-split", count=4, step_size=size)
        slopes = torch.autograd.grad(task_loss(w, x[inner], y[inner]), list(w.values()), create_graph=True)
        exact = grad(task_loss({name: w[name] - size * slope for name, slope in zip(w, slopes)}, x[outer], y[outer]), w)
        errors.append(sum((exact[name] - got[name]).square().sum() for name in w).sqrt().item())
    assert errors[0] / errors[1] == pytest.approx(10, rel=0.1)
    assert errors[1] / errors[2] == pytest.approx(10, rel=0.1)


@pytest.mark.parametrize("name", ["digits", "pacs-resnet18.npz"])
def test_every_method_at_its_defaults_is_within_five_points_of_erm(name, request):
    from mlir_core.experiments import computing, planning, running

    data = mlir.load(name if name == "digits" else request.getfixturevalue("shared") / name)
    plan = planning.sweep(
        data.card, method=[m for m in methods.available(data.card) if hasattr(methods.get(m), "version")], seeds=1
    )
    computing.ensure([(data, spec) for _, spec in plan])
    means = running.collect(data.card, plan, None).table.groupby("method")["target_accuracy"].mean()
    assert len(means) >= 15 and means["erm"] > 0.65
    assert (means - means["erm"]).abs().max() < 0.05, means
