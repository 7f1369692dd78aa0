"""No dead ends: on every built-in set and on PACS, each value of each control leads somewhere."""

import re
from dataclasses import asdict

import pytest
from support import charts, words

from mlir_core import methods
from mlir_core.analysis import probe_training, projection
from mlir_core.dashboard import url, work, worker
from mlir_core.dashboard.scheduler import Scheduler
from mlir_core.readers import catalog, loading

pytestmark = pytest.mark.slow

PAGES = ["compare", "sweep", "features", "geometry", "benchmark"]
SETS = [*loading.BUILT_IN, "pacs"]


@pytest.fixture
def offered(monkeypatch):
    """The values that each control of the last page offered, by its name in the URL. No worker is started."""
    found, real = {}, url.bind

    def bind(widget, label, name, value, *rest, **options):
        if name != "data" and ("options" in options or isinstance(value, bool)):  # not a box to type in
            found[name] = [url.text(option) for option in options.get("options", [False, True])]
        return real(widget, label, name, value, *rest, **options)

    monkeypatch.setattr(url, "bind", bind)
    monkeypatch.setattr(Scheduler, "_serve", lambda scheduler, runner: None)
    return found


def leads_somewhere(app):
    """It shows a result, or it has begun the work, or it offers to and says how long that will take."""
    start = any(button.label == "Start" for button in app.button) and re.search(r"about [\d.]+ (s|min|h) ", words(app))
    result = app.dataframe[1:] if "#### Benchmark" in words(app) else charts(app)  # its last table is the published one
    return (result or start or app.get("progress")) and not app.error


def walk(page, name, offered, **fixed):
    """Move all the controls at once, each to a value that it has not had, until none is left."""
    tried, query = set(), {}
    while True:
        offered.clear()
        app = page(name, wait=False, **query, **fixed)
        assert leads_somewhere(app), (name, query, words(app))
        needs_images = "needs the PACS images" in words(app)
        assert not needs_images or "Fine-tuning goes beyond" in words(app), (name, query)
        taken = {(control, value) for control, value in query.items() if value in offered.get(control, [value])}
        tried |= taken
        query = {
            control: value
            for control, values in offered.items()
            for value in reversed(values)
            if (control, value) not in tried and control not in fixed
        }
        if not query:
            return tried
        if query.keys() - {"rule"} and not taken and tried:  # one control took away another's value: go singly
            query = dict([query.popitem()])


@pytest.mark.parametrize("data", SETS)
def test_every_value_of_every_control_leads_somewhere(data, page, offered, gallery):
    tried = set().union(*(walk(page, name, offered, data=data) for name in PAGES))
    expected = {
        ("alpha", "10"),
        ("seeds", "20"),
        ("target", "*"),
        ("perplexity", "10"),
        ("trials", "10"),
        ("hide", "1"),
    }
    assert expected <= tried and (data != "pacs" or ("backbone", "dinov2-small") in tried)


@pytest.mark.parametrize("view", ["training", "step"])
def test_so_does_the_playground(view, page, offered, gallery):
    tried = walk(page, "playground", offered, view=view, lesson="none")
    assert {("set", "proportions"), ("sources", "6"), ("bounded", "0")} <= tried


@pytest.fixture
def quick(monkeypatch):
    """Runs of four steps, probes of two, and few points."""
    real = methods.defaults
    monkeypatch.setattr(methods, "defaults", lambda *both: real(*both) | {"steps": 4, "checkpoints": 1})
    monkeypatch.setattr(probe_training, "SMOOTH", (1, 0.1))
    monkeypatch.setattr(probe_training, "SHARP", (1, 0.1))
    monkeypatch.setattr(projection, "SHOWN", 10)


@pytest.mark.parametrize("data", SETS)
def test_the_work_that_a_page_asks_for_gives_its_result(data, page, offered, quick, request):
    if data in catalog.SMALL:
        request.getfixturevalue("small_sets")
    chosen = {"data": data, "seeds": 1, "alphas": "0.5", "gammas": "2", "draws": 1, "trials": 1, "perplexity": 10}
    for name in PAGES:
        app = page(name, wait=False, **chosen)
        for _ in range(5):  # read the data, start, train, probe what was chosen
            for button in (button for button in app.button if button.label == "Start"):
                button.click().run()
            for key in list(queue := work.scheduler().queue):
                worker.perform([asdict(queue.pop(key).task)])
            if not app.run().get("progress") and not any(button.label == "Start" for button in app.button):
                break
        assert leads_somewhere(app) and not app.exception and not app.get("progress"), (name, words(app))
        assert not any(button.label == "Start" for button in app.button) and "to come" not in "".join(charts(app))
