"""New rows are read as the training table was, by the command and by the model."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import stabgen

pytestmark = pytest.mark.filterwarnings("ignore::stabgen.TableNotice")


def rows(pattern, mark="."):
    weights = np.random.default_rng(0).uniform(1, 3, 60)
    lines = (
        pattern.format(w=f"{w:.2f}".replace(".", mark), y="heavy" if w > 2 else "light") for w in weights
    )
    return "".join(line + "\n" for line in lines)


GERMAN = "w;version;y\n" + rows("{w};2.1;{y}", ",")
# The training file, its options, and a file of one light and one heavy row.
CASES = {
    "another column's mark": (GERMAN, {"features": "w"}, "w;version\n1,125;2.1\n2,875;2.1\n"),
    "one column with decimal commas": (GERMAN, {"features": "w"}, "w\n1,125\n2,875\n"),
    "another dialect": (GERMAN, {"features": "w"}, "version,w\n2,1.1\n2,2.9\n"),
    "no header": (rows("{y},{w}"), {"header_row": 0}, "?,1.1\n?,2.9\n"),
    "no header and no target": (rows("{y},7,{w}"), {"header_row": 0}, "7,1.1\n7,2.9\n"),
    "numbers as names": ("2024,y\n" + rows("{w},{y}"), {"header_row": 1}, "2024\n1.1\n2.9\n"),
    "a title in the first only": ("Fruit\nw,y\n" + rows("{w},{y}"), {"header_row": 2}, "w\n1.1\n2.9\n"),
    "units": ("w,y\nkg,\n" + rows("{w},{y}"), {"first_row": 3}, "w,y\nkg,\n1.1,\n2.9,\n"),
    "a unit on some": ("w,y\n" + rows("{w} kg,{y}"), {}, "w\n1.1 kg\n2.9\n"),
    "separator": ("w:y\n" + rows("{w}:{y}"), {"separator": ":"}, "n:w\n1:1.1\n2:2.9\n"),
    "encoding": ("вес,y\n" + rows("{w},{y}"), {"encoding": "cp1251"}, "вес\n1.1\n2.9\n"),
    "quoting": ("w,y\n" + rows("{w},{y}"), {"quoting": False}, 'n,w\n"a,1.1\nb",2.9\n'),
}


@pytest.mark.parametrize("name", CASES)
def test_new_rows_are_read_like_the_training_table(stabgen_command, name):
    training, options, new = CASES[name]
    for path, content in (("t.csv", training), ("new.csv", new)):
        Path(path).write_bytes(content.encode(options.get("encoding", "utf-8")))
    target = 1 if options.get("header_row") == 0 else "y"
    model = stabgen.certify("t.csv", target, params={"C": 1}, independent=True, **options).model
    assert model.predict("new.csv").tolist() == ["light", "heavy"]
    flags = (
        f"--no-{key}" if value is False else f"--{key.replace('_', '-')} {value}"
        for key, value in options.items()
    )
    stabgen_command(
        f"certify t.csv --target {target} --param C=1 --independent {' '.join(flags)} "
        "--predict new.csv --out p.csv"
    )
    assert pd.read_csv("p.csv").prediction.tolist() == ["light", "heavy"]


@pytest.mark.parametrize(
    ("training", "options", "new", "message"),
    [
        (
            GERMAN,
            "--target y --features w",
            "n,w\n1,1.125\n2,2.875\n",
            "Pass --decimal point or --decimal comma",
        ),
        (rows("{y},7,{w}"), "--target 1 --header-row 0", "1,2,3,4\n", "4 fields in a row"),
    ],
    ids=["mark", "width"],
)
def test_new_rows_that_could_mean_two_things_are_refused(stabgen_command, training, options, new, message):
    Path("t.csv").write_text(training)
    Path("new.csv").write_text(new)
    assert (
        message in stabgen_command(f"certify t.csv {options} --predict new.csv --out p.csv", status=2).stderr
    )


def test_each_front_end_spells_an_option_its_own_way(stabgen_command):
    Path("t.csv").write_text("1,2\n3,4\n")
    Path("c.yaml").write_text(
        "{population: {name: table, path: t.csv, target: y}, learner: {name: ridge, lam: 1}, n: 9}"
    )
    assert "pass --header-row 0;" in stabgen_command("certify t.csv --target y", status=2).stderr
    assert "--first-row must be" in stabgen_command("certify t.csv --target y --first-row 0", status=2).stderr
    assert "pass header_row=0;" in stabgen_command("run c.yaml", status=2).stderr
    with pytest.raises(ValueError, match="pass header_row=0;"):
        stabgen.certify("t.csv", "y")
