"""Ordinary tables that would give a confident wrong number. Each gets the right one, or a question."""

import json
import shlex
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from support import accuracies, clinic, words

import mlir_core as mlir
from mlir_core.data import splitting

rng = np.random.default_rng
CLEAN = clinic()
LAST = CLEAN["site"] == "D"
SOME = rng(1).random(400) < 0.06


def notes(frame, **options):
    return "\n".join(mlir.load(frame, **options).card.notes)


def accuracy(data):
    return accuracies(data, target="D", method="erm", seeds=1, checkpoints=1)["target_accuracy"][0]


@pytest.mark.parametrize("seed", range(12))
def test_a_clean_table_gets_no_warning(seed):
    own = rng(100 + seed)
    rows = [40, 100, 600][seed % 3]
    count = 4 * rows
    frame = clinic(rows, seed).assign(
        age=own.integers(18, 90, count),
        sex=own.choice(["f", "m"], count),
        pain=own.integers(1, 6, count),
        visits=own.poisson(1.5, count),
        income=np.where(own.random(count) < 0.2, 0, own.lognormal(10, 1, count)).round(),
        oxygen=own.normal(97, 2, count).round().clip(max=100),
        change=own.integers(-1, 2, count),
        tablet=own.choice([0, 10, 20, 50], count),
        town=own.choice(list("abcdefghijkl"), count),
    )
    assert notes(frame if seed % 2 else frame.assign(label=own.permutation(count) % 3)) == ""


def test_numbered_classes_are_no_measurement():
    assert notes(clinic(1000).assign(label=rng(0).integers(40, size=4000))) == ""


@pytest.mark.slow
@pytest.mark.parametrize("loader", [load_iris, load_wine, load_breast_cancer, load_digits])
@pytest.mark.parametrize("seed", range(4))
def test_a_clean_public_table_is_read_as_it_stands_by_every_route(loader, seed):
    X, y = loader(return_X_y=True, as_frame=True)
    sites = rng(seed).integers(3, size=len(y))
    for data in (mlir.load(X.assign(label=y, site=sites)), mlir.assemble("public", X.to_numpy(), y, sites)):
        assert {finding.kind for finding in data.card.findings} <= {"fact"} and data.groups is None
        np.testing.assert_array_equal(data.features, X)


def test_the_heart_table_raises_no_question_and_its_oddities_are_named(shared):
    file = shared / "heart-disease" / "heart.csv"
    said = notes(file, domain_column="hospital", label_column="disease")
    assert "'chol' is 0 in every row of Switzerland" in said
    assert "'ca' is almost wholly missing in Budapest (99%), Switzerland (96%), Long Beach (99%)" in said


def test_a_measurement_is_not_taken_for_subjects_in_a_sorted_table():
    frame = clinic(1100).assign(age=rng(5).integers(18, 46, 4400), dose=rng(1).integers(300, size=4400))
    for order in ("site", "label", "age", "pulse"):
        assert notes(frame.sort_values(order, kind="stable")) == ""


@pytest.mark.parametrize(
    "column, code", [("pulse", -9999), ("pulse", 999), ("pulse", -1), ("weight", 888), ("score", 99.9), ("score", -99)]
)
def test_a_usual_code_is_read_as_missing_unless_the_column_is_kept(column, code):
    coded = CLEAN.assign(**{column: CLEAN[column].mask(SOME, code)})
    gaps = mlir.load(CLEAN.assign(**{column: CLEAN[column].mask(SOME)}))
    assumed = mlir.load(coded)
    assert assumed.card.fingerprint == gaps.card.fingerprint and f"'{column}', {code} (" in assumed.card.notes[0]
    marked = mlir.load(coded, missing={column: code})
    assert marked.card.notes == [] and marked.card.fingerprint == gaps.card.fingerprint
    assert (mlir.load(coded, keep=column.upper()).features == code).sum() == SOME.sum()


