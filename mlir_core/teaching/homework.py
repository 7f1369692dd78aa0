"""The two homeworks' data, which depend on a student's number, and the figures that their work should reach."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlir_core.analysis import statistics
from mlir_core.data import assembly
from mlir_core.data.domains import Domains
from mlir_core.errors import InputError
from mlir_core.experiments import running
from mlir_core.lazy import pd
from mlir_core.readers import loading

ROWS = 2000  # a clinic
FACTORS = [0.1, 1, 10]
SEEDS = 5


@dataclass(frozen=True)
class Clinic:
    x: np.ndarray  # [rows, 2]
    y: np.ndarray  # [rows]


def _generator(student: int | str, homework: int) -> np.random.Generator:
    """A student number may have letters. Their case, spaces and leading zeros make no difference."""
    typed = "".join(str(student).split()).casefold()
    if not typed:
        raise InputError("Give a student number.")
    return np.random.default_rng([homework, zlib.crc32(typed.lstrip("0").encode())])


def _turn(angle: float) -> np.ndarray:
    return np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def _shifted(student: int | str) -> dict[str, tuple[str, Clinic]]:
    """Each clinic with its kind of shift. Before they are turned, the first axis alone tells the classes apart."""
    rng = _generator(student, 1)
    apart = rng.uniform(0.6, 0.9)
    rare = rng.uniform(0.08, 0.18)
    turn = _turn(rng.uniform(0, 2 * np.pi))

    def clinic(kind: str) -> tuple[str, Clinic]:
        y = rng.random(ROWS) < (rng.choice([rare, 1 - rare]) if kind == "label" else 0.5)
        x = rng.normal(size=(ROWS, 2)) + np.outer(2 * y - 1, [apart, 0])
        if kind == "covariate":
            x[:, 1] += rng.uniform(1.2, 2)
        if kind == "concept":
            y = x[:, 1] + 0.5 * rng.normal(size=ROWS) > 0
        return kind, Clinic(x @ turn, y.astype(int))

    kinds = ["none", *rng.permutation(["covariate", "label", "concept"]).tolist()]
    return dict(zip(["home", "P", "Q", "R"], map(clinic, kinds)))


def clinics(student: int | str) -> dict[str, Clinic]:
    """Homework 1: the source, `home`, and three targets, each shifted in another way."""
    return {name: clinic for name, (_, clinic) in _shifted(student).items()}


def _mystery(student: int | str) -> tuple[str, Domains]:
    rng = _generator(student, 2)
    name = str(rng.choice(["moons", "offset", "shortcut"]))
    shift = round(rng.uniform(0.7, 1.3), 2)
    made = loading.load(name, shift=shift, seed=int(rng.integers(10**6)))
    turned = (made.features @ _turn(rng.uniform(0, 2 * np.pi))).round(4)
    domains = np.array(list("ABCD"))[made.domains]
    data = assembly.assemble("mine", turned, made.labels, domains)  # unchecked, as the checks read the target's labels
    return f"{name} at shift {shift}, turned", data


def mystery(student: int | str) -> Domains:
    """Homework 2: sources A, B and C, and the target D."""
    return _mystery(student)[1]


def diagnosis(student: int | str) -> pd.DataFrame:
    """Homework 1's figures, a row a target."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_score

    targets = _shifted(student)
    _, home = targets.pop("home")
    fitting, held_out = np.split(np.arange(ROWS), 2)
    model = LogisticRegression().fit(home.x[fitting], home.y[fitting])
    answers = model.predict(home.x[held_out])
    false_alarms, hits = (answers[home.y[held_out] == label].mean() for label in (0, 1))
    old = home.y[fitting].mean()
    rows = {}
    for name, (kind, target) in targets.items():
        both = np.r_[home.x, target.x]
        auc = cross_val_score(LogisticRegression(), both, np.repeat([0, 1], ROWS), scoring="roc_auc").mean()
        share = np.clip((model.predict(target.x).mean() - false_alarms) / (hits - false_alarms), 0.01, 0.99)
        logits = model.decision_function(target.x) + np.log(share / (1 - share) * (1 - old) / old)
        rows[name] = {
            "shift": kind,
            "home accuracy": np.mean(answers == home.y[held_out]),
            "domain AUC": auc,
            "estimated share": share,
            "true share": target.y.mean(),
            "accuracy": model.score(target.x, target.y),
            "corrected": np.mean((logits > 0) == target.y),
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def judgement(student: int | str) -> pd.DataFrame:
    """Homework 2's figures, a row a method, at the setting that source validation chooses."""
    table = running.sweep(mystery(student), target="D", alpha=FACTORS, gamma=FACTORS, seeds=SEEDS).table
    metrics = ["source_accuracy", "source_bounded_discrepancy", "target_accuracy"]
    rows: dict[Any, dict[str, Any]] = {}
    chosen = {}
    for method, runs in table.fillna({"alpha": 0, "gamma": 0}).groupby("method", sort=False):
        means = runs.groupby(["alpha", "gamma"])[metrics].mean()
        alpha, gamma = means["source_accuracy"].round(6).idxmax()
        chosen[method] = runs[(runs["alpha"] == alpha) & (runs["gamma"] == gamma)]["target_accuracy"].to_numpy()
        lead, margin = statistics.interval(chosen[method] - chosen["erm"])
        rows[method] = {"alpha": alpha, "gamma": gamma, **means.loc[alpha, gamma]}
        rows[method] |= {"over ERM": lead, "±": margin, "oracle": means["target_accuracy"].max()}
    return pd.DataFrame.from_dict(rows, orient="index")


def expected(homework: int, student: int | str) -> str:
    if homework == 1:
        return diagnosis(student).round(3).to_string()
    if homework == 2:
        note = "Training is chaotic, so another computer may choose another setting where two nearly tie."
        return f"The data: {_mystery(student)[0]}.\n{judgement(student).round(3).to_string()}\n{note}"
    raise InputError("There are two homeworks: 1 and 2.")
