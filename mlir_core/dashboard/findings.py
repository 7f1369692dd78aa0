"""What the checks found in a user's data, on a page. Each answer is a button."""

from __future__ import annotations

from collections.abc import Sequence

import streamlit as st

from mlir_core.dashboard import datasets, work
from mlir_core.data.domains import Card
from mlir_core.data.findings import Finding
from mlir_core.experiments.exports import markdown_text


def _buttons(finding: Finding, key: str, prominent: bool) -> None:
    if not finding.answers:
        return
    with st.container(horizontal=True, gap="small", width="content"):
        for number, answer in enumerate(finding.answers):
            st.button(
                markdown_text(answer.text),
                key=f"answer {key} {number}",
                type="primary" if prominent else "secondary",
                on_click=datasets.answer,
                args=(answer,),
            )


def ask(card: Card) -> None:
    if not card.questions:
        return
    count = "this question is" if len(card.questions) == 1 else f"these {len(card.questions)} questions are"
    st.warning(f"Nothing is trained until {count} answered, because the result depends on it.", icon=":material/help:")
    for number, question in enumerate(card.questions):
        with st.container(border=True):
            st.markdown(markdown_text(question.text))
            _buttons(question, f"question {number} {question.columns}", prominent=True)


def require_answers(card: Card) -> None:
    """End the page with the open questions, if there are any."""
    if card.questions:
        ask(card)
        work.stop_page()


def remarks(card: Card, hide_target: bool) -> list[Finding]:
    """The assumptions and facts. Those that tell of the target's labels are kept back while it is hidden."""
    notes = [finding for finding in card.findings if finding.kind in ("assumption", "fact")]
    return [finding for finding in notes if not (hide_target and finding.reveals_target)]


def tell(findings: Sequence[Finding]) -> None:
    for number, finding in enumerate(findings):
        icon = ":material/check:" if finding.kind == "assumption" else ":material/info:"
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.markdown(f"{icon} {markdown_text(finding.text)}", width="stretch")
            _buttons(finding, f"remark {number} {finding.columns}", prominent=False)
