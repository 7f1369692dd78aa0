"""The pages with controls. Each view is drawn by `plots`, from the gallery, with the words of `teaching`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any

from mlir_core import methods, plots
from mlir_core.analysis import statistics
from mlir_core.data import builtin
from mlir_core.data.domains import Domains
from mlir_core.experiments import analyses, lookup, planning, running
from mlir_core.experiments.gallery import SEEDS
from mlir_core.plots import cells, features, style
from mlir_core.readers import catalog, loading
from mlir_core.results import Results
from mlir_core.site.pages import MEASURE, Control, Part, Site
from mlir_core.site.text import formulas, markdown
from mlir_core.teaching import readings, scenes, walkthrough
from mlir_core.teaching.glossary import GLOSSARY
from mlir_core.teaching.lessons import BY_ADDRESS
from mlir_core.teaching.scenes import Scene
from mlir_core.views import maps
from mlir_core.views.base import View
from mlir_core.views.film import Film
from mlir_core.views.lesson import Evidence, LessonFilm
from mlir_core.views.step import Step

BACKBONE = "resnet50"
COUNT = f"{SEEDS} seeds"
SETS = Control("set", "Kind of shift", {name: name for name in builtin.PLANES}, Scene.set)
MAPS = {"-".join(axes): axes for axes in maps.AXES}
PAIRS = {"-".join(pair): pair for pair in [("invariance", "erm"), ("bilevel", "erm"), ("bilevel", "invariance")]}


def _reading(text: str) -> str:
    return f"<div class='reading'>{markdown(text)}</div>"


def _shown(view: View) -> list[Part]:
    view.compute()  # the gallery has its runs, unless it is turned off
    return [view.figure(), _reading(view.caption())]


def playground(name: str, shift: str, alpha: str, gamma: str, reveal: str, bounded: bool) -> list[Part]:
    scene = Scene(name, float(shift), inner=float(alpha), outer=float(gamma))
    shown = _shown(film := Film(scene, reveal=reveal == "1", bounded=bounded))
    about = f"{builtin.about(name, scene.shift, scene.sources)} {readings.outcome(film.runs, film.reveal)}"
    return [markdown(about), *shown]


def one_step(name: str, at: int, number: int) -> list[Part]:
    shown = _shown(step := Step(Scene(name), at, number))
    return [markdown(step.stage.words), formulas(step.stage.formulas), *shown]


def answer(address: str, guess: int, bounded: bool) -> list[Part]:
    lesson = BY_ADDRESS[address]
    evidence = Evidence(lesson, bounded)
    verdict = f"<div class='{'right' if guess == lesson.answer else 'wrong'}'>{markdown(lesson.verdict(guess))}</div>"
    parts = [verdict, *_shown(evidence), markdown(readings.paired(evidence.table))]
    return parts + _shown(LessonFilm(lesson, bounded, lesson.is_about_target)) if lesson.scene else parts


@functools.cache
def _pacs() -> Domains:
    return loading.load("pacs", backbone=BACKBONE)


@functools.cache
def _pacs_sweep(target: str) -> Results:
    return running.sweep(_pacs(), target=target, alpha=planning.FACTORS, gamma=planning.FACTORS, seeds=SEEDS)


def pacs(target: str, alpha: str, gamma: str, bounded: bool) -> list[Part]:
    data = _pacs()
    swept = _pacs_sweep(target)
    heatmaps = plots.heatmaps(swept, selected=(float(alpha), float(gamma)), bounded=bounded)
    heatmaps.update_traces(meta={"sets": ["alpha", "gamma"]}, selector=lambda trace: trace.customdata is not None)
    cell = swept.matching({"alpha": float(alpha), "gamma": float(gamma)})
    verdict = statistics.verdict(statistics.paired(cell.table, ["target_accuracy"]), "target_accuracy")

    first = [run for run in cell.runs if run.spec.seed == 0]
    specs = [run.spec for run in first]
    tsne = analyses.projection("tsne", 30)
    views = running.analyse(data, first[:1], analyses.projection("tsne", 30, True)) + running.analyse(data, first, tsne)
    titles = [f"<b>{name}</b>" for name in [readings.INPUTS, *map(style.title, first)]]
    look = features.Look("target", ink=style.INK)
    return [
        heatmaps,
        _reading(f"Bilevel. {readings.heatmaps(COUNT, bounded)}"),
        markdown(f"## Training, at α = {alpha} and γ = {gamma}\n**Target accuracy:** {verdict}"),
        plots.curves(cell, bounded=bounded),
        _reading(readings.curves(COUNT, bounded)),
        markdown("## The target against the sources"),
        plots.pictures(data.card, dict(zip(titles, views)), first[0].target, columns=2, look=look),
        _reading(
            f"t-SNE of held-out rows, from one seed. {readings.pictures('target')} {lookup.repeat_note(specs, tsne)}"
        ),
    ]


def difference(name: str, axes: str, pair: str) -> list[Part]:
    return [markdown(builtin.ABOUT[name]), *_shown(maps.DifferenceMap(name, MAPS[axes], PAIRS[pair]))]


def _numbers(name: str, term: str, values: Iterable[float], default: float) -> Control:
    return Control(
        name,
        "Size of the shift" if term == "shift" else term,
        {f"{value:g}": f"{value:g}" for value in values},
        f"{default:g}",
        GLOSSARY[term],
    )


def _explorer(
    site: Site, name: str, title: str, text: str, controls: list[Control], draw: Callable[..., Any], section: str = ""
) -> None:
    site.page(name, title, markdown(text), controls, section)
    site.views(name, controls, draw)


def _write_playground(site: Site) -> None:
    controls = [
        SETS,
        _numbers("shift", "shift", scenes.SHIFTS, Scene.shift),
        _numbers("inner", "α", scenes.FACTORS, Scene.inner),
        _numbers("outer", "γ", scenes.FACTORS, Scene.outer),
        Control("reveal", "The target", {"0": "Hidden", "1": "Revealed"}, "0", GLOSSARY["target"]),
        MEASURE,
    ]
    _explorer(site, "index", "Domain generalization", readings.OPENING, controls, playground)


def _write_step(site: Site) -> None:
    steps = Control("at", "At step", {at: str(at) for at in scenes.PRECOMPUTED_STEPS}, scenes.WATCHED_STEP)
    controls = [SETS, steps, Control("stage", "Stage", walkthrough.STAGES, 1)]
    text = f"{GLOSSARY['bilevel']} Here α = {Scene.inner:g} and γ = {Scene.outer:g}. {walkthrough.NOTATION}"
    _explorer(site, "step", "One step of bilevel, slowly", text, controls, one_step)


def _write_lessons(site: Site) -> None:
    links = [f"1. [{lesson.title}](lesson-{address}.html)" for address, lesson in BY_ADDRESS.items()]
    site.page("lessons", "Lessons", markdown("Predict first, and then see the result.\n\n" + "\n".join(links)))
    for address, lesson in BY_ADDRESS.items():
        guess = Control("guess", "Your prediction", {place: lesson.options[place] for place in lesson.order})
        draw = functools.partial(answer, address)
        _explorer(site, f"lesson-{address}", lesson.title, lesson.question, [guess, MEASURE], draw, "lessons")


def _write_pacs(site: Site) -> None:
    names = _pacs().card.domain_names
    controls = [
        Control("target", "Held-out domain", {name: name for name in names}, names[-1], GLOSSARY["target"]),
        _numbers("alpha", "α", planning.FACTORS, 1),
        _numbers("gamma", "γ", planning.FACTORS, 1),
        MEASURE,
    ]
    text = (
        "Pictures of seven things, in four styles. The methods train on three styles, and are scored on the fourth. "
        "They see each picture as its frozen ResNet-50 features. Click a cell, and its curves and t-SNE show below. "
        + catalog.credit("pacs")
    )
    _explorer(site, "pacs", "Real images: PACS", text, controls, pacs)


def _write_maps(site: Site) -> None:
    axes = {key: " × ".join(map(cells.label, both)) for key, both in MAPS.items()}
    pairs = {key: " − ".join(map(methods.title, both)) for key, both in PAIRS.items()}
    controls = [SETS, Control("axes", "Axes", axes, "shift-alpha"), Control("pair", "Methods", pairs, "invariance-erm")]
    text = (
        "Each cell is a difference in accuracy on the target. *Rows* are those of one domain, *m* is the number of "
        "bilevel's inner steps, and *order* 2 is its exact outer gradient."
    )
    _explorer(site, "maps", "Where does each method help?", text, controls, difference)


def write(site: Site) -> None:
    for page in (_write_playground, _write_step, _write_lessons, _write_pacs, _write_maps):
        page(site)
