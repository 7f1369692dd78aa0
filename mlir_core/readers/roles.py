"""A table's domain, label and group columns, and which of its rows are data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlir_core.data.assembly import assemble, usable_rows
from mlir_core.data.domains import Domains
from mlir_core.data.findings import Answer, Finding, keep
from mlir_core.data.names import fold, index_names, listing, meaning
from mlir_core.data.options import ReadOptions
from mlir_core.errors import InputError, OptionError
from mlir_core.lazy import pd
from mlir_core.readers import cells, encoding, row_checks, subjects, tables

TOTALS = {"total", "totals", "grand total", "sum", "mean", "average"}


class Table:
    """A table while it is being read. `frame` has the usable rows; each check may change `roles` and add `findings`."""

    def __init__(self, frame: pd.DataFrame, name: str, options: ReadOptions, findings: Sequence[Finding] = ()) -> None:
        self.name = name
        self.options = options
        self.findings = list(findings)
        self.roles = _roles(frame, name, options)  # each column's: domain, label, group, left out, or feature
        self.subjects = options.subjects
        self.frame = frame
        self._skip_extra_headers()
        self._fill_down()

        domain, label = self.column("domain"), self.column("label")
        codes = encoding.codes_by_column(frame, [text for text in options.missing if "=" in text], name)
        labels = blanked(self.frame[label], [*options.unlabelled, *codes.get(label, [])])
        domains = tables.text(self.frame[domain])
        no_domain = (blanked(domains, codes.get(domain, [])) == "") & (domains.str.lower() != "na")  # North America
        domains = domains.mask(no_domain | _footer(self.frame, labels), "")
        self.kept, skipped = usable_rows(labels, domains.to_numpy(str), self.frame.index)
        if not labels[self.kept].astype(bool).any():
            raise InputError(f"{name}: no row has a value in both '{domain}' and '{label}'.")
        self.findings += skipped
        self.frame = self.frame if self.kept.all() else self.frame[self.kept]
        self.labels = labels[self.kept]
        self.domains = domains.to_numpy(str)[self.kept]

    def column(self, role: str) -> str:
        """The column that has this role, or "" if none has."""
        return next((key for key, its_role in self.roles.items() if its_role == role), "")

    @property
    def features(self) -> pd.DataFrame:
        return self.frame[[key for key, role in self.roles.items() if role == "feature"]]

    def reassign(self, key: str, role: str) -> None:
        """Give a feature another role. What was found about it as a feature no longer applies."""
        self.roles[key] = role
        self.findings = [finding for finding in self.findings if finding.columns != [key]]

    def leave_out(self, key: str, reason: str, can_keep: bool = True) -> None:
        self.reassign(key, "left out")
        answers = [keep(key, "Use it as a feature")] if can_keep else []
        self.findings.append(Finding("assumption", f"Left out column '{key}': it {reason}.", [key], answers))

    def _skip_extra_headers(self) -> None:
        """Surveys and instruments write a question or a unit under each column's name."""
        head = self.frame.iloc[:30, :50].to_numpy(object)
        numbers = np.vectorize(lambda cell: cells.is_number(str(cell)), otypes=[bool])(head)
        words = ~numbers & ~np.vectorize(cells.is_missing, otypes=[bool])(head)
        numeric = numbers[3:].any(0) & ~words[3:].any(0)
        count = 0
        while count < 3 and numeric.any() and words[count, numeric].sum() >= 2 and not numbers[count, numeric].any():
            count += 1
        if count:
            rows = listing(list(map(str, self.frame.index[:count])))
            text = f"Read as part of the header, because they have words where the others have numbers: rows {rows}."
            self.findings.append(Finding("assumption", text))
            self.frame = self.frame.iloc[count:]

    def _fill_down(self) -> None:
        """Until the user answers, a column that looks as if it was written once a block is read as filled."""
        asked = [tables.column(self.frame, key, self.name) for key in self.options.fill]
        for key in dict.fromkeys([*asked, *filter(None, [self.column("domain"), self.column("group")])]):
            values = tables.text(self.frame[key])
            blank = (values == "").to_numpy()
            if key not in asked:
                once_a_block = not (values[~blank].to_numpy()[1:] == values[~blank].to_numpy()[:-1]).any()
                if blank[:1].any() or blank.sum() <= len(blank) / 4 or not once_a_block:
                    continue
                text = f"Column '{key}' is blank in {blank.sum():,} rows. Does a blank mean the value above it?"
                answers = [Answer("It means the value above", "fill", [key]), keep(key, "It is not known there")]
                self.findings.append(Finding("question", text, [key], answers))
                if self.options.lists("keep", key):
                    continue
            self.frame = self.frame.assign(**{key: values.mask(blank).ffill()})

    def groups(self) -> np.ndarray | None:
        """Each row's subject, if the table names any."""
        if not (key := self.column("group")):
            return None
        groups = blanked(
            self.frame[key], encoding.codes_by_column(self.frame, self.options.missing, self.name).get(key, [])
        )
        codes, names, _ = index_names(self.domains)
        if self.subjects == "per-domain":
            return np.where(groups == "", "", np.char.add(np.char.add(codes.astype(str), " "), groups))
        subject_codes, subject_names, _ = index_names(groups)
        named = np.take(subject_names, subject_codes)
        self.findings += subjects.if_shared(key, named, np.take(names, codes), answered=bool(self.subjects))
        return groups

    def assemble(self, features: Any, **details: Any) -> Domains:
        details |= {"groups": self.groups(), "row_names": self.frame.index.tolist(), "roles": self.roles}
        data = assemble(self.name, features, self.labels, self.domains, findings=self.findings, **details)
        data = replace(data, card=replace(data.card, name=tables.stem(self.name)))
        return row_checks.group_copies(data.noting(row_checks.swaps(data)), self.options)


