import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from support import blobs

import mlir_core as mlir
from mlir_core.data.options import ReadOptions
from mlir_core.readers import loading, table_sets


@pytest.fixture
def frame():
    x, y, d = blobs(domains=3, classes=2, rows=20, columns=2)
    columns = {
        "Clinic": np.array(["Zürich", "NA", "Lyon"])[d],
        "age": x[:, 0].round(2),
        "dose": (1000 * x[:, 1]).round(1),
    }
    frame = pd.DataFrame(
        columns | {"ward": np.resize(["east", "west", "north"], 60), "fixed": 1, "Ill": np.array(["no", "yes"])[y]}
    )
    frame.loc[3, "age"] = np.nan
    return frame


def load(path, **options):
    return mlir.load(path, **{"domain_column": "clinic", "label_column": "ILL", **options})


def saved(tmp_path, text, name="table.csv", encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return tmp_path / name


def csv(frame, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def test_a_clean_table_is_read_exactly(frame, tmp_path):
    data = load(saved(tmp_path, csv(frame)))
    assert data.card.domain_names == ["Lyon", "NA", "Zürich"] and data.card.class_names == ["no", "yes"]
    expected = np.c_[frame[["age", "dose"]], pd.get_dummies(frame["ward"]), frame["fixed"]].astype(float)
    np.testing.assert_array_equal(data.features, expected)


VARIANTS = {
    "semicolons and decimal commas": lambda f: csv(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: csv(f, decimal=","),
    "grouped thousands": lambda f: csv(f.assign(dose=f["dose"].map("{:,.1f}".format))),
    "tabs": lambda f: csv(f, sep="\t"),
    "mark and CRLF": lambda f: "\ufeff" + csv(f).replace("\n", "\r\n"),
    "empty rows": lambda f: "\n" + csv(f).replace("\n", "\n,,,,,\n\n"),
    "a title": lambda f: "Patients, by clinic\nExported 2024,,,,,\n\n" + csv(f),
    "question marks": lambda f: csv(f, na_rep="?"),
    "NA": lambda f: csv(f, na_rep="NA"),
    "spaces": lambda f: csv(f).replace(",", " , "),
    "letter case": lambda f: csv(f).replace("yes", "YES", 3).replace("Lyon", "lyon", 2).replace("east", "East", 4),
    "dashes for minus signs": lambda f: csv(f).replace(",-", ",–"),
    "true minus signs": lambda f: csv(f).replace(",-", ",−"),
    "negatives in brackets": lambda f: re.sub(r"-([\d.]+)", r"(\1)", csv(f)),
    "trailing minus signs": lambda f: re.sub(r"-([\d.]+)", r"\1-", csv(f)),
    "a total and a remark": lambda f: csv(f) + "Total,1,2,,60,30\n\nSource: the clinics\n",
    "old Mac line ends": lambda f: csv(f).replace("\n", "\r"),
    "the header again": lambda f: csv(f[:30]) + csv(f[30:]),
    "a row of units": lambda f: csv(f).replace("\n", "\n,years,mg,,,\n", 1),
    "a survey's three headers": lambda f: csv(f).replace("\n", "\n" + "Where?,Age?,Dose?,Ward?,Fixed?,Ill?\n" * 2, 1),
    "a saved index": lambda f: f.to_csv(),
    "a remark in a column with no name": lambda f: (
        csv(f).replace("\n", ",\n").replace(",\n", ",1/2/2020\n", 3).replace(",1/2/2020", ",", 1)
    ),
    "an empty column": lambda f: csv(f.assign(note=None)),
    "a note of two lines": lambda f: csv(f.assign(note=[f"seen, {k}\nagain" for k in range(60)])),
    "a trailing separator": lambda f: csv(f).replace("\n", ",\n"),
}


@pytest.mark.slow
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_table_as_people_save_it_gives_the_clean_result(variant, frame, tmp_path, monkeypatch):
    clean = load(saved(tmp_path, csv(frame), "clean.csv"))
    small = load(file := saved(tmp_path, VARIANTS[variant](frame)))
    assert small.card.fingerprint == clean.card.fingerprint
    monkeypatch.setattr(table_sets, "LARGE", 500)  # a large one is stored, and then comes from the cache
    for large in (load(file), load(file)):
        assert large.card == small.card and large.row_names == small.row_names


def test_other_formats_give_the_same_result(frame, tmp_path):
    frame.to_excel(tmp_path / "t.xlsx", index=False, startrow=2, startcol=1)
    frame.to_parquet(tmp_path / "t.parquet")
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("t.csv", csv(frame))
    files = [saved(tmp_path, csv(frame)), saved(tmp_path, csv(frame), "wide.CSV", "utf-16"), *tmp_path.glob("t.*")]
    for ending in ("gz", "bz2", "xz"):
        frame.to_csv(tmp_path / f"packed.csv.{ending}", index=False)
    files += tmp_path.glob("packed.*")
    files.append(saved(tmp_path, csv(frame), "excel.csv", "cp1252"))
    assert len({load(file).card.fingerprint for file in files}) == 1


@pytest.mark.parametrize(
    "change, cause",
    [
        (lambda f: f.assign(age="1,234", dose=5), "could be a decimal mark"),
        (lambda f: f.assign(age=["twelve", *np.arange(59) / 4]), "'twelve' in row 2 is not a number"),
        (lambda f: f.assign(age=[np.inf, *np.arange(59) / 4]), "row 2 is infinite"),
        (lambda f: f.assign(Ill="yes"), "at least 2 classes"),
        (lambda f: f[f["Clinic"] != "Lyon"], "at least 3 domains"),
        (lambda f: f.rename(columns={"Ill": "sick"}), "no column 'ILL'"),
        (lambda f: f.rename(columns={"dose": "AGE"}), "'age' twice"),
        (lambda f: pd.concat([f, f]).assign(Clinic=range(120)), "120 domains .* the limit is 100"),
        (lambda f: f[:0], "holds no table"),
    ],
)
def test_a_bad_table_names_the_file_and_the_cause(change, cause, frame, tmp_path):
    with pytest.raises(mlir.InputError, match=f"(?s)table.*{cause}"):
        load(saved(tmp_path, csv(change(frame))))


def test_the_findings_on_a_table_with_several_faults(frame, tmp_path):
    frame = frame.assign(id=range(60), bill=np.where(frame["Ill"] == "yes", 500, 10) + np.linspace(0, 9, 60))
    frame.loc[5, "Ill"] = "?"
    file = saved(tmp_path, csv(frame))
    with pytest.raises(mlir.QuestionError, match="'bill' gives the label away"):
        load(file)
    notes = "\n".join(load(file, keep="bill").card.notes)
    assert "Left out column 'id'" in notes
    assert "rows 7" in notes and "Tiny domain" in notes and "'age'" not in notes
    assert "column" not in "".join(load(file, ignore=["ID", "bill"]).card.notes).lower()


def test_a_category_and_gaps_in_the_target_change_no_weight(frame, tmp_path):
    from mlir_core import store

    other = frame.copy()
    other.loc[other["Clinic"] == "Lyon", ["ward", "age", "fixed"]] = ["annex", np.nan, 7]
    runs = [
        mlir.sweep(load(saved(tmp_path, csv(f))), target="lyon", method="bilevel", seeds=1, steps=5).runs[0]
        for f in (frame, other)
    ]
    np.testing.assert_equal(*(store.require("weights", run.spec.key).arrays for run in runs))


def test_an_edited_file_is_read_again(frame, tmp_path):
    origin = loading.Origin(str(saved(tmp_path, csv(frame))), options=ReadOptions("clinic", "ill"))
    assert loading.open_origin(origin).card == loading.describe(origin)
    saved(tmp_path, csv(frame[1:]))
    assert loading.describe(origin) is None


@pytest.mark.parametrize(
    "change, cause",
    [
        ({"features": np.full((240, 2), np.nan)}, "no usable column"),
        ({"features": np.full((240, 2), np.inf)}, "NaN or infinite"),
        ({"features": np.zeros(240)}, "rows × columns"),
        ({"labels": np.arange(5)}, "lengths differ"),
        ({"labels": np.array([{"a": 1}] * 240)}, "pickled"),
        ({"domains": np.arange(240) % 2}, "at least 3 domains"),
        ({"domains": None}, "no array named domains"),
    ],
)
def test_a_bad_npz_names_the_file_and_the_cause(change, cause, tmp_path):
    arrays = dict(zip(["features", "labels", "domains"], blobs())) | change
    np.savez(tmp_path / "bad.npz", **{key: value for key, value in arrays.items() if value is not None})
    with pytest.raises(mlir.InputError, match=f"bad.npz.*{cause}"):
        mlir.load(tmp_path / "bad.npz")


@pytest.mark.slow
def test_a_real_table_with_gaps_is_learnt(shared):
    data = mlir.load(shared / "heart-disease" / "heart.csv", domain_column="hospital", label_column="disease")
    assert data.features.shape == (920, 13)
    assert mlir.sweep(data, target="Cleveland", seeds=2).table["source_accuracy"].mean() > 0.7


def test_grades_are_categories_and_a_minus_can_be_a_label(frame, tmp_path):
    frame = frame.assign(ward=np.resize([0, 1, 2, 0, 1, "3+"], 60), Ill=np.resize(["-", "+", "++", "+", "-"], 60))
    data = load(saved(tmp_path, csv(frame)))
    assert ["ward", "3+"] in data.schema and len(data.labels) == 60 and "-" in data.card.class_names


def test_corrected_headers_make_a_new_data_set(frame, tmp_path):
    swapped = frame.rename(columns={"age": "dose", "dose": "age"})
    assert len({load(saved(tmp_path, csv(table))).card.fingerprint for table in (frame, swapped)}) == 2
