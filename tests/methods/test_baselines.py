"""Each baseline's first gradient against its paper's formula, written out for one run."""

import itertools

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from scipy import stats
from support import accuracies, assert_same, batches, embed, grad, layer, plain, settings, sources, task_loss, trainer

import mlir_core as mlir
from mlir_core import methods
from mlir_core.experiments import search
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
    def distance(a, b):
        return (a.mean(0) - b.mean(0)).square().mean() + (a.T.cov() - b.T.cov()).square().mean()

    _, w, _, x, y, got = observe("coral", weight=5)
    assert_same(got, grad(task_loss(w, x, y) + 5 * over_pairs(distance, embed(w, x)), w))


def test_mmd():
    def kernel(a, b):
        return sum(torch.exp(-(10.0**power) * (a[:, None] - b).square().sum(2)) for power in range(-3, 4)).mean()

    _, w, _, x, y, got = observe("mmd", weight=2)
    penalty = over_pairs(lambda a, b: kernel(a, a) + kernel(b, b) - 2 * kernel(a, b), embed(w, x))
    assert_same(got, grad(task_loss(w, x, y) + 2 * penalty, w))


@pytest.mark.parametrize("at, weight", [(1, 1), (2, 3)])
def test_irm_penalises_the_slope_in_a_dummy_scale_in_full_after_its_delay(at, weight):
    _, w, _, x, y, got = observe("irm", at, weight=3, delay=0.25)
    scale, logits = torch.ones((), requires_grad=True, dtype=torch.float64), layer(w, "classifier", embed(w, x))

    def slope(k, rows):
        return torch.autograd.grad(F.cross_entropy(scale * logits[k, rows], y[k, rows]), scale, create_graph=True)[0]

    penalty = sum(slope(k, slice(6)) * slope(k, slice(6, 12)) for k in range(3)) / 3
    assert_same(got, grad(task_loss(w, x, y) + weight * penalty, w))


def test_vrex_is_torchs_adam_on_the_variance_made_anew_when_the_delay_ends():
    runs = [{"weight": 50, "delay": delay, "final_lr": 1} for delay in (0.25, 0.6, 2)]
    engine = trainer("vrex", runs)
    starts = [plain(engine.params, run) for run in range(3)]
    engine.train()
    for run, (w, first) in enumerate(zip(starts, (2, 5, 16))):
        for step, (x, y) in enumerate(batches(sources(), settings("vrex"))):
            if step in (0, first):
                adam = torch.optim.Adam(w.values(), 0.02)
            losses = torch.stack([task_loss(w, x[k], y[k]) for k in range(3)])
            adam.zero_grad()
            (losses.mean() + (50 if step >= first else 1) * (losses - losses.mean()).square().mean()).backward()
            adam.step()
        assert_same(plain(engine.params, run), w, 1e-7)


def test_groupdro_multiplies_each_sources_weight_by_the_exponential_of_its_loss():
    _, w, own, x, y, got = observe("groupdro", 3, ascent=0.5)
    losses = torch.stack([task_loss(w, x[k], y[k]) for k in range(3)])
    q = own["sources"]["log_q"].detach().exp()
    assert q.std() > 0.01
    q = q * (0.5 * losses.detach()).exp()
    assert_same(got, grad(q @ losses / q.sum(), w))


def ring(step):
    """Each source with the next, in the order that this step's noise deals them."""
    noise = draw(sources(), 0, 8, 12, True)["noise"][step]
    order = noise[:, 0].argsort()
    return noise, zip(order, np.roll(order, -1))


def test_mixup_mixes_rows_and_labels_of_different_sources():
    engine, w, _, x, y, got = observe("mixup", 1, concentration=2)
    noise, pairs = ring(1)
    loss = 0
    for a, b in pairs:
        share = engine.method.shares(torch.tensor(noise[None, a, 1:2])).item()
        rows = noise[b].argsort()
        assert (y[a] != y[b, rows]).any()
        soft = share * F.one_hot(y[a], 3).double() + (1 - share) * F.one_hot(y[b, rows], 3).double()
        loss += F.cross_entropy(layer(w, "classifier", embed(w, share * x[a] + (1 - share) * x[b, rows])), soft) / 3
    assert_same(got, grad(loss, w))


@pytest.mark.parametrize("concentration", [0.1, 1, 10])
def test_mixups_shares_are_betas_quantiles(concentration):
    uniform = np.linspace(0.001, 0.999, 99)
    shares = trainer("mixup", [{"concentration": concentration}]).method.shares(torch.tensor(uniform[None]))
    np.testing.assert_allclose(shares[0], stats.beta.ppf(uniform, concentration, concentration), atol=0.005)


