"""The page is one offline file, in which a user's text stays text."""

from html.parser import HTMLParser

import pandas as pd
import pytest

import stabgen
from stabgen.report.page import write_report
from stabgen.report.results import RunResults

HOSTILE = '=<script>alert("x")</script> $\\frac{$ ../../up 漢'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.addresses += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.mark.filterwarnings("error::UserWarning")
def test_names_stay_text_in_the_page_the_figures_the_file_names_and_the_csv(tmp_path):
    population = stabgen.FinitePopulation([[0], [1]], [0, 1], name=HOSTILE)
    study = {"name": HOSTILE, "description": HOSTILE, "population": population, "learner": "mean", "n": 10}
    stabgen.run({"name": HOSTILE, "trials": 30, "studies": [study]}, out := tmp_path / "a" / "out")
    page = Page(out / "report.html")
    assert HOSTILE in page.text
    assert "script" not in page.tags
    assert all(address.startswith(("data:", "#")) for address in page.addresses)
    assert sum(address.startswith("data:image/png") for address in page.addresses) == 3
    figures = [path for path in tmp_path.rglob("*.*") if path.suffix in (".png", ".pdf")]
    assert (len(figures), {path.parent for path in figures}) == (6, {out / "figures"})
    assert all(path.stem.replace("-", "").replace("_", "").isalnum() for path in figures)
    assert set(pd.read_csv(out / "checks.csv")[["study", "population"]].to_numpy().flat) == {f"'{HOSTILE}"}


def test_a_run_with_no_finished_cell(tmp_path):
    results = RunResults(
        "early", pd.DataFrame(), pytest.fail, {}, {"numpy": "9.9"}, unfinished=3, failures=("<b>no",)
    )
    text = Page(write_report(tmp_path, results)).text
    for part in ("This run is unfinished", "3 cells", "<b>no", "No cell has finished", "9.9"):
        assert part in text
