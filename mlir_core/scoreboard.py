"""Finished benchmark tables in the cache, an entry for each method. Making one afresh reads thousands of runs."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from mlir_core import planning, protocol, runcache, store
from mlir_core.data.domains import Card
from mlir_core.lazy import pd
from mlir_core.results import Spec

VERSION = 1  # raise it when the rules, or the table that they make, change


def _address(card: Card, method: str, options: dict[str, Any]) -> tuple[str, str]:
    """Two draws' probes stand for all the runs: their keys change with the data, the code and the search space."""
    samples = [planning.spec(card, method, [0], 0, protocol.drawn(card, method, 0, draw)) for draw in (0, 1)]
    keys = [runcache.PROBE.address(spec) for spec in samples]
    return "benchmarks", store.digest(VERSION, keys, card.name, card.domain_names, options | {"method": method})


def entries(card: Card, options: dict[str, Any], result: protocol.Benchmark) -> dict[tuple[str, str], store.Entry]:
    """What to store of a finished search. Its `options` are method, draws, trials and rule."""
    return {
        _address(card, method, options): store.Entry(
            {"rows": rows.to_dict("records"), "chosen": [asdict(s) for s in result.chosen if s.method == method]}
        )
        for method, rows in result.table.groupby("method")
    }


def find(card: Card, options: dict[str, Any]) -> protocol.Benchmark | None:
    """The table, if every method's part is in the user's cache or the gallery."""
    rows, chosen = [], []
    for method in options["method"]:
        own = store.read(*(address := _address(card, method, options)))
        if (entry := own or store.read_gallery(*address)) is None:
            return None
        rows += [row if own else row | {"precomputed": True} for row in entry.meta["rows"]]
        chosen += [Spec(**fields) for fields in entry.meta["chosen"]]
    return protocol.Benchmark(pd.DataFrame(rows, columns=protocol.COLUMNS), options["rule"], chosen)
