"""The methods' curves over training, their paired differences, and a verdict."""

from __future__ import annotations

import pandas as pd
import streamlit as st

from mlir_core import methods, plots
from mlir_core.analysis import statistics
from mlir_core.dashboard import choices, show, url, work
from mlir_core.dashboard.pages import take_away
from mlir_core.experiments import analyses
from mlir_core.plots import style
from mlir_core.plots.style import TITLES
from mlir_core.results import Measure, Results, Run
from mlir_core.teaching import readings
from mlir_core.views import captions

ALL_PAIRS = 5  # methods


def _differences(table: pd.DataFrame, metrics: list[str]) -> pd.DataFrame:
    """Every pair of the first few methods, and each later one against the first. A reference has no discrepancy."""
    names = sorted(dict.fromkeys(table["method"]), key=lambda name: name not in methods.DEFAULT)
    parts = [statistics.paired(table[table["method"].isin(names[:ALL_PAIRS])], metrics)]
    if later := names[ALL_PAIRS:]:
        parts.append(statistics.paired(table[table["method"].isin([names[0], *later])], metrics, names[0]))
    found = pd.concat(parts, ignore_index=True)
    of_reference = found["method"].map(methods.is_reference) | found["against"].map(methods.is_reference)
    return found[~of_reference | found["metric"].str.contains("accuracy")].reset_index(drop=True)


def _readable(differences: pd.DataFrame) -> pd.DataFrame:
    def number(value: float, metric: str) -> str:
        return "–" if pd.isna(value) else f"{100 * value:+.1f}" if "accuracy" in metric else f"{value:+.3f}"

    return pd.DataFrame(
        {
            "Measure": TITLES[row.metric] + " (points)" * ("accuracy" in row.metric),
            "Comparison": f"{methods.title(row.method)} − {methods.title(row.against)}",
            "Difference": number(row.difference, row.metric),
            "95% interval": f"{number(row.low, row.metric)} to {number(row.high, row.metric)}",
            "Seeds": row.seeds,
            "Finding": row.finding,
        }
        for row in differences.itertuples()
    )


def _numbers(differences: pd.DataFrame) -> pd.DataFrame:
    """The table that `_readable` shows, with its figures as numbers."""
    scale = differences["metric"].str.contains("accuracy").map({True: 100, False: 1})
    return (
        _readable(differences)
        .drop(columns="95% interval")
        .assign(
            **{
                "Difference": scale * differences["difference"],
                "95% low": scale * differences["low"],
                "95% high": scale * differences["high"],
            }
        )
    )


def _final_accuracies(runs: list[Run], metric: str) -> str:
    """Of every line in the figure. Where one class is most of the rows, balanced accuracy stands beside each."""
    table = Results(runs).table.assign(title=list(map(style.title, runs)))
    means = table.groupby("title", sort=False).mean(numeric_only=True).dropna(subset=metric)
    balanced = means.get("target_balanced_accuracy", pd.Series()).dropna() if metric == "target_accuracy" else {}
    scores = [
        f"{title} **{score:.1%}**" + (f" (balanced: {balanced[title]:.1%})" if title in balanced else "")
        for title, score in means[metric].items()
    ]
    return f"**{TITLES[metric]} at the last step:** {'; '.join(scores)}."


def _imbalance(c: choices.Choices, table: pd.DataFrame) -> str:
    counts = [c.card.counts[c.card.domain(target)] for target in c.targets]
    best = sum(max(row) / sum(row) for row in counts) / len(counts)
    return (
        f"**The classes are imbalanced.** Always answering the target's commonest class scores **{best:.1%}**, and "
        f"always answering the sources' commonest class scores **{table['target_majority'].mean():.1%}**."
    )


def page() -> None:
    chosen = choices.sidebar()
    c = chosen.measurable()
    tuned, tuned_plan = choices.fine_tuned(c)
    with st.sidebar:
        weighted = url.toggle(
            "Weigh classes equally",
            "weighted",
            True,
            help="Turn off to count rows equally, as Definition 1 does. Label shift then shows as discrepancy.",
        )
    plan = c.plan()
    c.record(plan, weighted=weighted)
    probe = analyses.PROBE if weighted else analyses.UNWEIGHTED_PROBE
    frozen = Results(choices.finished(c, plan, probe))
    every = Results(frozen.runs + choices.finished(tuned, tuned_plan, probe))
    both = Results(captions.whole_seeds(every.runs, len(c.targets)))
    show.heading("Compare", f"{c.subtitle} · α = {c.alpha:g}, γ = {c.gamma:g}", runs=both.runs)
    metrics = c.metrics
    key = [show.identities(every.runs), weighted, metrics]
    with st.container():
        choices.caveats(plan)
        done = work.need(work.soonest_first(c.tasks(plan, probe)))
        work.need(tuned.tasks(tuned_plan, probe), "Measuring the fine-tuned runs")
        show.failures(both.runs)
        if done:
            st.markdown(show.remembered(lambda: _final_accuracies(both.runs, metrics[0]), "final", key))
        if compared := done and len(c.methods) > 1:
            differences = show.remembered(lambda: _differences(frozen.table, metrics), "differences", key)
            judged = [metrics[0], Measure.of(c.bounded).source]
            for metric in differences["metric"][differences["metric"].isin(judged)].unique():
                scope = ", on frozen features" if len(every.runs) > len(frozen.runs) else ""
                st.markdown(f"**{TITLES[metric]}{scope}:** {statistics.verdict(differences, metric)}")
        if done and not c.hide and frozen.runs[0].imbalance_metrics:
            st.markdown(show.remembered(lambda: _imbalance(c, frozen.table), "imbalance", key))
    if not both.runs:
        return
    reading = readings.curves(captions.seeds(both.runs, c.seeds), c.bounded)
    reading += " A reference is a level line, with no discrepancy." * any(map(methods.is_reference, c.methods))
    show.figure("curves", lambda: plots.curves(both, c.hide, bounded=c.bounded), key, reading)
    show.repeats([run.spec for run in both.runs if run.probed_repeat], probe)
    if compared:
        reading = (
            "Differences at the last step, paired by seed. An interval that includes 0 is a tie. They are not "
            "corrected for making several comparisons, and leave out fine-tuned runs."
        )
        show.table("differences", _readable(differences), reading, numbers=lambda: _numbers(differences))
    with show.row():
        show.downloads("runs", show.without_target(every.table, c.hide), label="Every run")
        show.downloads(
            "curves",
            show.remembered(lambda: show.without_target(every.curves, c.hide), "rows", key),
            label="Every checkpoint",
        )
        if done:
            take_away.model(c)
            take_away.predictions(chosen)
