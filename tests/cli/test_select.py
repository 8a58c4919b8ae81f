"""``stabgen select`` takes its schema from a public sample or from stated ranges."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

STATED = "--range size=0:10 --text kind --positive small"


def drawn(rows, seed):
    rng = np.random.default_rng(seed)
    size, kind = rng.uniform(1, 9, rows).round(3), rng.choice(["a", "b"], rows)
    return pd.DataFrame({"size": size, "kind": kind, "big": np.where(size > 5, "large", "small")})


TABLE, SAMPLE = drawn(200, 0), drawn(40, 1)


def save(table=TABLE, sample=SAMPLE, **dialect):
    table.to_csv("t.csv", index=False, **dialect)
    sample.to_csv("s.csv", index=False, **dialect)


@pytest.fixture
def losses(stabgen_command):
    def run(options):
        line = f"select t.csv {options} --epsilon 1 --seed 0 --disclose --json"
        return json.loads(stabgen_command(line).stdout)["empirical_risks"]

    return run


@pytest.mark.parametrize("schema", ["--public s.csv", STATED])
def test_every_row_is_protected(stabgen_command, schema):
    save()
    line = f"select t.csv --target big --grid C=1e-5,0.05 --epsilon 200 {schema}"
    found = json.loads(stabgen_command(f"{line} --json").stdout)
    assert (found["index"], found["is_private"], found["n"]) == (1, True, 200)
    assert not found.keys() & {"empirical_risks", "certificate"}
    assert "each of the 200 rows" in stabgen_command(line).stdout
    assert "NOT a private release" in stabgen_command(f"{line} --seed 0").stdout


@pytest.mark.parametrize("options", ["--target big", "--target size", "--target big --learner subbagging"])
def test_bad_protected_rows_leave_no_trace(stabgen_command, options):
    save()
    line = f"select t.csv {options} --public s.csv --epsilon 0 --seed 0 --json"
    before, lines = stabgen_command(line), Path("t.csv").read_bytes().splitlines()
    lines[1:7] = [b"word,new,other", b"1e999,,", b",,,,,", b"K\xf6ln", b'"1,5",A ,SMALL', b""]
    Path("t.csv").write_bytes(b"\n".join([*lines[:-1], b"Total,5,"]))
    after = stabgen_command(line)
    assert (after.stdout, after.stderr) == (before.stdout, before.stderr)


def test_the_sample_lists_the_classes(losses):
    def graded(frame):
        return frame.assign(big=np.array(["low", "mid", "high"])[frame["size"].to_numpy(int) // 3])

    save(graded(TABLE), graded(SAMPLE))
    line = "--target big --public s.csv --grid bag_size=100"
    assert losses(line)[0] < 0.05
    # An unlisted class counts as the first, whatever the sample's order of columns.
    other = graded(TABLE).replace({"high": "huge"})
    before = losses(line)
    save(other, graded(SAMPLE).iloc[:, ::-1].rename(columns=str.upper))
    assert losses(line) == before


@pytest.mark.parametrize("labels", [("None", "Some"), ("mW", "MW"), ("007", "7"), ("false", "true")])
def test_the_sample_and_the_protected_rows_agree_on_labels(losses, labels):
    save()
    expected, names = (
        losses("--target big --public s.csv"),
        dict(zip(("large", "small"), labels, strict=True)),
    )
    save(TABLE.replace(names), SAMPLE.replace(names))
    assert losses("--target big --public s.csv") == pytest.approx(expected)


@pytest.mark.parametrize("spelling", ["{}%", "${}", "{} kg"])
def test_the_sample_and_the_protected_rows_agree_on_numbers(losses, spelling):
    save()
    expected = losses("--target big --public s.csv")
    save(*(frame.assign(size=frame["size"].map(spelling.format)) for frame in (TABLE, SAMPLE)))
    assert losses("--target big --public s.csv") == pytest.approx(expected)


def test_decimal_commas_are_taken_from_the_sample_or_asked_about(stabgen_command, losses):
    save()
    by_sample, by_ranges = losses("--target big --public s.csv"), losses(f"--target big {STATED}")
    save(sep=";", decimal=",")
    assert losses("--target big --public s.csv") == by_sample
    assert losses(f"--target big {STATED} --decimal comma") == by_ranges
    refused = stabgen_command(f"select t.csv --target big {STATED} --epsilon 1", status=2)
    assert "--decimal comma" in refused.stderr


def test_a_label_with_an_accent_is_matched_or_its_encoding_asked_about(stabgen_command, losses):
    save()
    expected, line = losses("--target big --public s.csv"), "--target big --public s.csv"
    frames = [frame.replace({"small": "zéro"}) for frame in (TABLE, SAMPLE)]
    save(*frames)
    assert losses(line) == expected
    save(*frames, encoding="cp1252")
    assert "--encoding" in stabgen_command(f"select t.csv {line} --epsilon 1", status=2).stderr
    assert losses(f"{line} --encoding cp1252") == expected
    save(*(frame.rename(columns={"size": "Größe"}) for frame in frames), encoding="cp1252")
    assert losses(line) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "Nothing public describes 'size', 'kind', 'big'"),
        ("--range size=0:10 --text kind --task classification", "Nothing public describes 'big'"),
        ("--public ./t.csv", "another file than TABLE"),
        ("--public narrow.csv", "narrow.csv lacks 'kind'"),
        ("--public absent.csv", "no file absent.csv"),
        ("--public s.csv --target bigg", "Did you mean 'big'"),
        ("--public s.csv --epsilon -1", "epsilon must be"),
        ("--public s.csv --grid alpha=1,2", "a key of --grid"),
        ("--public s.csv --grid C=", "KEY=V1,V2"),
        ("--public s.csv --grid C=1,x", "C must be"),
    ],
)
def test_bad_input_is_named(stabgen_command, options, message):
    save()
    SAMPLE.drop(columns="kind").to_csv("narrow.csv", index=False)
    assert message in stabgen_command(f"select t.csv --target big --epsilon 1 {options}", status=2).stderr
