"""The classes to which the pickles in saved_format_1 refer by name, so they must keep their place.

Those pickles hold plain values alone and no code, and so open under any version of Python.
"""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin


def _first_column(X):
    return np.asarray(X)[:, 0].astype(float)


class Nearest(BaseEstimator):
    """Answers as the training row that is nearest in the first column."""

    def fit(self, X, y):
        self.points_, self.answers_ = _first_column(X).tolist(), y.tolist()
        return self

    def predict(self, X):
        return np.array(self.answers_)[np.abs(_first_column(X)[:, None] - self.points_).argmin(axis=1)]


class NearestNumber(RegressorMixin, Nearest):
    pass


class NearestCode(ClassifierMixin, Nearest):
    """Takes only the labels 0, 1, 2, ..., as XGBoost does."""

    def fit(self, X, y):
        if y.dtype.kind != "i":
            raise ValueError("The labels must be codes.")
        return super().fit(X, y)


class ByRawColumns:
    """Gives another answer, or fails, if a column reaches it in another type or spelling."""

    def predict(self, X):
        return X[7] + 10 * X.town.cat.codes + X.day.dt.day + 20 * ~X.old + 40 * (X.note == " padded")