def test_two_codes_a_code_among_grades_and_a_single_code():
    frame = CLEAN.assign(weight=CLEAN["weight"].mask(SOME, rng(0).choice([998, 999], 400)))
    frame = frame.assign(pain=np.where(SOME, 99, rng(0).integers(1, 6, 400)), pulse=[-9999, *CLEAN["pulse"][1:]])
    assert np.isnan(mlir.load(frame).features).sum(0).tolist() == [1, SOME.sum(), 0, SOME.sum()]
    assert all(text in notes(frame) for text in ["'weight', 999 or 998 ", "'pain', 99 ", "'pulse', -9999 "])


def test_minus_one_in_a_run_of_whole_numbers_is_a_value():
    assert notes(CLEAN.assign(change=rng(5).integers(-1, 15, 400))) == ""


def same_as(frame, **options):
    return mlir.load(frame, **options).card.fingerprint


AGE = rng(2).integers(18, 90, 400)
LEAK = np.take(["home", "ward"], CLEAN["label"])
VISITS = CLEAN[::4].loc[CLEAN.index[::4].repeat(4)].reset_index(drop=True)
VISITS[["pulse", "weight", "score"]] += rng(3).normal(0, 0.05, (400, 3))
COST = rng(4).integers(600, 1600, 400)
# Each: the change, what is asked, and the change that would say what the first answer says.
QUESTIONS = {
    "a leak": ({"stay": LEAK}, "'stay' gives the label away", {}),
    "a leak as ticks": ({"billed": np.take([None, 1], CLEAN["label"])}, "'billed' gives the label away", {}),
    "an odd code": ({"age": np.where(SOME, 300, AGE)}, "'age', 300", {"age": np.where(SOME, np.nan, AGE)}),
    "a huge code": ({"score": CLEAN["score"].mask(SOME, 1e6)}, "1000000", {"score": CLEAN["score"].mask(SOME)}),
    "zeros": ({"pulse": CLEAN["pulse"].mask(SOME, 0)}, "'pulse', 0 ", {"pulse": CLEAN["pulse"].mask(SOME)}),
    "a limit": (
        {"pulse": CLEAN["pulse"].astype(str).mask(SOME, "<=0.5")},
        "'<=0.5' in row",
        {"pulse": CLEAN["pulse"].mask(SOME)},
    ),
    "not done": (
        {"pulse": CLEAN["pulse"].astype(str).mask(AGE < 50, "Not done")},
        "'Not done' in row",
        {"pulse": CLEAN["pulse"].mask(AGE < 50)},
    ),
    "thousands": ({"cost": [f"{k:,}".replace(",", ".") for k in COST]}, "the point could be", {"cost": COST}),
    "minus one": ({"label": CLEAN["label"].mask(LAST, -1)}, "Does '-1'", {"label": CLEAN["label"].mask(LAST)}),
    "minus one here and there": (
        {"label": CLEAN["label"].mask(SOME, -1)},
        "Does '-1'",
        {"label": CLEAN["label"].mask(SOME)},
    ),
    "a site's own class": ({"label": CLEAN["label"].mask(LAST, 2)}, "Does '2'", {"label": CLEAN["label"].mask(LAST)}),
    "unknown": (
        {"label": CLEAN["label"].astype(str).mask(SOME, "Unknown")},
        "Does 'Unknown'",
        {"label": CLEAN["label"].mask(SOME)},
    ),
    "a measurement": ({"label": CLEAN["weight"].round(), "weight": 0}, "looks like a measurement", None),
    "other class names": (
        {"label": CLEAN["label"].astype(str).mask(LAST, np.take(["neg", "pos"], CLEAN["label"]))},
        "D has 'neg', 'pos'",
        None,
    ),
    "once a block": ({"site": CLEAN["site"].mask(CLEAN["site"].duplicated())}, "blank in 396 rows", {}),
}


