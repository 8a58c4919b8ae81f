"""A private choice for a user's table, whose rows are all protected. Only public facts prepare them."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from stabgen.assessment.estimator_specs import NOT_FOR_TABLES, EstimatorSpec, spec_for
from stabgen.assessment.selection.choice import MAX_CANDIDATES, select
from stabgen.assessment.selection.result import Selection
from stabgen.data.columns import Features, checked_ranges, feature_names
from stabgen.data.preprocessing import Encoder, share_inside
from stabgen.data.tables import Table
from stabgen.data.tables.sources import read_bytes
from stabgen.data.tables.spelling import fold
from stabgen.data.targets import Target, rows_with_target, target_of
from stabgen.errors import option
from stabgen.learners.loading import fresh_copy
from stabgen.learners.trainable import ParameterGrid
from stabgen.text import listed, shown
from stabgen.validation import ArgumentError, Floats, suggestion


@dataclass(frozen=True)
class PreparedRows:
    """Each protected row, encoded on its own."""

    X: Floats
    y: NDArray[Any]
    target: Target


def prepare_rows(
    table: Table,
    target: str,
    sample: Table | None = None,
    *,
    positive: Any = None,
    task: str | None = None,
    features: Sequence[str] | None = None,
    drop: Sequence[str] | None = None,
    ranges: Mapping[str, Any] | None = None,
) -> PreparedRows:
    """Encode the protected ``table`` by the stated ``ranges``, and by a public ``sample`` for the rest."""
    if sample is not None:
        sample = rows_with_target(sample, sample.find(target, "target"))
    name = _target_column(table, target)
    names, stated = feature_names(table, name, features, drop), checked_ranges(table, ranges)
    if sample is None:
        lacking = [each for each in names if each not in stated and not table.is_declared_text(each)]
        if lacking := lacking + [name] * (name not in stated and positive is None):
            raise ValueError(
                f"Nothing public describes {listed(lacking)}, and the protected rows may not. Pass "
                f"{option('public')} with a file of like rows that need no protection. Or give each feature "
                f"{option('ranges')} or {option('text_columns')}, and the target {option('ranges')} or "
                f"{option('positive')}."
            )
    elif lacking := sorted(set(map(fold, names)) - set(map(fold, sample.columns))):
        raise ValueError(
            f"{sample.source} lacks {listed(lacking)}. Add each to it, or leave it out with {option('drop')}."
        )
    known = table.take(slice(0)) if sample is None else sample
    column = known.find(name, "target")
    fitted = target_of(known, column, stated.get(name), task=task, positive=positive, is_complete=False)
    fitted = replace(fitted, name=name)
    is_numeric = {each: each in stated or known.is_numeric(known.find(each, "a feature")) for each in names}
    encoder = Encoder.fit(
        Features.read(known, is_numeric),
        ranges=stated,
        inside=share_inside(fitted.kind),
        keep=() if features is None else names,
        note=known.note,
        rows_to_encode=len(table),
    )
    if not encoder.parts:
        raise ValueError(
            f"No feature is left: in {known.source}, each of {listed(names)} is constant or looks like an "
            f"identifier. Name the ones to use with {option('features')}, or give a larger sample."
        )
    _check_encoding(
        table, sample, [*getattr(fitted, "keys", ()), *itertools.chain(*encoder.categories.values())]
    )
    if fitted.kind == "numeric" or any(encoder.is_numeric.values()):
        table = replace(table, public_mark=_decimal_mark(table, sample))
    return PreparedRows(
        encoder.in_ball(Features.read(table, encoder.is_numeric)), fitted.encode(table), fitted
    )


def _target_column(table: Table, target: str) -> str:
    """A first line that lacks the target may be somebody's row, so nothing of it is shown."""
    try:
        return table.find(target, "target")
    except ArgumentError:
        table.notices.clear()
    raise ValueError(
        f"The header of {table.source} has no column {shown(target)}. It is not shown, in case it is a "
        f"protected row. The file needs a header, on its first line or at {option('header_row')}. "
        f"Check also {option('target')}, {option('separator')} and {option('encoding')}."
    )


def _check_encoding(table: Table, sample: Table | None, labels: list[str | None]) -> None:
    """In a wrong encoding, a label with an accent would match no cell, and nothing could say so."""
    accented = [label for label in labels if label and not label.isascii()]
    if not accented or not table.separator or table.options.encoding or not "".join(table.columns).isascii():
        return
    if sample is None or "\ufffd" in read_bytes(Path(sample.source)).decode(errors="replace"):
        raise ValueError(
            f"The label {shown(accented[0])} depends on the encoding of {table.source}, which is not guessed "
            f"from protected rows. Name it with {option('encoding')}, such as utf-8 or cp1252."
        )


def _decimal_mark(table: Table, sample: Table | None) -> str:
    """What settles a spelling such as 1,234, unless an option does."""
    if sample is not None and sample.separator == table.separator:
        return "," if sample.evident_marks == {","} else "."
    if table.separator == ";" and not table.options.decimal:
        raise ValueError(
            f"{table.source} is separated by semicolons, so 1,234 and 1.234 could each mean two numbers, and "
            f"protected rows may not decide. Pass {option('decimal', 'comma')} "
            f"or {option('decimal', 'point')}."
        )
    return "."


def select_on_table(
    rows: PreparedRows, learners: Sequence[str], grid: ParameterGrid, **options: Any
) -> Selection:
    """Choose among ``learners``, each at every point of the part of ``grid`` that it has settings for."""
    n, kind = len(rows.y), rows.target.kind
    firsts = {key: values[0] for key, values in grid.items()}
    specs = [
        spec_for(name, rows.target, rows=n, seed=0, required=firsts)
        for name in dict.fromkeys(learners) or [None]
    ]
    classes = {"numeric": None, "binary": (-1, 1)}.get(kind, np.arange(len(getattr(rows.target, "keys", ()))))
    candidates = _candidates(specs, grid, n, classifies=kind != "numeric")
    selection = select(candidates, rows.X, rows.y, classes=classes, **options)
    return replace(selection, protected=f"each of the {n:,} rows. Their number and the header are public.")


def _candidates(specs: list[EstimatorSpec], grid: ParameterGrid, n: int, *, classifies: bool) -> list[Any]:
    ours: dict[str, Any] = {"estimator": DecisionTreeRegressor(), "target_bound": 1.0}
    if classifies:
        ours = {"estimator": DecisionTreeClassifier(), "vote": "randomised"}
    templates = [
        spec.build({key: value for key, value in ours.items() if key in spec.template.get_params()})
        for spec in specs
    ]
    known = {key for template in templates for key in template.get_params()} - set(NOT_FOR_TABLES)
    for key in sorted(grid.keys() - known):
        allowed = f"a setting of {' or '.join(spec.name for spec in specs)} ({', '.join(sorted(known))})"
        raise ArgumentError(f"a key of {option('grid')}", key, allowed, suggestion(key, known))
    candidates: list[Any] = []
    for spec, template in zip(specs, templates, strict=True):
        own: ParameterGrid = {key: values for key, values in grid.items() if key in template.get_params()}
        own = own if grid else spec.learner.selection_grid(n, classifies=classifies)
        if (count := len(candidates) + math.prod(map(len, own.values()))) > MAX_CANDIDATES:
            raise ValueError(
                f"The grid has {count:,} candidates or more, and the limit is {MAX_CANDIDATES:,}."
            )
        for values in itertools.product(*own.values()):
            candidates.append(fresh_copy(template).set_params(**dict(zip(own, values, strict=True))))
    return candidates
