"""The lessons, and the words of one step."""

import json
import re

import numpy as np
import pytest
from support import charts, words

from mlir_core.data import builtin
from mlir_core.teaching.lessons import BY_ADDRESS, LESSONS

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("key, address", [("invariance-hurts", "class-shares"), ("invariance-helps", "turned-moons")])
def test_a_released_link_keeps_its_meaning_under_an_address_that_gives_nothing_away(key, address, page, gallery):
    app = page("playground", lesson=key, guess=2)
    assert app.success and app.query_params["lesson"] in (address, [address])
    assert app.radio[0].options.index(LESSONS[key].options[2]) < 2


def test_no_place_is_the_right_one_more_than_half_the_time():
    places = [lesson.order.index(lesson.answer) for lesson in LESSONS.values()]
    assert all(0 < places.count(place) <= len(places) / 2 for place in range(3))
    assert not re.search("help|hurt|agree", " ".join(BY_ADDRESS))


@pytest.mark.parametrize(
    "address, where, shows_it",
    [
        ("turned-moons", "target", lambda ends: min(ends[1:]) > ends[0] + 3),
        ("shortcut", "target", lambda ends: max(ends) < 50),
        ("class-shares", "sources", lambda ends: ends[2] + 15 < min(ends[0], ends[3])),
        ("unbounded", "sources", lambda ends: ends[1] + 15 < ends[0]),
    ],
)
def test_a_lessons_film_shows_its_answer_on_the_quantity_that_was_asked(address, where, shows_it, page, gallery):
    app = page("playground", lesson=address, guess=0)
    titles = [title["text"] for title in json.loads(charts(app)[-1])["layout"]["annotations"]]
    assert shows_it([int(re.search(rf"(\d+)% on the {where}", title)[1]) for title in titles])
    assert "nearest of the ten to their median" in words(app)


def test_a_verdict_never_stands_over_other_settings(page, gallery):
    app = page("playground", lesson="turned-moons", guess=2, shift=2)
    assert charts(app) and not app.success and "your own settings" in words(app)
    assert next(button for button in app.button if button.label == "Back to the lesson").click().run().success


def test_the_opening_page_explains_its_terms(page, gallery):
    app = page("playground")
    for term in ["sources", "target", "embedding", "discrepancy", "ERM", "Invariance", "Bilevel"]:
        assert f"**{term}**" in words(app)
    assert "Training step" in charts(app)[0]


def test_no_setting_shows_a_lessons_result_before_the_vote(page, gallery):
    app = page("playground", lesson="turned-moons", seed=1, view="step")
    assert not charts(app) and not app.select_slider
    assert app.radio[0].set_value(2).run().select_slider


@pytest.mark.parametrize("shift", [0.25, 0.5, 0.75, 1, 1.25, 1.5, 2])
@pytest.mark.parametrize("sources", [2, 3, 6])
def test_the_shortcut_is_described_as_its_rows_are(shift, sources):
    data = builtin.plane("shortcut", shift, sources, rows=20_000)
    agreement = [np.mean((data.features[:, 1] * (2 * data.labels - 1))[data.domains == k]) for k in range(sources + 1)]
    *in_sources, in_target = np.array(agreement) < 0
    said = builtin.about("shortcut", shift, sources)
    assert ("reversed in the target" in said) == in_target
    assert (f"also in {sum(in_sources)} of" in said) == any(in_sources)
