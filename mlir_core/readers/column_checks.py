"""What each of a table's columns is: a quantity, categories, an identifier, or a leak of the label."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from mlir_core.data.findings import Finding, keep, leave_out
from mlir_core.data.names import index_names
from mlir_core.errors import InputError
from mlir_core.lazy import pd
from mlir_core.readers import cells, encoding, sentinels, site_checks, subjects, tables
from mlir_core.readers.cells import Words
from mlir_core.readers.roles import Table

SAVED_INDEX = re.compile(r"unnamed: ?0(\.\d)?|column 1|level_0|row[ _.]?(no|num|number|names?)", re.IGNORECASE)
MAX_CATEGORIES = 200
WIDE = 128  # columns. Among more, some would look odd by chance, so fewer questions are asked.
SAMPLE = 5000  # rows that are enough to find a leak
MOST_LEAKS = 10
Parsed = dict[str, np.ndarray | Words]


@dataclass(frozen=True)
class Columns:
    """The columns that are features."""

    compact: np.ndarray  # [rows, columns]; NaN where missing
    schema: encoding.Schema
    missing: list[str]  # the values that were read as missing, as COLUMN=VALUE


def examine(table: Table) -> Columns:
    """Read the table's features. Its roles and findings are updated."""
    options = table.options
    frame = table.features
    codes = encoding.codes_by_column(table.frame, options.missing, table.name)
    named = {tables.column(table.frame, key, table.name) for key in options.categories}
    as_text = [key for key, dtype in frame.dtypes.items() if key in named or isinstance(dtype, pd.CategoricalDtype)]
    parsed, findings = cells.read(frame, table.name, codes, as_text, options.decimal)
    table.findings += findings
    named |= {key for key in as_text if not subjects.is_id_name(key) and _has_numeric_categories(frame[key])}
    settled = named | {tables.column(table.frame, key, table.name) for key in options.keep}
    unsettled = [key for key in parsed if key not in settled]

    labels = np.where(table.labels == "", -1, index_names(table.labels)[0])
    domains, domain_names, _ = index_names(table.domains)
    for key in unsettled:
        if isinstance(column := parsed[key], np.ndarray):
            missing, findings = sentinels.examine(key, column, ask=len(parsed) <= WIDE)
            table.findings += findings
            if missing:
                parsed[key] = np.where(np.isin(column, missing), np.nan, column)
                codes.setdefault(key, []).extend(f"{code:.10g}" for code in missing)
    _find_identifiers(table, parsed, unsettled, labels, domains)
    for key in [key for key in parsed if table.roles[key] == "feature"]:
        parsed[key] = _usable(table, key, parsed[key], key in settled)

    if not (used := {key: column for key, column in parsed.items() if table.roles[key] == "feature"}):
        reasons = " ".join(finding.text for finding in table.findings if set(finding.columns) & set(parsed))
        raise InputError(f"{table.name} has no usable column of features. {reasons}")
    compact, schema = encoding.encode(used, table.name)
    categories = encoding.categories_by_column(schema)
    table.findings += _leaks(compact, categories, labels)
    table.findings += site_checks.examine(compact, categories, np.take(domain_names, domains), table.frame)
    return Columns(compact, schema, [f"{key}={code}" for key in used for code in codes.get(key, [])])


def find_subjects(table: Table) -> None:
    """For a table that lists images: only its columns that are named like identifiers are looked at."""
    keys = [key for key in table.features if subjects.is_id_name(key) and not table.options.lists("keep", key)]
    parsed: Parsed = {key: Words.of(table.frame[key].array) for key in keys}
    _find_identifiers(table, parsed, keys, index_names(table.labels)[0], index_names(table.domains)[0])


