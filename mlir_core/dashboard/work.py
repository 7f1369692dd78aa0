"""Asking the background workers for what a page needs, and showing how far they have got."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterable, Sequence

import streamlit as st

from mlir_core import loading, planning, progress, runcache
from mlir_core.background.scheduler import SHORT, Scheduler, Task
from mlir_core.data.domains import Card
from mlir_core.errors import InputError
from mlir_core.exports import markdown_text
from mlir_core.loading import Origin
from mlir_core.results import Spec

CLASS_RUNS, CLASS_SECONDS = 300, 600  # a classroom's cap on one request


def classroom() -> bool:
    return os.environ.get("MLIR_CLASSROOM") == "1"


@st.cache_resource(on_release=Scheduler.close, show_spinner=False)
def scheduler() -> Scheduler:
    return Scheduler()


def _owner(long: bool) -> str:
    """Short work belongs to a view, and is dropped when the view changes. Long work goes on until it is cancelled."""
    viewer = st.session_state.setdefault("viewer", uuid.uuid4().hex)
    return f"view {viewer}" if not long else f"long {viewer if classroom() else 'anyone'}"


def begin() -> None:
    st.session_state["wanted"] = set()


def end() -> None:
    view = _owner(long=False)
    scheduler().cancel(view, {task.key for task in scheduler().owned(view)} - st.session_state["wanted"])


def tasks(
    origin: Origin, card: Card, specs: Iterable[Spec], analysis: runcache.Analysis | None = runcache.PROBE
) -> list[Task]:
    """What is missing of these runs and their analysis."""

    def seconds(spec: Spec) -> float:
        training = 0 if runcache.has_weights(spec) else planning.seconds(card, [spec], probed=False)
        if analysis in (runcache.PROBE, runcache.UNWEIGHTED_PROBE):
            return training + planning.probe_seconds(card, spec)
        return training + (0 if analysis is None else 2 if analysis.options.get("kind") == "tsne" else 0.2)

    return [Task("run", origin, spec, analysis, seconds(spec)) for spec in runcache.missing(specs, analysis)]


def card(origin: Origin) -> Card:
    """The data's card. If they have to be read first, this starts that and ends the page."""
    if (known := loading.describe(origin)) is None:
        if origin.absent:
            raise InputError(origin.absent.how_to_get)
        slow = origin.name not in loading.BUILT_IN and not origin.path.is_file() or origin.path.suffix.lower() == ".zip"
        need([Task("load", origin, seconds=2 * SHORT if slow else 2)], "Reading the data", ask=False)
        st.stop()
    return known


def need(todo: Sequence[Task], label: str = "Training", ask: bool | None = None) -> bool:
    """True if nothing is left to do. Otherwise start the work, or if it is long, offer to; and show its progress."""
    if not todo:
        return True
    queue, keys, seconds = scheduler(), {task.key for task in todo}, sum(task.seconds for task in todo)
    if absent := next((task.origin.absent for task in todo if task.action != "download" and task.origin.absent), None):
        st.info(f"This setting is not among the precomputed results. {absent.how_to_get}", icon=":material/download:")
        return False
    runs = len({task.spec.key for task in todo if task.spec})
    if classroom() and (runs > CLASS_RUNS or seconds > CLASS_SECONDS):
        st.warning(
            f"On this shared server one request may take {CLASS_RUNS} runs and {CLASS_SECONDS // 60} minutes. "
            f"This is {runs:,} runs and about {progress.duration(seconds)}."
        )
        return False
    ask = seconds > SHORT if ask is None else ask
    owner, waiting = _owner(long=ask or seconds > SHORT), queue.waiting(todo)
    stopped = st.session_state.setdefault("cancelled", set())
    st.session_state["wanted"] |= keys
    if problem := next((queue.problems[key] for key in keys if key in queue.problems), None):
        queue.cancel(owner, keys)
        st.error(markdown_text(problem))
        st.button("Try again", key=f"again {label}", on_click=queue.request, args=(owner, todo))
        return False
    if not ask and not keys <= stopped:
        queue.request(owner, todo)
    elif not waiting or (len(waiting) < len(todo) and not _finished_since(todo)):
        size = f"{runs:,} runs to train, about {progress.duration(seconds)} on two cores" if runs else label
        with st.container(horizontal=True, vertical_alignment="center"):
            if st.button("Start", type="primary", key=f"start {label}"):
                if classroom():
                    queue.cancel(owner)  # one long request a viewer
                queue.request(owner, todo)
                stopped -= keys
                st.rerun()
            st.write(f"{size}. It goes on in the background, and what is finished is kept.")
        return False
    st.fragment(_watch, run_every=1.0 if classroom() or seconds > SHORT else 0.2)(todo, label, owner)
    return False


def _finished_since(todo: Sequence[Task]) -> bool:
    """Whether the tasks that are not in the queue have only just left it."""
    gone = [task for task in todo if not scheduler().waiting([task])]
    return not any(task.spec is None or runcache.missing([task.spec], task.analysis) for task in gone)


def _watch(todo: Sequence[Task], label: str, owner: str) -> None:
    waiting = scheduler().waiting(todo)
    patient = classroom() and owner.startswith("view")  # a shared server redraws short work once, at its end
    if not waiting or (len(waiting) < len(todo) and not patient):
        st.rerun()
    totals = st.session_state.setdefault("totals", {})
    total = totals[todo[-1].key] = max(totals.get(todo[-1].key, 0), len(todo))  # the last task outlasts the others
    lanes = [ticket.lane for ticket in waiting if ticket.lane]
    share = (total - len(waiting) + sum(lane.share for lane in lanes)) / total
    doing = label if lanes else "Waiting for a worker"
    if lanes and lanes[0].label not in ("", "Training"):
        doing = markdown_text(lanes[0].label)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.progress(
            min(share, 1.0), f"{doing}…" + (f" {total - len(waiting):,} of {total:,} done" if total > 1 else "")
        )
        if owner.startswith("long") and st.button("Cancel", key=f"cancel {label}"):
            scheduler().cancel(owner, {task.key for task in todo})
            st.session_state["cancelled"] |= {task.key for task in todo}
            st.rerun()
