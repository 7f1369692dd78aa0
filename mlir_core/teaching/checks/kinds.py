"""The two kinds of exercise that can be checked: a function to write, and questions answered in a word or two."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mlir_core.lazy import Tensor, torch

CASES = 6  # inputs on which a function is tried
RIGHT = "✓ Right."
UNANSWERED = "Not answered yet."

Rng = np.random.Generator


def not_yet(hint: str) -> str:
    return f"✗ Not yet. {hint}"


def leaf(values: Any) -> Tensor:
    """An argument to which a gradient must flow back."""
    return torch.tensor(values, requires_grad=True)


@dataclass(frozen=True)
class Function:
    """The student's function must agree with `right`. If it agrees with a mistake instead, that is the hint."""

    case: Callable[[Rng], tuple[Any, ...]]  # draws the arguments of one call
    right: Callable[..., Any]
    hint: str
    mistakes: dict[str, Callable[..., Any]] = field(default_factory=dict)

    def judge(self, answer: Any) -> str:
        if not callable(answer):
            return not_yet("Pass the function itself, without calling it.")
        try:
            values, gradients = self._outcome(answer)
        except NotImplementedError:
            return UNANSWERED
        except Exception as error:  # whatever the student's code raises, the notebook goes on
            return not_yet(f"Your function raised {type(error).__name__}: {error}")
        right_values, right_gradients = self._outcome(self.right)
        if _same(values, right_values):
            if _same(gradients, right_gradients):
                return RIGHT
            return not_yet("The value is right but its gradient is not. Did .item(), .detach() or NumPy cut it off?")
        for hint, mistaken in self.mistakes.items():
            if _same(values, self._outcome(mistaken)[0]):
                return not_yet(hint)
        if len(values) != len(right_values):
            return not_yet(f"What it returns has the wrong shape. {self.hint}")
        return not_yet(self.hint)

    def _outcome(self, function: Callable[..., Any]) -> tuple[list[float], list[float]]:
        """All that it returns on the cases, and the gradients of that. Each call has fresh arguments."""
        values: list[float] = []
        gradients: list[float] = []
        for seed in range(CASES):
            arguments = self.case(np.random.default_rng(seed))
            result = function(*arguments)
            values += _numbers(result)
            leaves = [argument for argument in arguments if getattr(argument, "requires_grad", False)]
            if leaves and getattr(result, "requires_grad", False):
                gradients += _numbers(torch.autograd.grad(result.sum(), leaves, materialize_grads=True))
        return values, gradients


def _numbers(result: Any) -> list[float]:
    if result is None:
        raise ValueError("it returned nothing. Is a `return` missing?")
    if isinstance(result, list | tuple):
        return [number for part in result for number in _numbers(part)]
    plain = result.detach() if hasattr(result, "detach") else result
    return np.ravel(np.asarray(plain, float)).tolist()


def _same(first: list[float], second: list[float]) -> bool:
    return len(first) == len(second) and np.allclose(first, second, rtol=1e-4, atol=1e-6)


@dataclass(frozen=True)
class Words:
    """Questions whose answers are terms. Letter case, punctuation and the words around a term do not matter."""

    terms: dict[str, str]  # each term, and a pattern for its spellings
    questions: dict[str, tuple[set[str], str]]  # each question's terms, and its hint

    def judge(self, answer: Any) -> str:
        if not isinstance(answer, dict) or set(answer) != set(self.questions):
            return not_yet(f"Give a dictionary with the keys {', '.join(self.questions)}.")
        if not any(answer.values()):
            return UNANSWERED
        for question, (terms, hint) in self.questions.items():
            named = {term for term, pattern in self.terms.items() if re.search(pattern, str(answer[question]), re.I)}
            if not named:
                return not_yet(f"For '{question}', choose among: {', '.join(self.terms)}.")
            if named != terms:
                return not_yet(f"Look again at '{question}'. {hint}")
        return RIGHT
