"""Subjects: the people, animals or recordings that have several rows, which must not be on both sides of a split."""

from __future__ import annotations

import re

import numpy as np

from mlir_core.data.findings import Answer, Finding, fact, keep, leave_out
from mlir_core.data.names import listing
from mlir_core.lazy import pd

ID = r"[ ._-]?(id|no|nr|num|number|code|name|key|#)"
PERSON = re.compile(
    rf"(patient|subject|subj|participant|person|individual|donor|animal|mouse|user|speaker|customer|student)({ID})?"
    rf"|(pat|pt|sub|case|household|family|full){ID}|name|mrn|[eps]?id",
    re.IGNORECASE,
)
ANY_ID = re.compile(r".*[ ._-](?i:id|uid|uuid)|.*[a-z](ID|Id)|(?i:(clip|slide|recording|session|video|trial)(id)?)")
PAIRS = 5000  # of rows, which are enough to compare


def is_id_name(column: str) -> bool:
    return bool(PERSON.fullmatch(column) or ANY_ID.fullmatch(column))


class Evidence:
    """Compares rows that share a key with rows that do not. A key is a number for each row, or NaN."""

    def __init__(self, x: np.ndarray, labels: np.ndarray, domains: np.ndarray) -> None:
        by_domain = pd.DataFrame(x).groupby(domains)
        centred = by_domain.obj - by_domain.transform("mean")
        self.x = (centred / centred.std()).fillna(0).to_numpy()
        self.labels = labels
        self.domains = domains

    def shared(self, keys: np.ndarray) -> np.ndarray:
        """[rows]: whether the row's key is also in another domain."""
        return in_several(keys, self.domains)

    def contrast(self, keys: np.ndarray, skip_column: int | None, skip_copies: bool = False) -> tuple[float, float]:
        """How much rows of one key differ, as a share of how much those of neighbouring keys do: in x, and in label.

        Both are near 1 for a measurement, such as an age. For a column of subjects, one or both are near 0.
        They are NaN if there are too few rows to tell.
        """
        rows = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(keys)))
        rows = rows[np.lexsort((self.domains[rows], keys[rows]))][:PAIRS]
        x = self.x[rows] if skip_column is None else np.delete(self.x[rows], skip_column, axis=1)
        distances = np.square(np.diff(x, axis=0)).sum(1)
        changes = np.diff(self.labels[rows]) != 0
        other = np.diff(keys[rows]) != 0
        same = ~other & (distances > 0) if skip_copies else ~other
        if same.sum() < 20 or other.sum() < 4:
            return np.nan, np.nan
        in_x = (distances[same].mean() + 1e-9) / (distances[other].mean() + 1e-9)
        return in_x, (changes[same].mean() + 0.005) / (changes[other].mean() + 0.005)

    def _against_random_rows(self, keys: np.ndarray, skip_column: int | None) -> tuple[float, float]:
        codes = pd.factorize(keys)[0]
        shuffled = np.random.default_rng(0).permutation(codes.max() + 2)[codes]
        return self.contrast(np.where(codes < 0, np.nan, shuffled), skip_column)

    def differ_across_domains(self, keys: np.ndarray, skip_column: int | None) -> bool:
        """Whether rows with one key in two domains are shown to be no more alike than any others."""
        repeats = pd.DataFrame({"key": keys, "domain": self.domains}).duplicated()
        in_x, in_label = self._against_random_rows(np.where(repeats, np.nan, keys), skip_column)
        return in_x > 0.6 and in_label > 0.3

    def names_subjects(self, column: str, keys: np.ndarray, skip_column: int | None) -> bool:
        """For a column that is named like an identifier."""
        count = pd.Series(keys).nunique()
        in_x, in_label = self._against_random_rows(keys, skip_column)
        alike = in_x < 0.6 or in_label < 0.1
        enough = count >= (5 if self.shared(keys).mean() < 0.05 else 10)
        return (enough or (count >= 5 and alike)) if PERSON.fullmatch(column) else enough and alike

    def may_name_subjects(self, keys: np.ndarray, skip_column: int | None) -> bool:
        """For any other column, which needs stronger evidence."""
        if pd.Series(keys).nunique() < 20:
            return False
        in_x, in_label = self.contrast(keys, skip_column, skip_copies=True)
        return in_x < 0.25 or (in_label < 0.1 and self.shared(keys).mean() < 0.05)


def in_several(keys: np.ndarray, domains: np.ndarray) -> np.ndarray:
    """[rows]: whether the row's key is also that of a row in another domain."""
    return (pd.Series(domains).groupby(keys).transform("nunique") > 1).to_numpy()


def assumed(column: str, count: int) -> Finding:
    text = (
        f"Column '{column}' names {count:,} subjects, so it is the group: it is not a feature, and a subject's rows "
        "stay on one side of every split."
    )
    return Finding("assumption", text, [column], [keep(column, "It is a feature")])


def suspected(column: str, count: int) -> Finding:
    text = (
        f"Rows that share one of the {count:,} values of column '{column}' are very alike. Does it name subjects? "
        "A subject on both sides of a split inflates the accuracy."
    )
    answers = [
        Answer("It names subjects", "group_column", [column]),
        keep(column, "It is a feature"),
        leave_out(column),
    ]
    return Finding("question", text, [column], answers)


SAME = Answer("They are the same subjects; score only those that are not in the sources", "subjects", ["same"])
PER_DOMAIN = Answer("Each domain numbers its own subjects", "subjects", ["per-domain"])


def numbered_per_domain(column: str) -> Finding:
    text = f"Rows with one value of '{column}' in two domains are not alike, so they are read as different subjects."
    return Finding("assumption", text, [column], [SAME])


def if_shared(column: str, groups: np.ndarray, domains: np.ndarray, answered: bool) -> list[Finding]:
    shared = in_several(groups, domains) & (groups != "")
    if not shared.any():
        return []
    text = (
        f"{len(set(groups[shared])):,} subjects of column '{column}' are in more than one domain "
        f"({listing(sorted(set(domains[shared])))})."
    )
    if answered:
        rule = (
            "A target is scored only on subjects that are not in the sources, so a fifth of these is kept out of them."
        )
        return [fact(f"{text} {rule}", [column])]
    return [Finding("question", f"{text} Are they the same subjects?", [column], [SAME, PER_DOMAIN])]