@pytest.mark.parametrize("method", ["dann", "cdann"])
def test_the_embedding_climbs_the_loss_that_the_discriminator_descends(method):
    chosen = {"weight": 0.5, "balanced": False, "gradient_penalty": 0.7, "discriminator_steps": 2}
    engine, w, own, x, y, got = observe(method, **chosen)
    d, y = own["discriminator"], y.flatten()
    weights = 1 / (3 * y.bincount()[y].double()) if method == "cdann" else 1 / 36

    def row_losses(z):
        told = z + d["classes"].T[y] if method == "cdann" else z
        logits = layer(d, "out", layer(d, "middle", layer(d, "hidden", told).relu()).relu())
        return F.cross_entropy(logits, torch.arange(36) // 12, reduction="none")

    adam = torch.optim.Adam(d.values(), 0.02, betas=(0.5, 0.999))
    for _ in range(2):
        z = embed(w, x.flatten(0, 1)).detach().requires_grad_()
        slope = torch.autograd.grad(row_losses(z).sum(), z, create_graph=True)[0]
        adam.zero_grad()
        ((weights * row_losses(z)).sum() + 0.7 * slope.square().sum(1).mean()).backward()
        adam.step()
    assert_same(plain(engine.method.discriminator.params), d, 1e-7)
    confusion = (weights * row_losses(embed(w, x.flatten(0, 1)))).sum()
    assert_same(got, grad(task_loss(w, x, y) - 0.5 * confusion, w), 1e-7)


def stepped(w, slope, size):
    return {name: (w[name] - size * slope[name]).detach().requires_grad_() for name in w}


@pytest.mark.parametrize("kind, optimiser, rate", [("adam", torch.optim.Adam, 0.02), ("plain", torch.optim.SGD, 0.2)])
def test_mldg(kind, optimiser, rate):
    _, w, _, x, y, got = observe("mldg", weight=0.6, inner_step=kind, step_size=0.2)
    expected = dict.fromkeys(w, 0)
    for a, b in ring(0)[1]:
        copy = {name: value.detach().clone().requires_grad_() for name, value in w.items()}
        task_loss(copy, x[a], y[a]).backward()
        optimiser(copy.values(), rate).step()
        outer = grad(task_loss(copy, x[b], y[b]), copy)
        expected = {name: expected[name] + (copy[name].grad + 0.6 * outer[name]) / 3 for name in w}
    assert_same(got, expected)


@pytest.mark.parametrize(
    "method, name, low, high",
    [
        *[(method, "weight", 0.1, 1e5) for method in ("irm", "vrex")],
        *[(method, "weight", 0.1, 10) for method in ("coral", "mmd", "mldg")],
        *[(method, "weight", 0.01, 100) for method in ("dann", "cdann")],
        ("irm", "delay", 1 / 5000, 2),
        ("groupdro", "ascent", 0.001, 0.1),
        ("mixup", "concentration", 0.1, 10),
    ],
)
def test_the_search_covers_domainbeds_range(method, name, low, high):
    card = mlir.load("moons").card
    values = np.log10([search.drawn(card, method, 0, number)[name] for number in range(1, 200)])
    assert stats.kstest(values, stats.uniform(np.log10(low), np.log10(high / low)).cdf).pvalue > 0.001


def test_on_colored_mnist_only_the_oracle_finds_the_shape(gallery):
    def scores(rule):
        baselines = ["irm", "vrex", "groupdro", "mixup", "mldg", "coral", "mmd", "dann", "cdann"]
        names = ["erm", "invariance", "bilevel", *baselines]
        table = mlir.benchmark("colored-mnist", method=names, target="reversed", selection=rule).table
        return table.groupby("method")["target_accuracy"].mean()

    oracle = scores("oracle")
    assert scores("source").between(0.08, 0.13).all()
    assert oracle["irm"] > 0.55 and oracle["vrex"] > 0.52 and oracle["erm"] < 0.35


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


@pytest.mark.slow
@pytest.mark.parametrize("name", ["digits", "pacs-resnet18.npz"])
def test_every_method_at_its_defaults_is_within_five_points_of_erm(name, request):
    data = mlir.load(name if name == "digits" else request.getfixturevalue("shared") / name)
    means = accuracies(data, method=methods.networks(data.card), seeds=1).groupby("method")["target_accuracy"].mean()
    assert len(means) >= 18 and means["erm"] > 0.65
    assert (means - means["erm"]).abs().max() < 0.05, means