@pytest.mark.parametrize("case", QUESTIONS)
def test_what_only_the_user_can_know_is_asked_and_the_answer_works(case):
    change, asked, meant = QUESTIONS[case]
    with pytest.raises(mlir.QuestionError, match=asked) as raised:
        mlir.load(CLEAN.assign(**change))
    (question,) = raised.value.questions
    answered = eval(
        f"load(frame, {question.answers[0].as_argument()})", {"load": mlir.load, "frame": CLEAN.assign(**change)}
    )
    if meant is None:
        assert [finding.kind for finding in answered.card.findings if finding.text == question.text] == ["answered"]
    else:
        assert answered.card.fingerprint == same_as(CLEAN.assign(**meant))


def test_all_questions_come_at_once_and_the_commands_flags_answer_them(tmp_path, command, trained):
    frame = CLEAN.assign(**{"stay, days": LEAK}, **QUESTIONS["a limit"][0], **QUESTIONS["an odd code"][0])
    frame.to_csv(file := tmp_path / "t.csv", index=False)
    words = ["sweep", "--data", file, "--out", tmp_path / "r.csv", "--method", "erm", "--seeds", 1, "--steps", 2]
    message = command(*words)
    assert "3 questions" in message and not trained
    flags = [shlex.split(block.splitlines()[1].partition(": ")[2])[0] for block in message.split("\n\n")[1:]]
    assert command(*words, *flags) == 0
    record = json.loads((tmp_path / "r.csv.json").read_text(encoding="utf-8"))
    assert record["reading"] == {"ignore": ["stay, days"], "missing": ["pulse=<=0.5", "age=300"]}


