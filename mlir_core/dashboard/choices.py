"""The sidebar: what is chosen once and holds on every page."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from mlir_core import methods
from mlir_core.dashboard import findings, saving, url, work
from mlir_core.dashboard.datasets import data_selector, origin_in_url
from mlir_core.dashboard.lanes import Task
from mlir_core.data.domains import Card
from mlir_core.data.names import shortened
from mlir_core.experiments import analyses, grid, lookup, planning, records, running
from mlir_core.experiments.analyses import Analysis
from mlir_core.experiments.exports import markdown_text
from mlir_core.plots.style import visible
from mlir_core.readers import loading
from mlir_core.readers.backbones import BACKBONES
from mlir_core.readers.loading import Origin
from mlir_core.results import Measure, Run
from mlir_core.teaching.glossary import GLOSSARY, listed
from mlir_core.teaching.readings import MEASURES

EACH = "*"


@dataclass(frozen=True)
class Choices:
    origin: Origin
    card: Card
    targets: list[str]
    seeds: int
    methods: list[str]
    alpha: float
    gamma: float
    hide: bool
    bounded: bool  # which measure of discrepancy is shown

    def options(self, **changes: Any) -> dict[str, Any]:
        """As `mlir.sweep` takes them."""
        chosen = {"target": self.targets, "method": self.methods, "seeds": self.seeds}
        return chosen | {"alpha": self.alpha, "gamma": self.gamma} | changes

    def plan(self, **changes: Any) -> planning.Plan:
        return planning.sweep(self.card, **self.options(**changes))

    def record(self, plan: planning.Plan, **changes: Any) -> None:
        """Have the page's downloads name the command that makes these runs."""
        saving.made_by(records.of("sweep", self.origin, self.card, self.options(**changes), (s for _, s in plan)))

    def tasks(self, plan: planning.Plan, analysis: Analysis | None = analyses.PROBE) -> list[Task]:
        return work.tasks(self.origin, self.card, [spec for _, spec in plan], analysis)

    def progress(self, parts: list[grid.Part]) -> tuple[list[Run], list[Task]]:
        """A grid's finished runs, and the work that is left."""
        runs = []
        todo = []
        for part in parts:
            finished = running.collect(part.card, part.plan).runs
            runs += finished
            if len(finished) < len(part.plan):
                todo += work.tasks(part.origin, part.card, part.specs)
        return runs, todo

    @property
    def metrics(self) -> list[str]:
        """Those that may be shown, with the target's accuracy first."""
        measure = Measure.of(self.bounded)
        return visible(["target_accuracy", "source_accuracy", measure.source, measure.target], self.hide)

    @property
    def unlabelled(self) -> bool:
        """Whether nothing can be measured on the target."""
        return self.card.domain(self.targets[-1]) not in self.card.labelled

    def measurable(self) -> Choices:
        """For a page of figures: a target with no labels has none to show, as if it were hidden."""
        if not self.unlabelled:
            return self
        st.info(
            f"{markdown_text(self.targets[-1])} has no labels, so only the sources are measured. "
            "Features draws its rows, and the foot of Compare has its predictions."
        )
        return replace(self, hide=True)

    @property
    def subtitle(self) -> str:
        held_out = shortened(self.targets[0], 40) if len(self.targets) == 1 else "each domain in turn"
        return markdown_text(
            " · ".join(filter(None, [shortened(self.card.name, 40), self.card.backbone, f"held out: {held_out}"]))
        )


def method_selector(card: Card, name: str) -> list[str]:
    offered = methods.available(card)
    return url.several("Methods", name, offered, methods.DEFAULT, format_func=methods.title)


def require(chosen: list[str], what: str = "methods") -> None:
    """End the page if a list has been cleared."""
    if not chosen:
        st.info(f"Choose one or more {what} in the sidebar.")
        work.stop_page()


def hide_switch() -> bool:
    return url.toggle(
        "Hide the target",
        "hide",
        help="Hides all that is measured on the target, so that you can choose a setting without peeking.",
    )


def measure_switch() -> bool:
    """Whether the discrepancy shown is the bounded one."""
    about = listed({term: GLOSSARY[term] for term in ("bounded discrepancy", "any-linear discrepancy")})
    return url.choice(st.radio, "Discrepancy of", "classifiers", MEASURES, "bounded", help=about) == "bounded"


