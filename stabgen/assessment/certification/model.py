"""The predictor that a table's certificate covers."""

import copy
import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.metaestimators import available_if

from stabgen.assessment.certification.notices import unknown_categories
from stabgen.assessment.certification.storage import ModelParts, read_model, save_model
from stabgen.data.columns import Features
from stabgen.data.inputs import EncodedColumns
from stabgen.data.preprocessing import MAX_CATEGORIES, Encoder
from stabgen.data.tables import Table, as_table
from stabgen.data.tables.notices import TableNotice
from stabgen.data.targets import NumericTarget
from stabgen.learners import foreign
from stabgen.rows import take
from stabgen.text import one_line, shown
from stabgen.validation import Floats, Integers, flag

_BLOCK_ROWS, _BLOCK_VALUES = 4096, 2**22


def _offers(method: str) -> Callable[["TableModel"], bool]:
    return lambda model: model.loss == "zero_one" and hasattr(model.predictor, method)


class TableModel(ModelParts):
    """Predict raw rows with a certified model, in the labels or units of the training table.

    `stabgen.certify` and `stabgen.load_model` return one. It reads rows as the training table was read,
    applies the fitted preprocessing, and clips a numeric prediction to the target's range, if one was stated.

    Attributes
    ----------
    features : list of str
        The columns that `predict` needs. It ignores all others.
    estimator : estimator
        A copy of the fitted estimator. Changing or refitting it leaves this model as it was certified.
    classes_ : ndarray
        The labels of the columns of `predict_proba` and `decision_function`.
    target : ClassTarget or NumericTarget
        The target's ``name``, with its ``labels`` or its range, ``low`` and ``high``.
    loss : {"zero_one", "squared", "absolute"}
        The loss of the predictions that is certified.

    Examples
    --------
    >>> import stabgen
    >>> x = np.linspace(-1, 1, 500)
    >>> model = stabgen.certify({"x": x, "side": np.where(x > 0, "right", "left")}, "side").model
    >>> model.predict({"x": [-1, 1]}).tolist(), model.predict_proba({"x": [-1, 1]}).shape
    (['left', 'right'], (2, 2))
    """

    @property
    def features(self) -> list[str]:
        return self.inputs.features

    @property
    def encoder(self) -> Encoder | None:
        """The scaling and category codes that the estimator's rows get, or None if it takes raw columns."""
        return self.inputs.encoder if isinstance(self.inputs, EncodedColumns) else None

    @property
    def estimator(self) -> Any:
        return copy.deepcopy(self.predictor)

    @property
    def classes_(self) -> NDArray[Any]:
        classes = np.array(self.predictor.classes_)
        return self.target.decode(classes) if self.predicts_codes else classes

    def predict(self, rows: Any, **overrides: Any) -> NDArray[Any]:
        """Predict raw rows, which are read as the training table was.

        Parameters
        ----------
        rows : DataFrame, list of mappings, one mapping or path
            They need the columns in `features`.
        **overrides
            Options of the table reader, for a file that differs from the training table.

        Returns
        -------
        ndarray
            One label, or one number in the target's units, for each row.

        Warns
        -----
        TableNotice
            For each guess in reading a file, and for a column whose categories are mostly unknown.
        """
        return np.concatenate([*map(self._decoded, self._read(rows, overrides))])

    @available_if(_offers("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, rows: Any, **overrides: Any) -> Floats:
        """Return each row's probability of each of ``classes_``. The certificate does not cover them.

        Parameters
        ----------
        rows : DataFrame, list of mappings, one mapping or path
            As for `predict`.
        **overrides
            Options of the table reader.

        Returns
        -------
        ndarray of shape (rows, classes)
            The estimator's probabilities. The method exists only where the estimator has it.
        """
        return np.concatenate([*map(self.predictor.predict_proba, self._read(rows, overrides))])

    @available_if(_offers("decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, rows: Any, **overrides: Any) -> Floats:
        """Return each row's score. With two classes, a positive one stands for ``classes_[1]``.

        Parameters
        ----------
        rows : DataFrame, list of mappings, one mapping or path
            As for `predict`.
        **overrides
            Options of the table reader.

        Returns
        -------
        ndarray
            The estimator's scores. The method exists only where the estimator has it.
        """
        return np.concatenate([*map(self.predictor.decision_function, self._read(rows, overrides))])

    def save(self, directory: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Store the model in a folder, from which `stabgen.load_model` and ``stabgen predict`` read it.

        Parameters
        ----------
        directory : path
            A new or empty folder.
        overwrite : bool, default False
            Whether to replace a model that is saved there. No other file is ever replaced.
        """
        save_model(self, directory, overwrite=overwrite)

    def prediction_blocks(self, table: Table, *, scores: bool = False) -> Iterator[pd.DataFrame]:
        """Yield the rows that ``stabgen predict`` writes, a block at a time."""
        names = {"predict_proba": "probability", "decision_function": "score"}
        method = next((each for each in names if scores and hasattr(self, each)), None)
        if scores and method is None:
            raise ValueError("This model has no probabilities or scores, so it can only predict.")
        for X in self._read(table, {}):
            try:
                block = pd.DataFrame({"prediction": self._decoded(X)})
                if method is not None:
                    values = np.reshape(getattr(self.predictor, method)(X), (len(block), -1))
                    # A single score is that of the second class.
                    labels = [f"{names[method]} of {label}" for label in self.classes_[-values.shape[1] :]]
                    block[labels] = values
            except (Exception, SystemExit) as error:  # a user's estimator can raise anything
                raise ValueError(
                    f"The model could not predict {table.source}. {self._first_gap(table)}"
                    f"{type(error).__name__}: {error}"
                ) from error
            yield block

    def _first_gap(self, table: Table) -> str:
        """The likeliest cause of a failure, in a model that brings its own preprocessing."""
        names = [table.find(name) for name in self.features]
        gaps = np.argwhere(np.column_stack([table.is_missing(name) for name in names]))
        if self.encoder is not None or not len(gaps):
            return ""
        row, column = gaps[0]
        place = f"{table.row_unit} {table.lines[row]}"
        return f"It may need an imputer, as {shown(names[column])} is empty in {place}. "

    def codes(self, X: Any, rows: Any = None) -> NDArray[Any]:
        """The predictions for rows that `inputs` has prepared, as the target encodes them."""
        return self._as_codes(foreign.predicted(self.predictor, X, rows))

    def _decoded(self, X: Any) -> NDArray[Any]:
        answers = foreign.predicted(self.predictor, X)
        if isinstance(self.target, NumericTarget) and not self.predicts_codes:
            return self.target.clipped(answers)
        return self.target.decode(self._as_codes(answers))

    def _as_codes(self, answers: NDArray[Any]) -> NDArray[Any]:
        if isinstance(self.target, NumericTarget):
            return (answers + self.centre).clip(-1, 1) if self.predicts_codes else self.target.scaled(answers)
        if self.predicts_codes:
            return answers
        return self.target.codes_of(answers, key=self.template.key)

    def _read(self, rows: Any, overrides: Mapping[str, Any]) -> Iterator[Any]:
        """The rows as the predictor takes them, in blocks.

        Columns are parsed whole, since one cell may settle how the others are read. Encoding, which is what
        takes memory, waits for each block.
        """
        if isinstance(rows, pd.Series) or _is_one_row(rows):
            rows = [dict(rows)]
        table = as_table(rows, like=self.template, **overrides).following(self.conventions)
        if isinstance(inputs := self.inputs, EncodedColumns):
            features = Features.read(table, inputs.encoder.is_numeric)
            parts = self._parts(len(table), inputs.encoder.check_size(1))
            blocks = (inputs.encoded(features.take(part)) for part in parts)
        else:
            X, parts = inputs.rows(table), self._parts(len(table), MAX_CATEGORIES * len(self.features))
            blocks = (_with_fresh_index(take(X, part)) for part in parts)
        unknown = unknown_categories(table, self.inputs.categories, self.inputs.spelt_exactly)
        for notice in unknown:
            table.note(notice)
        if not isinstance(rows, Table):  # whoever made a table shows its notices
            for notice in table.notices if isinstance(rows, str | os.PathLike) else unknown:
                warnings.warn(notice, TableNotice, stacklevel=3)
        return blocks

    def _parts(self, rows: int, width: int) -> list[Integers]:
        # A randomised vote draws anew for each copy of a row within a block, so its blocks are not cut short.
        longest = rows if getattr(self.predictor, "vote", None) == "randomised" else _BLOCK_ROWS
        size = max(1, min(longest, _BLOCK_VALUES // width))
        return np.split(np.arange(rows), range(size, rows, size))

    def __repr__(self) -> str:
        return f"TableModel({one_line(self.predictor)} for {self.target})"


def load_model(directory: str | os.PathLike[str], *, allow_pickle: bool = False) -> TableModel:
    """Open a model that ``certificate.save`` or ``stabgen certify --save`` stored.

    stabgen's own learners and preprocessing are plain data, which every later release opens. Any other
    estimator is a pickle, which needs the versions of the libraries that saved it, and ``allow_pickle``.

    Your own functions and classes are stored in the pickle, so a later edit of their file does not change the
    model. Code that holds something that cannot be pickled, such as a lock, is stored by its name, and the
    model is refused once that file has changed. The modules that such code imports are not checked.

    Parameters
    ----------
    directory : path
        The model's folder. Its ``model.json`` also records the certificate.
    allow_pickle : bool, default False
        Whether to open a model that holds a pickle. That runs code, so allow it only for a folder that you
        trust.

    Returns
    -------
    TableModel
        It predicts as the saved model did.

    Raises
    ------
    ValueError
        If the folder holds no model, a damaged one, one from a later release, or a refused pickle.

    Examples
    --------
    >>> import tempfile, stabgen
    >>> table = {"x": [-1, 1] * 100, "y": ["no", "yes"] * 100}
    >>> certificate = stabgen.certify(table, "y", independent=True)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     certificate.save(folder)
    ...     load_model(folder).predict({"x": [1, -1]}).tolist()
    ['yes', 'no']
    """
    parts = read_model(Path(directory).expanduser(), allow_pickle=flag("allow_pickle", allow_pickle))
    return TableModel(**vars(parts))


def _with_fresh_index(X: Any) -> Any:
    return X.reset_index(drop=True) if isinstance(X, pd.DataFrame) else X


def _is_one_row(rows: Any) -> bool:
    return isinstance(rows, Mapping) and not any(map(pd.api.types.is_list_like, rows.values()))
