"""How well the ontology learners retrieve similar terms, beside text cosine and a random ranking.

Reads ONTOLOGY (by default the shipped example), and writes retrieval.csv and retrieval.md to FOLDER. A lone
argument that is neither a file nor has a suffix is the folder. Each row is one fit, at gamma = 0.5 / sqrt(n).
"""

import math
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import pandas as pd

from stabgen.ontology import Ontology, fit

DELTA = 0.05
LEARNERS = {
    "score, depth": {"name": "ontology_score", "label": "depth"},
    "score, position": {"name": "ontology_score", "label": "position"},
    "vector": {"name": "ontology_vector"},
}
RISKS = ["empirical", "certified", "true", "trivial"]
PRECISIONS = ["P@1", "P@3", "P@5", "P@10"]


def measure(ontology: Ontology, n: int, seed: int, notes: list[str]) -> Iterator[dict[str, Any]]:
    """The rows of one sample size. The learners meet the same draws, so they share their baselines."""
    for position, (title, learner) in enumerate(LEARNERS.items()):
        try:
            model = fit(ontology, learner, n=n, seed=seed)
        except ValueError as error:
            notes.append(f"n = {n:,}, {title}: skipped. {error}")
            continue
        retrieval, certified = model.retrieval(), model.certificate(delta=DELTA).certified_risk
        risks = [model.empirical_risk, certified, model.true_risk, model.trivial_risk]
        notes.extend(f"n = {n:,}, {title}: {note}" for note in retrieval.notes[:-1])
        for row in retrieval.rows:
            setting = {"n": n, "group": row.group, "terms": row.terms, "queries": row.queries}
            precision = {f"P@{at}": value for at, value in row.precision.items()}
            if row.method == retrieval.learner:
                yield {**setting, "method": title, **precision, **dict(zip(RISKS, risks, strict=True))}
            elif not position:
                yield {**setting, "method": row.method, **precision}


def markdown(table: pd.DataFrame) -> str:
    def cell(column: str, value: Any) -> str:
        if pd.isna(value):
            return ""
        if column == "certified":
            return f"{math.ceil(1000 * value) / 1000:.3f}"
        return f"{value:.3f}" if isinstance(value, float) else f"{value:,}" if column == "n" else str(value)

    rows = [[cell(str(name), value) for name, value in row.items()] for row in table.to_dict("records")]
    return "\n".join(
        f"| {' | '.join(row)} |" for row in [list(table.columns), ["---"] * table.shape[1], *rows]
    )


@click.command(help=__doc__)
@click.argument("ontology", required=False, type=click.Path(path_type=Path))
@click.argument("folder", required=False, type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--n", "sizes", type=click.IntRange(1), multiple=True, default=(1000, 20_000), show_default=True
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
def main(ontology: Path | None, folder: Path | None, sizes: tuple[int, ...], seed: int) -> None:
    if ontology and not folder and (ontology.is_dir() or not (ontology.exists() or ontology.suffix)):
        ontology, folder = None, ontology
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            terms = Ontology(ontology)
    except (ValueError, ImportError) as error:
        raise click.UsageError(str(error)) from None
    for notice in terms.notices:
        click.echo(notice, err=True)
    notes: list[str] = []
    rows = [row for n in dict.fromkeys(sizes) for row in measure(terms, n, seed, notes)]
    columns = ["n", "group", "terms", "queries", "method", *PRECISIONS, *RISKS]
    table = pd.DataFrame(rows, columns=columns).sort_values(["n", "group", "method"])
    text = "\n".join(
        [
            f"Retrieval among {len(terms):,} terms, seed {seed}. The certificate (delta = {DELTA}) covers "
            "the loss over all terms, and not P@N, which is measured.\n",
            markdown(table) + "\n",
            *(f"- {note}" for note in notes),
        ]
    )
    folder = folder or Path("results/ontology")
    folder.mkdir(parents=True, exist_ok=True)
    table.to_csv(folder / "retrieval.csv", index=False)
    (folder / "retrieval.md").write_text(text + "\n", encoding="utf-8")
    click.echo(text)
    click.echo(f"Wrote retrieval.csv and retrieval.md to {folder}", err=True)


if __name__ == "__main__":
    main()
