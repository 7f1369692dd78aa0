"""DomainBed's protocol: methods × held-out domains, or × data sets, beside the published tables."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from mlir_core import methods
from mlir_core.analysis.selection import RULES
from mlir_core.dashboard import choices, datasets, saving, show, url, work
from mlir_core.dashboard.pages import published
from mlir_core.dashboard.pages.published import FORMATS
from mlir_core.dashboard.tasks import Task
from mlir_core.data import builtin
from mlir_core.data.domains import Card
from mlir_core.experiments import analyses, benchmark_cache, lookup, records
from mlir_core.experiments.search import Search
from mlir_core.experiments.summary import Benchmark
from mlir_core.plots.protocol import rows_used
from mlir_core.plots.style import TITLES
from mlir_core.readers import catalog, loading
from mlir_core.readers.loading import Origin
from mlir_core.views import captions
from mlir_core.views.choices import Choices

VIEWS = {"domains": "By held-out domain", "sets": "Data sets side by side"}


def _begun(card: Card, options: dict[str, Any], method: str) -> bool:
    """Whether a method's first few runs are there. Planning all the others would take seconds."""
    few: dict[str, Any] = options | {"method": [method], "draws": min(2, options["draws"]), "trials": 1}
    return not lookup.missing(Search(card, **few).specs)


def _look_up(
    origin: Origin, card: Card, options: dict[str, Any], partial_ok: bool = True
) -> tuple[Benchmark | None, list[Task]]:
    """What is finished, and the work that is left. Unless `partial_ok`, give up at the first missing run."""
    key = ["benchmark", card.fingerprint, card.name, options]
    if finished := show.shared.get(key, lambda: benchmark_cache.find(card, options)):
        return finished, []
    if not partial_ok and not all(_begun(card, options, method) for method in options["method"]):
        return None, []
    search = show.remembered(lambda: Search(card, **options), "search", key)
    if not partial_ok and not all(map(lookup.find, search.specs)):
        return None, []
    todo = work.tasks(origin, card, search.specs, None)
    result = search.result()
    if not (todo := todo or work.tasks(origin, card, result.chosen)):
        # Made again, because a probe may have only just finished.
        result = show.shared.get(key, lambda: benchmark_cache.keep(search, options))
    return result if len(result.table) else None, todo


def _summary(result: Benchmark, metric: str) -> pd.DataFrame:
    return show.remembered(lambda: result.summary(metric), "summary", result.table.to_json(), metric)


def _trials(result: Benchmark, options: dict[str, Any]) -> str:
    named = result.table.assign(title=result.table["method"].map(methods.title))
    return captions.counted(named, "title", "trial", options["trials"])


def _by_domain(c: Choices, options: dict[str, Any]) -> None:
    result, todo = _look_up(c.origin, c.card, options)
    with st.container():
        if options["rule"] == "leave-one-out" and len(c.card.labelled) == 4:
            st.info("On four domains this rule selects with two sources, where bilevel's inner loop has no pair.")
        work.need(todo)
    if result is None:
        return
    asked = {name.replace("rule", "selection"): value for name, value in options.items()}
    saving.made_by(records.of("benchmark", c.origin, c.card, asked, result.chosen))
    metric = "source_accuracy" if c.hide else "target_accuracy"
    caption = (
        f"{TITLES[metric]} in percent, mean ± standard error of {_trials(result, options)}, each with "
        f"{options['draws']} draws. "
        f"{RULES[result.selection]} Intervals are paired by trial, and not corrected for making many comparisons."
    )
    caption += " :gray-badge[precomputed]" if result.table["precomputed"].any() else ""
    show.table(
        f"benchmark-{result.selection}" + ("-source-accuracy" if c.hide else ""),
        _summary(result, metric),
        caption,
        FORMATS,
        numbers=lambda: result.numbers(metric),
    )
    other_rule = "source" if result.selection == "oracle" else "oracle"
    if not (todo or c.hide) and (other := _look_up(c.origin, c.card, options | {"rule": other_rule})[0]):
        oracle, blind = (result, other) if result.selection == "oracle" else (other, result)
        gain = 100 * (oracle.table["target_accuracy"].mean() - blind.table["target_accuracy"].mean())
        st.markdown(
            f"**Selecting on the target:** averaged over this table, the oracle rule scores {gain:+.1f} points "
            f"against the {blind.selection} rule."
        )
    show.repeats(lookup.repeat_note(result.chosen, analyses.PROBE))
    show.download("trials.csv", show.without_target(result.table, c.hide), label="Every trial")