def _has_numeric_categories(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.categories.dtype.kind in "fiu"


def _usable(table: Table, key: str, column: np.ndarray | Words, settled: bool) -> np.ndarray | Words:
    """The column as it is to be encoded. One that cannot be a feature is left out of the table."""
    known = np.array(column.present, object) if isinstance(column, Words) else column[~np.isnan(column)]
    if not len(known):
        table.leave_out(key, "has no values", can_keep=False)
    elif isinstance(column, Words) and not settled and (reason := _unusable_text(column)):
        table.leave_out(key, reason)
    elif not isinstance(column, Words) and len(known) < len(table.frame) and not np.ptp(known):
        text = f"Column '{key}' holds only {known[0]:g} and blanks, so a blank is read as a value of its own."
        table.findings.append(Finding("assumption", text, [key], [leave_out(key)]))
        return Words.of(column)
    return column


def _unusable_text(words: Words) -> str:
    count = len(set(words.present))
    rows = len(words.places)
    if words.are_dates:
        return "holds dates or times"
    if example := words.decorated_number:
        return f"holds numbers mixed with text, such as '{example}'"
    if count > MAX_CATEGORIES or count == rows >= 20 or count >= max(60, rows / 10):
        return f"holds {count:,} different texts, which look like identifiers"
    return ""


def _find_identifiers(table: Table, parsed: Parsed, keys: list[str], labels: np.ndarray, domains: np.ndarray) -> None:
    """Leave out row numbers and copies of the domain, and find the column of subjects."""
    at_the_ends = {*keys[: WIDE // 2], *keys[-WIDE // 2 :]}
    measured = [key for key, column in parsed.items() if isinstance(column, np.ndarray)][:WIDE]
    x = np.array([parsed[key] for key in measured]).reshape(len(measured), len(labels)).T
    evidence = subjects.Evidence(x, labels, domains)
    named = {}
    suspects = {}
    for key in [key for key in keys if key in at_the_ends or subjects.is_id_name(key)]:
        column = parsed[key]
        is_text = isinstance(column, Words)
        values = column.codes if isinstance(column, Words) else column
        itself = measured.index(key) if key in measured else None
        if _copies_the_domain(values, domains):
            table.leave_out(key, "has one value for each domain, so it only tells the domains apart")
        elif subjects.is_id_name(key) and _repeats(values) and evidence.names_subjects(key, values, itself):
            named[key] = values, itself
        elif (np.nan_to_num(values) % 1).any() or (isinstance(column, Words) and column.are_dates):
            continue
        elif not is_text and _numbers_the_rows(key, values, domains):
            table.leave_out(key, "numbers the rows")
        elif evidence.may_name_subjects(values, itself):
            suspects[key] = pd.Series(values).nunique()

    coarsest_first = sorted(named, key=lambda key: pd.Series(named[key][0]).nunique())
    for key in sorted(coarsest_first, key=lambda key: not subjects.PERSON.fullmatch(key)):  # people before other things
        _group_by(table, key, *named[key], evidence)
    if not table.column("group"):
        table.findings += [subjects.suspected(key, count) for key, count in suspects.items()]
        table.roles |= dict.fromkeys(suspects, "left out")  # until the user answers


def _group_by(table: Table, key: str, values: np.ndarray, itself: int | None, evidence: subjects.Evidence) -> None:
    """Make a column of subjects the group, unless there is one already or each of its subjects has one row."""
    per_domain = pd.DataFrame({"key": values, "domain": evidence.domains}).dropna()
    undecided = not table.subjects and evidence.shared(values).any()
    restarts = undecided and evidence.differ_across_domains(values, itself)
    if table.column("group") or (restarts and not per_domain.duplicated().any()):
        table.leave_out(key, "is an identifier")
        return
    table.reassign(key, "group")
    table.findings.append(subjects.assumed(key, len(per_domain.drop_duplicates(None if restarts else "key"))))
    if restarts:
        table.subjects = "per-domain"
        table.findings.append(subjects.numbered_per_domain(key))


def _repeats(values: np.ndarray) -> bool:
    return not pd.Series(values).dropna().is_unique


def _copies_the_domain(values: np.ndarray, domains: np.ndarray) -> bool:
    first = values[np.unique(domains, return_index=True)[1]]
    return bool((values == first[domains]).all() and len(set(first)) == len(first) < len(values) / 2)


def _numbers_the_rows(name: str, values: np.ndarray, domains: np.ndarray) -> bool:
    known = values[~np.isnan(values)]
    count = len(np.unique(known))
    if count <= len(values) / (2 * domains.max() + 2):  # numbering may start again in each domain, but no more often
        return False
    if SAVED_INDEX.fullmatch(name) or (count == len(known) >= 20 and subjects.is_id_name(name)):
        return True
    counts_up = np.diff(values)[np.diff(domains) == 0] == 1
    fills_its_range = count == len(known) >= 50 and np.ptp(known) < 2 * count
    return fills_its_range or counts_up.sum() > 0.9 * max(len(counts_up), len(values) / 2, 20)


def _leaks(compact: np.ndarray, categories: dict[str, list[str]], labels: np.ndarray) -> list[Finding]:
    """Ask about each column in whose order neighbouring rows nearly always share their label.

    If that is so of most columns, those that are measurements only show that the classes are easy to tell apart.
    """
    rows = np.random.default_rng(0).permutation(np.flatnonzero(labels >= 0))[:SAMPLE]  # ties fall in random order
    sample = np.ascontiguousarray(compact[rows].T)
    is_text = np.array(list(map(bool, categories.values())))
    sample[is_text] = np.nan_to_num(sample[is_text], nan=-1)  # a blank is a category too
    known = np.arange(1, len(rows)) < np.count_nonzero(~np.isnan(sample), axis=1)[:, None]  # NaN sorts last
    agree = (np.diff(labels[rows][np.argsort(sample)]) == 0) & known
    pairs = known.sum(1)
    chance = np.bincount(labels[rows]).max() / len(rows)
    enough = np.clip(len(rows) - 1, 9, 30)  # the few known values of a sparse column may agree by chance
    leaking = (pairs >= enough) & (agree.sum(1) > max(0.95, (1 + chance) / 2) * pairs)
    if leaking.sum() > max(1, len(leaking) / 2):
        leaking &= (np.diff(np.sort(sample)) > 0).sum(1) <= 2 * labels.max()  # those of few values are copies of it
    text = "Column '{}' gives the label away: alone, it predicts it almost perfectly. Will it be known for new rows?"
    return [
        Finding("question", text.format(key), [key], [leave_out(key), keep(key, "It will be known, so keep it")])
        for key in np.array(list(categories))[leaking][:MOST_LEAKS].tolist()
    ]
