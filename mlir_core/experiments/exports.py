"""Tables as CSV, Markdown and LaTeX, in which a user's text stays text."""

from __future__ import annotations

import re
from typing import Any

from mlir_core.lazy import pd


def markdown_text(text: object) -> str:
    return re.sub(r"([\\`*_{}\[\]<>()#|$~&!:@])", r"\\\1", str(text))


def to_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""

    def inert(cell: Any) -> Any:
        formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
        return f"'{cell}" if formula and not re.fullmatch(r"-[\d.]+", cell) else cell

    return table.map(inert).rename(columns=inert).to_csv(index=False, lineterminator="\n", float_format="%.6g")


def _cells(table: pd.DataFrame) -> list[list[str]]:
    rows = [list(table.columns), *table.astype(object).where(table.notna(), "").to_numpy().tolist()]
    return [[f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]


def to_markdown(table: pd.DataFrame) -> str:
    head, *body = (" | ".join(map(markdown_text, row)) for row in _cells(table))
    return "".join(f"| {line} |\n" for line in [head, " | ".join(["---"] * table.shape[1]), *body])


def to_latex(table: pd.DataFrame) -> str:
    special = {sign: f"\\{sign}" for sign in "&%$#_{}"} | {
        "±": r"$\pm$",
        "α": r"$\alpha$",
        "γ": r"$\gamma$",
        "−": "$-$",
    }
    special |= {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "[": "{[}", "–": "--"}
    special |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    head, *body = (" & ".join(cell.translate(str.maketrans(special)) for cell in row) + r" \\" for row in _cells(table))  # type: ignore[arg-type]
    lines = [rf"\begin{{tabular}}{{l{'r' * (table.shape[1] - 1)}}}", r"\hline", head, r"\hline", *body, r"\hline"]
    return "\n".join([*lines, r"\end{tabular}", ""])


FORMATS = {"csv": to_csv, "md": to_markdown, "tex": to_latex}
