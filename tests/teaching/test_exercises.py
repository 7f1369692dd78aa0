"""Each check is tried with the course's own solution, and with that solution spoilt as students spoil it."""

import ast
import functools

import numpy as np
import pytest
import torch
from scipy.stats import t as student

import mlir_core as mlir
from mlir_core.teaching import course, solved, verify
from mlir_core.teaching.checks import EXERCISES
from mlir_core.teaching.checks.kinds import RIGHT, Function

FUNCTIONS = [name for name, exercise in EXERCISES.items() if isinstance(exercise, Function)]
SLIPS = [  # the exercise, some text of its solution, what a student writes in its place, and words of the hint
    ("risk", "!=", "==", "accuracy"),
    ("risk", "> 0", "> 0.5", "not a probability"),
    ("erm_objective", " if domain != target", "", "never reach training"),
    ("posterior", "odds / (1 + odds)", "odds", "the odds"),
    ("best_threshold", "return ", "return -", "sign"),
    ("importance_weights", " * source_rows / target_rows", "", "how many rows"),
    ("effective_rows", "weights.sum() ** 2", "1", "need not sum"),
    ("target_shares", "solve(confusion", "solve(confusion.T", "transposed"),
    ("adjusted", " / old", "", "old shares"),
    ("y_discrepancy", "np.abs", "", "Swapping"),
    ("probe_loss", "(1 - second)", "second", "right on both"),
    ("gap", ".abs()", "", "never negative"),
    ("gap", ".abs()", ".abs().item()", "gradient"),
    ("embedding_loss", "task +", "task -", "sign"),
    ("into_ball", ".clamp(min=1)", "", "already inside"),
    ("coral", "means.square().mean() + ", "", "different places"),
    ("vrex_penalty", "(losses - losses.mean()).square().mean()", "losses.var()", "one fewer"),
    ("irm_penalty", "slopes.mean() ** 2", "(slopes**2).mean()", "Average"),
    ("group_weights", "step * losses", "-step * losses", "sign"),
    ("quadratic_meta_gradient", "(1 - s * h) * ", "", "first order"),
    ("mldg_gradient", "(landing)", "(w)", "only ERM"),
    ("split_pairs", " if meta_target not in pair", "", "no longer held out"),
    ("inner_step", "psi - size", "psi + size", "sign"),
    ("outer_step", "descend(psi", "descend(adapted", "kept ψ′"),
    ("outer_step", "grad(outer_loss)(adapted)", "grad(outer_loss)(psi)", "before the inner step"),
    ("outer_step", "+ gamma", "- gamma", "sign"),
    ("mixture_distance", "np.abs", "", "either direction"),
    ("spread", " if i < j", "", "twice"),
    ("domains_needed", "np.ceil", "", "round up"),
    ("by_sources", "np.delete(accuracy, target, axis=1)", "accuracy", "must not be used for selection"),
    ("by_leaving_out", "np.diagonal(accuracy, axis1=1, axis2=2)", "accuracy.mean(2)", "trained on"),
    ("half_width", "ddof=1", "", "ddof"),
    ("perplexity_of", "return np.exp", "return ", "entropy"),
    ("neighbour_share", "np.fill_diagonal(distances, np.inf)", "pass", "itself"),
    ("mean_mismatch", ".mean(1)", ".mean()", "mixed the runs"),
    ("standardised", "sources.", "target.", "from the target"),
    ("explanation", "np.abs", "", "weaker"),
    ("dice", "2 * (a", "(a", "one half"),
]


@functools.cache
def solutions():
    cells = [cell for name in course.names() for cell in course.for_instructor(name).cells]
    statements = [node for cell in cells if "verify(" in cell.source for node in ast.parse(cell.source).body]
    return {node.name: ast.unparse(node) for node in statements if isinstance(node, ast.FunctionDef)}


def judged(name, code):
    names = {"np": np, "torch": torch, "F": torch.nn.functional, "grad": torch.func.grad, "student": student}
    exec(code, names)
    return EXERCISES[name].judge(names[name])


@pytest.mark.slow
@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_solution_passes_and_no_known_mistake_does(name):
    assert judged(name, solutions()[name]) == RIGHT
    assert name in {slip[0] for slip in SLIPS}
    for hint, mistaken in EXERCISES[name].mistakes.items():
        assert EXERCISES[name].judge(mistaken).endswith(hint)


@pytest.mark.parametrize("name, old, new, hint", SLIPS)
def test_a_slip_gets_its_own_hint(name, old, new, hint):
    assert old in solutions()[name]
    verdict = judged(name, solutions()[name].replace(old, new))
    assert verdict.startswith("✗") and hint in verdict


@pytest.mark.parametrize("name", FUNCTIONS)
def test_one_remembered_answer_fails_and_is_told_nothing_of_the_others(name):
    exercise = EXERCISES[name]
    first = exercise.right(*exercise.case(np.random.default_rng(0)))
    remembered = first.detach() if torch.is_tensor(first) else first
    verdict = exercise.judge(lambda *arguments: remembered)
    assert verdict.startswith("✗")
    assert verdict.endswith((exercise.hint, *exercise.mistakes))


@pytest.mark.parametrize(
    "answer, words",
    [(0.3, "the function itself"), (lambda logits, labels: None, "`return` missing"), (lambda: 1, "TypeError")],
)
def test_a_broken_answer_is_explained_and_raises_nothing(answer, words):
    assert words in EXERCISES["risk"].judge(answer)


@pytest.mark.parametrize("spelling", ["label", "label shift", "Label-Shift.", " LABEL_SHIFT", "prior shift"])
def test_spelling_does_not_matter(spelling):
    answers = {"specialist": spelling, "guideline": "Concept", "older town": "covariate shift"}
    assert EXERCISES["kinds"].judge(answers) == RIGHT


@pytest.mark.parametrize("wrong", ["concept", "label or concept", "no idea", ""])
def test_a_wrong_or_hedged_word_fails(wrong):
    verdict = EXERCISES["kinds"].judge({"specialist": wrong, "guideline": "concept", "older town": "covariate"})
    assert verdict.startswith("✗") and "specialist" in verdict


def test_a_cell_waits_until_its_exercise_is_solved(capsys):
    verify("dice", lambda a, b: 1)
    assert not solved("dice")
    assert "checked: dice" in capsys.readouterr().out
    verify("dice", lambda a, b: 1 - ((a - b) ** 2).sum() / (a**2 + b**2).sum())
    assert solved("dice")
    with pytest.raises(mlir.InputError, match="no exercise"):
        verify("dise", None)