def blanked(labels: Any, unlabelled: Sequence[str]) -> np.ndarray:
    """Labels as text, with "" where a row has none. Beside "+", a minus is a label."""
    text = tables.text(pd.Series(labels))
    signs = {"-", "–"} if (text == "+").any() else set()
    absent = set(cells.MISSING) - signs | set(map(meaning, unlabelled))
    return text.mask(text.isin([value for value in text.unique() if meaning(value) in absent]), "").to_numpy(str)


def _footer(frame: pd.DataFrame, labels: np.ndarray) -> np.ndarray:
    """Which of the last few rows are no data: a total, or a remark that fills one cell."""
    footer = np.zeros(len(frame), bool)
    for row in range(max(0, len(frame) - 5), len(frame)):
        first = fold(frame.iloc[row, 0]).rstrip(":")
        remark = not labels[row] and frame.shape[1] > 2 and sum(not cells.is_missing(c) for c in frame.iloc[row]) == 1
        footer[row] = remark or (first in TOTALS and (frame.iloc[:, 0] == frame.iloc[row, 0]).sum() == 1)
    return footer


def _roles(frame: pd.DataFrame, name: str, options: ReadOptions) -> dict[str, str]:
    roles = dict.fromkeys(frame.columns, "feature")
    roles |= {tables.column(frame, key, name): "left out" for key in options.ignore}
    for key in [*options.keep, *options.categories]:
        if roles[tables.column(frame, key, name)] == "left out":
            raise InputError(f"{name}: column '{key}' cannot be both used and left out.")
    asked = {"domain": options.domain_column, "label": options.label_column, "group": options.group_column}
    for role, chosen in asked.items():
        if role in tables.USUAL_NAMES and not (chosen := chosen or tables.guess_column(frame, role)):
            columns = listing(list(frame.columns), 30)
            raise OptionError(f"{name}: say which column is the {role}. Its columns are: {columns}.", f"{role}_column")
        if chosen:
            key = tables.column(frame, chosen, name)
            if roles[key] in asked:
                raise InputError(f"{name}: '{key}' cannot be both the {roles[key]} and the {role}.")
            roles[key] = role
    return roles