def _targets(card: Card, place: Any) -> list[str]:
    names = [card.domain_names[k] for k in card.targets]
    scored = [card.domain_names[k] for k in card.targets if k in card.labelled]
    each = EACH
    while each in names:  # a domain may have the marker's name
        each += EACH
    titles = {name: name if name in scored else f"{name} (no labels)" for name in names} | {each: "Each in turn"}
    options: dict[str, Any] = {"resets": ["point", "model_on"], "help": GLOSSARY["target"]}
    target = url.choice(place.selectbox, "Held-out domain", "target", titles, (scored or names)[-1], **options)
    return (scored or names) if target == each else [target]


def data_remarks(origin: Origin, card: Card, hide: bool) -> None:
    """What the checks found in a user's own data stands above every page."""
    if remarks := [] if origin.name else findings.remarks(card, hide):
        count = "1 note" if len(remarks) == 1 else f"{len(remarks)} notes"
        with st.expander(f"{count} on how these data were read", icon=":material/info:"):
            findings.tell(remarks)


def sidebar() -> Choices:
    with st.sidebar:
        data_selector()
    origin = origin_in_url()
    card = loading.describe(origin)
    backbone = origin.backbone
    if card.backbone if card else origin.name not in loading.BUILT_IN:
        with st.sidebar:
            options = list(dict.fromkeys([*BACKBONES, backbone]))
            url.bind(
                st.selectbox,
                "Backbone",
                "backbone",
                backbone,
                options=options,
                accept_new_options=not work.classroom(),
                help=GLOSSARY["backbone"],
            )
    card = card or work.card(origin)
    findings.require_answers(card)
    with st.sidebar:
        left, right = st.columns([5, 3], gap="xsmall")
        targets = _targets(card, left)
        seeds = url.choice(
            right.selectbox, "Seeds", "seeds", range(1, 21), 5 if card.uses_head else 3, help=GLOSSARY["seed"]
        )
        chosen = method_selector(card, "methods")
        left, right = st.columns(2)
        with left:
            alpha = url.stepped("α", "alpha", planning.FACTORS, 1.0, help=GLOSSARY["α"])
        with right:
            gamma = url.stepped("γ", "gamma", planning.FACTORS, 1.0, help=GLOSSARY["γ"])
        bounded = measure_switch()
        hide = hide_switch()
    require(chosen)
    data_remarks(origin, card, hide)
    work.expect(origin, (spec for _, spec in planning.sweep(card, target=targets[-1], method="erm", seeds=seeds)))
    return Choices(origin, card, targets, seeds, chosen, alpha, gamma, hide, bounded)


def fine_tuned(c: Choices) -> tuple[Choices, planning.Plan]:
    """Finished runs that fine-tuned the backbone, for the chosen targets, methods and factors."""
    origin = replace(c.origin, finetune=True)
    if not c.card.backbone or (card := loading.describe(origin)) is None:
        return c, []
    recipes: dict[str, planning.Plan] = {}
    for spec in sorted(lookup.listed(card), key=lambda spec: (spec.seed, methods.available().index(spec.method))):
        s = spec.settings
        held_out = [k for k in range(len(card.domain_names)) if k not in spec.sources]
        wanted = spec.method in [*c.methods, "sagnet"] and (s.get("alpha", c.alpha), s.get("gamma", c.gamma)) == (
            c.alpha,
            c.gamma,
        )
        if wanted and len(held_out) == 1 and card.domain_names[held_out[0]] in c.targets:
            name = (
                f"{s['steps']} steps, {s['image_size']} px, batch {s['batch']}, rate {s['lr']:g}"
                + ", averaged" * s["average"]
            )
            recipes.setdefault(name, []).append((held_out[0], spec))
    complete = [name for name, plan in recipes.items() if len({target for target, _ in plan}) == len(c.targets)]
    if not complete:
        return c, []
    with st.sidebar:
        name = url.choice(st.selectbox, "Fine-tuned runs to show", "tuned", [*complete, "none"], complete[0])
    return replace(c, origin=origin, card=card), recipes.get(name, [])


def finished(c: Choices, plan: planning.Plan, probe: Analysis | None = analyses.PROBE) -> list[Run]:
    variant = "fine-tuned" if c.origin.finetune else ""
    return [replace(run, variant=variant) for run in running.collect(c.card, plan, probe).runs]


def first_seed(c: Choices) -> list[tuple[Choices, planning.Plan]]:
    """One run of each method, frozen and then fine-tuned, for a single target."""
    c = replace(c, targets=c.targets[-1:])
    tuned, plan = fine_tuned(c)
    frozen = c.plan(seeds=1)
    c.record(frozen, seeds=1)
    return [(c, frozen), (tuned, [(target, spec) for target, spec in plan if spec.seed == 0])]


def caveats(plan: planning.Plan) -> None:
    for caveat in planning.caveats(spec for _, spec in plan):
        st.info(caveat)