@pytest.mark.parametrize(
    "column",
    [
        {"Unnamed: 0": np.arange(400) % 100},
        {"n": np.arange(1, 401)},
        {"sample_id": rng(0).permutation(10**6)[:400]},
        {"id": np.tile(rng(0).permutation(100), 4)},
        {"ward": np.take([7, 3, 9, 1], np.arange(400) // 100)},
        {"hospital name": CLEAN["site"] + " General"},
        {"doctor": [f"Dr {k}" for k in rng(0).integers(120, size=400)]},
        {"ratio": np.nan},
        {"dose": [f"{k % 90} mg" for k in range(400)]},
    ],
)
def test_a_column_that_is_no_feature_is_left_out_and_that_is_said(column):
    data = mlir.load(CLEAN.assign(**column))
    assert data.card.fingerprint == same_as(CLEAN) and data.card.notes[0].startswith(f"Left out column '{min(column)}'")


@pytest.mark.parametrize("name", ["patient_id", "Subject ID", "ClipID", "recording", "MRN"])
@pytest.mark.parametrize("ids", [rng(0).permutation(100).repeat(4), [f"P{k // 4}" for k in range(400)]])
def test_a_column_of_subjects_is_the_group(name, ids):
    frame = VISITS.assign(**{name: ids})
    assert same_as(frame) == same_as(frame, group_column=name) != same_as(frame, keep=name)


def test_subjects_under_another_name_are_asked_about():
    with pytest.raises(mlir.QuestionError, match="group_column='tag'"):
        mlir.load(VISITS.assign(tag=rng(0).permutation(100).repeat(4)))


def test_sites_that_each_number_their_subjects_need_no_question_but_travelling_subjects_do():
    data = mlir.load(VISITS.assign(patient=np.arange(400) // 4 % 25))
    assert len(set(data.groups)) == 100
    travelling = VISITS.assign(patient=np.arange(400) // 4, site=np.tile(list("ABCD"), 100))
    with pytest.raises(mlir.QuestionError, match="100 subjects of column 'patient' are in more than one domain"):
        mlir.load(travelling)


@pytest.mark.parametrize("tick", [1, "x", True, "yes"])
def test_beside_a_tick_a_blank_is_a_value(tick):
    data = mlir.load(CLEAN.assign(cough=np.where(AGE < 50, tick, None)), keep="cough" if tick == 1 else ())
    np.testing.assert_array_equal(data.features[:, 3], AGE < 50)


def test_letter_case_tells_genotypes_apart_but_not_other_words():
    frame = CLEAN.assign(
        gene=rng(5).choice(["BB", "Bb", "bb", "?"], 400), sex=rng(1).choice(["Male", "male", "F"], 400)
    )
    assert mlir.load(frame).schema[3:] == [
        ["gene", "BB"],
        ["gene", "Bb"],
        ["gene", "bb"],
        ["sex", "f"],
        ["sex", "male"],
    ]
    assert mlir.load(frame, label_column="gene").card.class_names == ["BB", "Bb", "bb"]


def test_codes_are_categories_by_their_dtype_or_by_the_option():
    frame = CLEAN.assign(job=rng(0).choice([110, 2400, 9310], 400))
    assert same_as(frame, categories="job") == same_as(frame.astype({"job": "category"})) != same_as(frame)
    np.testing.assert_array_equal(mlir.load(frame, categories="job").features[:, 3:], pd.get_dummies(frame["job"]))


@pytest.mark.parametrize("words", [("FALSE", "TRUE"), ("no", "Yes"), ("0.00", "1.00"), ("00", "01"), ("0,0", "+1")])
def test_two_spellings_of_a_class_are_one(words):
    frame = CLEAN.assign(label=CLEAN["label"].astype(str).mask(LAST, np.take(words, CLEAN["label"])))
    data = mlir.load(frame)
    assert data.card.fingerprint == mlir.load(CLEAN).card.fingerprint
    assert " = ".join(sorted(["1", words[1]])) in "".join(data.card.notes)


@pytest.mark.parametrize(
    "change, warning",
    [
        ({"site": np.tile(["7", "007", "8", "9"], 100)}, "007 = 7"),
        ({"site": np.tile(["ward 1", "ward_01", "b", "c"], 100)}, "'ward 1', 'ward_01' are read as different domains"),
        ({"label": CLEAN["label"].mask(LAST, 1 - CLEAN["label"])}, "Labels look swapped in D"),
        ({"label": SOME.astype(int)}, "always predicting '0' scores 9"),
        ({"weight": CLEAN["weight"].mask(LAST, 1000 * CLEAN["weight"])}, r"'weight' has a median of \S+ in D"),
        ({"weight": CLEAN["weight"].mask(LAST, CLEAN["weight"] / 2.2)}, r"'weight' has a median of \S+ in D"),
        ({"sex": np.where(LAST, np.take(["M", "F"], AGE % 2), np.take(["Male", "Female"], AGE % 2))}, "'F', 'M' in D"),
        ({"ratio": CLEAN["score"].astype(str).mask(SOME, "#VALUE!")}, "'ratio' holds errors such as #DIV/0!"),
    ],
)
def test_a_warning_names_what_is_wrong(change, warning):
    with pytest.warns(mlir.DataWarning, match=warning):
        mlir.load(CLEAN.assign(**change))


def test_only_the_domain_and_classes_that_are_swapped_are_named():
    y = rng(0).integers(5, size=1200)
    frame = pd.DataFrame(3 * np.eye(5)[y] + rng(1).normal(size=(1200, 5))).assign(site=np.arange(1200) % 3)
    found = mlir.load(frame.assign(label=np.where(frame["site"] == 1, np.take([0, 3, 2, 1, 4], y), y))).card.notes
    assert len(found) == 1 and found[0].startswith("Labels look swapped in 1: its classes '1', '3'")


@pytest.mark.parametrize(
    "layout", ["%Y-%m-%d", "%d/%m/%Y", "%d.%m.%y", "%b %d, %Y", "%d-%b-%y", "%Y-%m-%dT%H:%M:%S", None]
)
def test_dates_are_left_out(layout):
    days = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(400) % 90, "D"))
    data = mlir.load(CLEAN.assign(seen=days.dt.strftime(layout) if layout else days))
    assert data.features.shape == (400, 3) and "'seen': it holds dates" in data.card.notes[0]
    assert data.card.roles == {"site": "domain", "label": "label", "seen": "left out"} | dict.fromkeys(
        ["pulse", "weight", "score"], "feature"
    )


def test_copies_stay_on_one_side_but_rows_that_are_equal_by_chance_are_not_copies():
    data = mlir.load(pd.concat([CLEAN, CLEAN[:6].assign(site="D")]))
    assert "12 rows have an exact copy, some in another domain (A, D)" in data.card.notes[0]
    assert sum(map(len, splitting.split(data, [0, 1, 2], 0)[3])) == 100
    doubled = mlir.load(pd.concat([CLEAN, CLEAN]))
    training, validation = splitting.split(doubled, [0, 1, 2], 0)[0]
    assert len(validation) > 20 and not set(training % 400) & set(validation % 400)
    assert mlir.load(pd.concat([CLEAN, CLEAN]), copies="independent").groups is None
    assert notes(CLEAN.round({"pulse": -1, "weight": -1, "score": 0})) == ""
    answers = (rng(0).normal(size=(400, 1)) + rng(1).normal(0, 0.4, (400, 9))).round().clip(-1, 2)  # a correlated scale
    assert mlir.load(CLEAN[["site", "label"]].join(pd.DataFrame(answers))).groups is None


@pytest.mark.slow
def test_arrays_give_the_result_of_the_table_by_every_route(tmp_path):
    features = CLEAN[["pulse", "weight", "score"]] * [1e-4, 1e3, 1]
    np.savez(tmp_path / "u.npz", features=features, labels=CLEAN["label"], domains=CLEAN["site"].to_numpy(str))
    routes = [mlir.assemble("u", x, CLEAN["label"], CLEAN["site"]) for x in (features, features.to_numpy())]
    assert {accuracy(data) for data in [mlir.load(tmp_path / "u.npz"), *routes]} == {accuracy(mlir.load(CLEAN))}
    assert accuracy(mlir.load(CLEAN)) > 0.82


def test_arrays_get_a_tables_checks():
    x = np.c_[CLEAN["pulse"].mask(SOME, -9999), CLEAN["weight"], np.arange(400), CLEAN["label"]]
    with pytest.raises(mlir.QuestionError, match=r"ignore=\['#4'\]"):
        mlir.assemble("x", x, CLEAN["label"], CLEAN["site"])
    data = mlir.assemble("x", x, CLEAN["label"], CLEAN["site"], ignore="#4")
    np.testing.assert_array_equal(data.features, np.c_[CLEAN["pulse"].mask(SOME), CLEAN["weight"]])


def test_python_the_command_line_and_the_page_say_the_same_once(tmp_path, command, capsys, page):
    CLEAN.assign(pulse=CLEAN["pulse"].mask(SOME, -99)).to_csv(file := tmp_path / "own.csv", index=False)
    quick = {"method": "erm", "target": "D", "seeds": 1, "steps": 2}
    with warnings.catch_warnings(record=True, action="always") as raised:
        mlir.sweep(mlir.load(file), **quick)
        record = mlir.sweep(file, **quick).record
        mlir.load("proportions")
    (warning,) = [one for one in raised if one.category is mlir.DataWarning]
    said = "lies far from the other values, so it is read as missing."
    assert said in str(warning.message) and "keep=['pulse']" in str(warning.message) and warning.filename == __file__
    assert said in record["findings"][0]["text"]
    assert command("inspect", "--data", file) == 0 and said in (printed := capsys.readouterr().out)
    assert "Feature: pulse, weight, score" in printed and "--keep=pulse" in printed
    assert command("inspect", "--data", file, "--missing=-99") == 0 and said not in capsys.readouterr().out
    assert said in words(page("data", data=file))


def test_where_one_class_is_rare_the_majoritys_score_and_balanced_accuracy_stand_beside_accuracy():
    frame = clinic(500).query("label == 0 or index % 20 == 0")
    table = accuracies(mlir.load(frame), target="D", method=["majority", "logistic"], seeds=1)
    answers = mlir.predict(mlir.load(frame), target="D", method="logistic")
    recalls = (answers["label"] == answers["prediction"]).groupby(answers["label"]).mean()
    assert table["target_majority"].tolist() == [(frame.query("site == 'D'")["label"] == 0).mean()] * 2
    assert table["target_balanced_accuracy"].tolist() == pytest.approx([0.5, recalls.mean()])
    assert "target_majority" not in accuracies(mlir.load(CLEAN), method="majority", seeds=1)


@pytest.mark.parametrize(
    "codes", [[-999.25], [-9999, -9998, -9997, -9996], [-9, -8, -7], [9.969209968386869e36], [-999.9]]
)
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_other_families_of_codes(codes, dtype):
    x = np.c_[np.where(SOME, np.resize(codes, 400), AGE), CLEAN["pulse"]].astype(dtype)
    for options in ({}, {"missing": codes, "keep": "#1"}):
        data = mlir.assemble("x", x, CLEAN["label"], CLEAN["site"], **options)
        np.testing.assert_array_equal(np.isnan(data.features[:, 0]), SOME)


def test_wide_and_masked_arrays_have_their_gaps_found():
    x = rng(5).normal(size=(400, 200))
    gaps = rng(6).random(x.shape) < 0.05
    for given in (np.where(gaps, -9999, x), np.ma.masked_array(x, gaps)):
        np.testing.assert_array_equal(np.isnan(mlir.assemble("x", given, CLEAN["label"], CLEAN["site"]).features), gaps)


@pytest.mark.parametrize(
    "values",
    [
        np.arange(400) % 24,
        rng(5).choice([9, 19, 29, 99], 400),
        rng(5).choice([199, 299, 399, 999], 400),
        rng(5).choice([88, 94, 95, 96, 97], 400),
        rng(5).choice([5, 10, 20, 500], 400),
        np.where(SOME, rng(5).integers(480, 520, 400), AGE % 3),
    ],
)
def test_hours_prices_and_doses_are_what_they_seem(values):
    assert notes(CLEAN.assign(value=values)) == ""


def test_sparse_flags_are_not_copies_and_a_kind_of_activity_is_not_a_subject():
    assert mlir.load(CLEAN[["site", "label"]].join(pd.DataFrame(rng(5).random((400, 70)) < 0.015))).groups is None
    assert (
        mlir.load(CLEAN.assign(activity_id=AGE % 6, score=AGE % 6, weight=AGE % 6 + CLEAN["score"] / 9)).groups is None
    )


@pytest.mark.parametrize(
    "frame, asked",
    [
        (VISITS.assign(RID=rng(5).permutation(10**6)[:100].repeat(4)), "group_column='RID'"),
        (VISITS.assign(patient=np.r_[np.arange(392) // 4, [0] * 4, [1] * 4]), "2 subjects of column 'patient'"),
        (CLEAN[["site", "label", "pulse"]].assign(code=CLEAN["label"], text=LEAK), "2 questions"),
        (CLEAN.assign(smokes=np.where(SOME, 9, AGE % 2)), "'smokes', 9"),
        (CLEAN.assign(ratio=np.where(SOME, np.inf, AGE)), "is infinite"),
        (CLEAN.assign(cost=[f"{k:,}".replace(",", ".") for k in np.where(AGE < 50, AGE, COST + 1000)]), "the point"),
    ],
)
def test_weaker_evidence_leads_to_a_question(frame, asked):
    with pytest.raises(mlir.QuestionError, match=asked):
        mlir.load(frame)


def test_a_code_for_missing_applies_to_the_label_and_the_domain_if_they_are_named():
    frame = CLEAN.assign(label=CLEAN["label"].mask(SOME, 9), site=CLEAN["site"].mask(AGE < 22, "unknown"))
    assert same_as(frame, missing={"label": 9, "site": "Unknown"}) == same_as(CLEAN[~SOME & (AGE >= 22)])


def test_a_leak_is_asked_about_in_a_small_table_too():
    small = CLEAN.groupby(["site", "label"]).head(3)
    with pytest.raises(mlir.QuestionError, match="'bill' gives the label away"):
        mlir.load(small.assign(bill=500 * small["label"] + rng(0).random(24)))


def test_answering_a_question_on_the_label_hides_no_other_finding():
    frame = CLEAN.assign(label=CLEAN["label"].astype(str).mask(SOME & (CLEAN["site"] == "A"), "unknown"))
    assert "Missing class: B has no unknown" in notes(frame, keep="label")
