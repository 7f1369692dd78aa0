"""Findings that follow from the names of the domains and classes, and from how many rows each has."""

from __future__ import annotations

import re

import numpy as np

from mlir_core.data.domains import Card
from mlir_core.data.findings import Answer, Finding, fact, keep
from mlir_core.data.names import fold, listing, meaning, quoted

TINY_DOMAIN = 30
RARE = 0.85  # of the rows, in the commonest class
NO_LABEL = re.compile(r"-?9{2,}|-9|unk(nown)?|un(labell?ed|assigned|classified|annotated)|missing|tbd|pending")


def examine(card: Card) -> list[Finding]:
    counts = np.array(card.counts)[card.labelled]
    domains = [card.domain_names[k] for k in card.labelled]
    classes = card.class_names
    label = card.label_column
    notes = _similar_names(card.domain_names, "domains") + _similar_names(classes, "classes")
    if blank := [domain for domain in card.domain_names if domain not in domains]:
        notes.append(
            f"No labels in {listing(blank)}, so it is a target only: never trained on or scored. For its predictions "
            "and embeddings, use mlir-dg predict, mlir.predict or the Compare page."
        )
    sizes = dict(zip(domains, counts.sum(1)))
    if tiny := [f"{domain} has {size} rows" for domain, size in sizes.items() if size < TINY_DOMAIN]:
        notes.append(f"Tiny domain: {listing(tiny)}. So few rows give very noisy figures: add more, or merge domains.")
    if looks_measured(classes, counts.sum(0)):
        text = f"{measurement(classes, label)} Is each number really a class?"
        questions = [Finding("question", text, [label], [keep(label, "Each number is a class")])]
    else:
        questions = _placeholders(counts, domains, classes, label) or _unshared_classes(counts, domains, classes, label)
    notes += _missing_classes(counts, domains, classes) + _shift(counts, domains) + _rare(counts, classes)
    return questions + list(map(fact, notes))


def _similar_names(names: list[str], what: str) -> list[str]:
    """Names that differ only in punctuation between words, or in the zeros before a number."""
    alike: dict[str, list[str]] = {}
    for name in names:
        joined = re.sub(r"(?<=[^\W\d_])[ ._'-]+(?=\w)|\.$", "", fold(name))
        alike.setdefault(re.sub(r"(?<![\d.,])0+(?=\d)", "", joined), []).append(name)
    similar = [group for group in alike.values() if len(group) > 1]
    return [f"{quoted(group)} are read as different {what}. If they are one, spell them alike." for group in similar]


def looks_measured(classes: list[str], sizes: np.ndarray) -> bool:
    """Many numbers, unless they count up from 0 or 1 with about as many rows each, as numbered classes do."""
    if len(classes) <= 12 or not all(re.fullmatch(r"-?\d*[.,]?\d+", name) for name in classes):
        return False
    numbers = np.array([name.replace(",", ".") for name in classes], float)
    return bool(
        (numbers % 1).any() or numbers.min() not in (0, 1) or 10 * sizes.min() < np.median(sizes) + sizes.max() / 4
    )


def measurement(classes: list[str], label: str) -> str:
    return (
        f"With {len(classes):,} different numbers, '{label}' looks like a measurement. mlir-dg classifies: to predict "
        "a measurement, cut it into a few classes first, or choose another label column."
    )


def _placeholders(counts: np.ndarray, domains: list[str], classes: list[str], label: str) -> list[Finding]:
    """A class that has a name such as "unknown", or is all that a domain has while no other domain has it."""
    present = counts > 0
    alone = present.sum(1) == 1
    questions = []
    for k, name in enumerate(classes):
        has_it = present[:, k]
        only_there = alone[has_it].all() and not alone.all()
        symmetric = {"-1", "1"} <= set(map(meaning, classes)) and has_it.all() and counts[:, k].sum() > counts.sum() / 5
        negative = meaning(name) == "-1" and len(classes) > 2 and (alone[has_it].any() or not symmetric)
        counted_up_to = name.isdecimal() and str(int(name) - 1) in classes  # as class 99 of 100 is
        if only_there or negative or (NO_LABEL.fullmatch(meaning(name)) and not counted_up_to):
            where = listing([domain for domain, there in zip(domains, has_it) if there])
            text = f"Does '{name}' in '{label}' mean that a row has no label? It occurs in {where}."
            answers = [Answer("It means no label", "unlabelled", [name]), keep(label, "It is a class")]
            questions.append(Finding("question", text, [label], answers))
    return questions


def _unshared_classes(counts: np.ndarray, domains: list[str], classes: list[str], label: str) -> list[Finding]:
    """Domains with several classes that the domain most like the others lacks, and none that it has."""
    present = counts > 0
    shared = present.astype(int) @ present.T  # [domains, domains]
    typical = (shared > 0).sum(1).argmax()
    questions = []
    for k in np.flatnonzero((shared[typical] == 0) & (present.sum(1) > 1))[:3]:
        here, usual = (quoted(np.array(classes)[present[domain]]) for domain in (k, typical))
        text = (
            f"In '{label}', {domains[k]} has {here}, but {domains[typical]} has {usual}. Are they different classes? "
            "If not, write each class the same way in every domain."
        )
        questions.append(Finding("question", text, [label], [keep(label, "They are different classes")]))
    return questions


def _missing_classes(counts: np.ndarray, domains: list[str], classes: list[str]) -> list[str]:
    lacking = {domain: np.array(classes)[row == 0].tolist() for domain, row in zip(domains, counts) if not row.all()}
    if not lacking:
        return []
    cases = "; ".join(f"{domain} has no {listing(names)}" for domain, names in list(lacking.items())[:6])
    more = f"; and so on for {len(lacking) - 6} more domains" if len(lacking) > 6 else ""
    return [f"Missing class: {cases}{more}. Check the spelling; a class that no source has is always missed."]


def _shift(counts: np.ndarray, domains: list[str]) -> list[str]:
    """The two domains whose class shares differ most, if that is far beyond chance."""
    shares = counts / counts.sum(1, keepdims=True)
    distance = np.abs(shares[:, None] - shares[None]).sum(-1) / 2  # total variation
    a, b = np.unravel_index(distance.argmax(), distance.shape)
    expected = np.outer(counts.sum(1), counts.sum(0)) / counts.sum()
    freedom = (len(counts) - 1) * (counts.shape[1] - 1)
    chi_squared = ((counts - expected) ** 2 / expected).sum()
    if distance[a, b] <= 0.2 or chi_squared < freedom + 5 * (2 * freedom) ** 0.5:
        return []
    return [
        f"Label shift: the class shares of {domains[a]} and {domains[b]} differ by {distance[a, b]:.0%}. "
        "Accuracy will partly follow those shares, so read the balanced accuracy too."
    ]


def _rare(counts: np.ndarray, classes: list[str]) -> list[str]:
    share = counts.sum(0).max() / counts.sum()
    note = (
        f"Rare class: always predicting '{classes[counts.sum(0).argmax()]}' scores {share:.0%}. Judge by the balanced "
        "accuracy beside it. To make the rare class count as much in training, set balanced to true."
    )
    return [note] if share >= RARE else []
