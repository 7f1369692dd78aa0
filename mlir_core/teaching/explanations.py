"""What the dashboard and the site both say around their figures, in Markdown."""

from __future__ import annotations

from collections.abc import Sequence

from mlir_core import methods
from mlir_core.analysis import statistics
from mlir_core.lazy import pd
from mlir_core.results import Run

OPENING = (
    "A classifier trains on a few **sources**, and must then work on a **target** that it has never seen. It first "
    "turns each point into an **embedding**, in which the **discrepancy** says how unlike the domains are. **ERM** "
    "just fits the sources. **Invariance** also makes them look alike, as strongly as α says. **Bilevel** practises "
    "that with one source held out, as strongly as γ says. Which still works on the target?"
)
MEASURES = {"bounded": "Bounded classifiers", "any": "Any linear classifier"}


def measure(bounded: bool) -> str:
    """What the chosen measure of discrepancy asks."""
    if bounded:
        return (
            "Bounded discrepancy asks how much worse a classifier with small weights can do on one domain than another."
        )
    return "Any-linear discrepancy asks whether some linear classifier can be right on one domain and wrong on another."


def film(seed: int, reveal: bool, asked: str = "", bounded: bool = True) -> str:
    """A lesson's film has a quantity that was `asked` about, and its seed is the typical one."""
    which = f"Seed {seed}, the nearest of the ten to their median" if asked else f"Seed {seed}"
    if asked == "source_accuracy":
        lines = "solid: on the sources, dotted: on the target" if reveal else "solid: on the sources"
        return f"{which}. The curve is accuracy ({lines})."
    lines = "Solid: among sources, dotted: target to sources" if reveal else "Solid: among sources"
    return f"{which}. {measure(bounded)} ({lines}.)"


def outcome(runs: Sequence[Run], reveal: bool) -> str:
    """Each method's accuracy in one line, for a page on which the film's panels are too far apart to compare."""
    metric, where = ("target_accuracy", "target") if reveal else ("source_accuracy", "sources")
    scores = ["diverged" if run.diverged else f"**{run.curves[metric][-1]:.0%}**" for run in runs]
    named = [f"{methods.title(run.spec.method)} {score}" for run, score in zip(runs, scores)]
    return f"Accuracy on the {where}, at this seed: {', '.join(named)}."


def paired(table: pd.DataFrame) -> str:
    """The verdict on a lesson's evidence, if it has one arm for each method."""
    if table["arm"].nunique() != table["method"].nunique():
        return ""
    differences = statistics.paired(table, ["target_accuracy"])
    return f"**Target accuracy, paired by seed:** {statistics.verdict(differences, 'target_accuracy')}"
