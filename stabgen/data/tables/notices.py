"""The warning by which the reader reports its guesses in Python."""

import warnings


class TableNotice(UserWarning):
    """A guess that was made in reading a table, or something that was left out of it.

    Examples
    --------
    To stop at any guess, turn the warning into an error:

    >>> import warnings
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", TableNotice)
    """


def warn_of(notices: list[str]) -> None:
    """Issue ``notices`` as warnings, at the caller of the function that calls this."""
    for notice in notices:
        warnings.warn(notice, TableNotice, stacklevel=3)