def _averages(results: dict[str, Benchmark], metric: str) -> pd.DataFrame:
    tables = {name: result.numbers(metric) for name, result in results.items()}
    parts = [table.filter(regex="^(Method|Average)").assign(**{"Data set": name}) for name, table in tables.items()]
    return pd.concat(parts)


def _side_by_side(c: Choices, options: dict[str, Any]) -> None:
    results: dict[str, Benchmark] = {}
    for origin in [
        c.origin,
        *(Origin(name, c.origin.backbone) for name in [*catalog.PUBLIC, *catalog.SMALL, *builtin.ABOUT]),
    ]:
        card = loading.describe(origin)
        usable = (
            card
            and set(options["method"]) <= set(methods.available(card))
            and len(card.labelled) > 2 + (options["rule"] == "leave-one-out")
        )
        if card and usable and (result := _look_up(origin, card, options, partial_ok=False)[0]):
            results[datasets.data_title(card.name) + (f", {card.backbone}" if card.backbone else "")] = result
    work.need(_look_up(c.origin, c.card, options)[1])
    badge = " :gray-badge[precomputed]" if any(result.table["precomputed"].any() for result in results.values()) else ""
    st.caption(f"Every data set on which this benchmark is finished. To add one, choose it in the sidebar.{badge}")
    for metric in c.metrics if results else []:
        table = pd.DataFrame({name: result.averages(metric) for name, result in results.items()})
        st.markdown(f"**{TITLES[metric]}**")
        show.table(
            f"{metric}-{options['rule']}",
            table.rename_axis(f"Method ({options['rule']} rule; {TITLES[metric].lower()})").reset_index(),
            f"The mean over held-out domains ± its standard error over {options['trials']} trials.",
            FORMATS,
            numbers=partial(_averages, results, metric),
        )
    show.repeats(lookup.repeat_note([spec for result in results.values() for spec in result.chosen], analyses.PROBE))


def page() -> None:
    c = choices.sidebar()
    with st.sidebar:
        everything = url.toggle("All methods", "all")
        left, right = st.columns(2)
        draws = url.choice(
            left.selectbox,
            "Draws",
            "draws",
            range(1, 21),
            20,
            help="Settings tried for each target. The first is the default.",
        )
        trials = url.choice(
            right.selectbox, "Trials", "trials", range(1, 11), 3, help="Repeats, with new splits and draws."
        )
        st.button(
            "Open PACS with all methods",
            on_click=url.put,
            kwargs=dict.fromkeys([*datasets.TIED_TO_DATA, "backbone", "draws", "trials", "rule"])
            | {"data": "pacs", "all": True},
        )
    show.heading("Benchmark", f"{replace(c, targets=c.card.domain_names).subtitle} · α and γ are searched")
    with st.container(horizontal=True):
        view = url.segments("View", "table", VIEWS, "domains")
        unfit = {"oracle": c.hide, "leave-one-out": len(c.card.labelled) < 4}
        rules = {rule: f"{rule} rule" for rule in RULES if not unfit.get(rule)}
        rule = url.segments("Selection rule", "rule", rules, "source")
    options = {
        "method": methods.networks(c.card) if everything else c.methods,
        "draws": draws,
        "trials": trials,
        "rule": rule,
    }
    (_by_domain if view == "domains" else _side_by_side)(c, options)
    with st.container():
        published.beside_domainbed(c, options)
    with st.container():
        st.markdown(f"**Which rows do what, under the {rule} rule**")
        names = c.card.domain_names
        target = c.card.domain(c.targets[-1])
        show.figure(
            "rows",
            lambda: rows_used(names, target, rule),
            [names, target, rule],
            "A bar is a domain, and each takes its turn as the target.",
        )
    with st.container():
        saving.made_by({})  # no command of ours made these
        published.papers_tables()
