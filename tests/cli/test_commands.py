import pandas as pd
import pytest


def test_sweep_writes_a_row_a_run_and_none_for_an_unused_factor(command, tmp_path):
    words = "sweep --data Moons --target c,D --alpha 0.1,1 --gamma 0,2,2.0 --seeds 2 --steps 10 --out"
    assert command(*words.split(), tmp_path / "out.csv") == 0
    table = pd.read_csv(tmp_path / "out.csv")
    assert table.groupby("method").size().to_dict() == {"erm": 4, "invariance": 8, "bilevel": 16}
    assert (
        table[table["method"] == "erm"]["alpha"].isna().all()
        and table[table["method"] != "bilevel"]["gamma"].isna().all()
    )
    assert table.filter(regex="accuracy|discrepancy").stack().between(0, 1).all() and set(table["status"]) == {"ok"}


@pytest.mark.parametrize(
    "words, cause",
    [
        ("--alpha -1", "alpha must be a finite number, 0 or more"),
        ("--gamma nan --method erm", "gamma must be a finite number"),
        ("--alpha inf", "alpha must be a finite"),
        ("--target Z", "no domain 'Z'. Its domains are: A, B, C, D"),
        ("--method sgd", "no method 'sgd'"),
        ("--method sagnet", "only when fine-tuning"),
        ("--seeds 0", "seeds must be a whole number"),
        ("--steps 0", "steps must be a whole number"),
        ("--set colour=red", "'colour' is not a setting"),
        ("--device tpu", "cpu or cuda"),
        ("--finetune", "Fine-tuning needs images"),
        ("--data nowhere.npz", "'nowhere.npz' is not a file"),
        ("--data vlcs", "no dependable host"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_the_output_alone(command, tmp_path, words, cause):
    (out := tmp_path / "out.csv").write_text("earlier")
    assert cause in command("sweep", "--data", "moons", "--out", out, *words.split())
    assert out.read_text() == "earlier"
