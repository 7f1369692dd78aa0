"""Finished benchmark tables in the cache, an entry for each method. Making one afresh reads thousands of runs."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np

from mlir_core import methods, store
from mlir_core.data.domains import Card
from mlir_core.errors import CacheError
from mlir_core.experiments import analyses, planning
from mlir_core.experiments.search import COLUMNS, Search
from mlir_core.experiments.summary import Benchmark
from mlir_core.lazy import pd
from mlir_core.results import Spec

VERSION = 3  # raise it when the rules, or the table that they make, change


def _address(card: Card, method: str, options: dict[str, Any]) -> tuple[str, str]:
    """The key covers the data and the code, by the default run's key, and the search space, by 100 draws from it."""
    spec = planning.spec(card, method, [0], 0, {})
    rng = np.random.default_rng(0)
    searches = {item.name: item.metadata.get("search") for item in fields(methods.get(method).Settings)}
    space = [[search(rng, spec.settings[name]) for _ in range(100)] for name, search in searches.items() if search]
    what = [card.name, card.domain_names, options | {"method": spec.method}]
    key = store.digest(VERSION, analyses.PROBE.address(spec), str(space), what)
    return "benchmarks", store.key_prefix(spec.key) + key


def entries(card: Card, options: dict[str, Any], result: Benchmark) -> dict[tuple[str, str], store.Entry]:
    """What to store of a finished search. Its `options` are method, draws, trials and rule."""
    return {
        _address(card, method, options): store.Entry(
            {"rows": rows.to_dict("records"), "chosen": [asdict(s) for s in result.chosen if s.method == method]}
        )
        for method, rows in result.table.groupby("method")
    }


def keep(search: Search, options: dict[str, Any]) -> Benchmark:
    """A finished search's table. A method's part is stored if all its runs are the user's own, not the gallery's."""
    result = search.result()
    borrowed = {spec.method for spec in search.specs if not store.holds("runs", spec.key)}
    not_borrowed = replace(result, table=result.table[~result.table["method"].isin(borrowed)])
    with suppress(CacheError):
        for address, entry in entries(search.card, options, not_borrowed).items():
            store.write(*address, entry)
    return result


def find(card: Card, options: dict[str, Any]) -> Benchmark | None:
    """The table, if every method's part is in the user's cache or the gallery."""
    rows = []
    chosen = []
    for method in options["method"]:
        cached = store.read(*(address := _address(card, method, options)))
        if (entry := cached or store.read_gallery(*address)) is None:
            return None
        rows += [row if cached else row | {"precomputed": True} for row in entry.meta["rows"]]
        chosen += [Spec(**spec) for spec in entry.meta["chosen"]]
    return Benchmark(pd.DataFrame(rows, columns=COLUMNS), options["rule"], chosen)
