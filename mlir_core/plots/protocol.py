"""Which rows train, select and score under each of the benchmark's rules."""

from __future__ import annotations

import plotly.graph_objects as go

from mlir_core.plots import style

ROLES = {
    "trains": "#2E6FA8",
    "selects": "#B36B00",
    "scores": "#00795A",
    "trains; selects when left out": "#6A58C0",
    "unused": "#777777",
}


def rows_used(domains: list[str], target: int, rule: str) -> go.Figure:
    source = {"source": ("trains", "selects"), "oracle": ("trains", "unused")}.get(
        rule, ("trains; selects when left out", "selects")
    )
    roles = [
        ("scores", "selects" if rule == "oracle" else "unused") if k == target else source for k in range(len(domains))
    ]
    figure = go.Figure(
        layout=dict(
            barmode="stack", height=50 + 30 * len(domains), margin=dict(l=10, r=10, t=5, b=30), showlegend=False
        )
    )
    for share, parts in zip((80, 20), zip(*roles)):
        look = dict(
            marker_color=[ROLES[part] for part in parts],
            text=parts,
            insidetextanchor="middle",
            textfont={"color": "white", "size": 14},
        )
        figure.add_bar(x=[share] * len(domains), y=list(range(len(domains))), orientation="h", hoverinfo="skip", **look)
    names = [style.domain_label(name, k == target) for k, name in enumerate(domains)]
    figure.update_yaxes(tickvals=list(range(len(domains))), ticktext=names, autorange="reversed", automargin=True)
    return figure.update_xaxes(tickvals=[40, 90], ticktext=["80% of the domain's rows", "20%"], showgrid=False)
