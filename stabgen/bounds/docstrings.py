"""Completing a calculator's docstring from its metadata. A parameter means the same in every calculator."""

import inspect
import re
import textwrap
from collections.abc import Collection

from stabgen.bounds.metadata import COQ_SCOPE, STATISTICS, STATUS_MEANINGS
from stabgen.core.bound import Bound

_OPTIONAL = "array_like, optional"
_PARAMETERS = {
    "n": ("array_like", "The number of examples, a whole number from 1."),
    "gamma": (_OPTIONAL, "Remove-one stability: the most that deleting an example moves the loss."),
    "beta": (
        _OPTIONAL,
        "Replace-one stability: the most that replacing an example moves the loss. Give gamma, beta or both. "
        "The formula is evaluated with min(gamma, beta / 2) for gamma. Choose by the definition and not by "
        "the letter: what Bousquet and Elisseeff call beta is remove-one, and must be given as gamma.",
    ),
    "delta": ("array_like", "The probability with which the bound may fail, strictly between 0 and 1."),
    "empirical_risk": ("array_like", "The mean loss on the n examples."),
    "epsilon": (
        "array_like",
        "The level of pure differential privacy under replacement of an example, from 0 to infinity.",
    ),
    "m": ("array_like", "The number of datasets that the selector picks from, besides the null option."),
    "hypothesis_stability": (
        "array_like",
        "The mean absolute change of the loss at a new point when one example is removed.",
    ),
    "gap": ("array_like", "The target for the bound, in the units of the loss."),
    "bound": (
        "str or callable, default 'tightest'",
        "The name of a tail bound of the catalogue, a function of your own, or that function's dotted path. "
        "Your function takes any of n, gamma, beta, delta and loss_bound as single numbers, and returns a "
        "one-sided bound on the 1 - delta quantile of the gap, in the units of the loss. If only one "
        "stability is known, the other follows from beta = 2 gamma. A division by zero or an overflow counts "
        "as an infinite bound.",
    ),
    "sides": ("{1, 2}, default 1", "1 bounds the gap, and 2 bounds its absolute value."),
    "loss_bound": (
        "array_like, default 1",
        "The largest possible loss, B. Stabilities, risks and the result are all in the units of the loss.",
    ),
    "published_only": (
        "bool, default False",
        "Whether to keep to published bounds, and leave out those that rest on stabgen's own proofs.",
    ),
}
_ASSUMPTIONS = (
    "The n examples are independent draws from one distribution, and the loss lies in [0, B]. The stability "
    "is a proved supremum over all training sets and test points, not a measurement. The gap is the true "
    "risk less the empirical risk. Formulas are written for B = 1."
)
_DEFAULT_SECTIONS = {
    "Returns": "float or ndarray\n"
    "    The bound, as a float if every argument is a single number. Arrays broadcast.",
    "Raises": "ValueError\n    If an argument is outside its range, or the shapes do not broadcast.",
}
_ORDER = ("Parameters", "Returns", "Raises", "See Also", "Notes", "References", "Examples")
_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
_ENTRY = re.compile(r"^(\w+) : .*(?:\n    .*)*", re.MULTILINE)


def _filled(text: str, indent: str = "") -> str:
    return textwrap.fill(text, 100, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False)


def _statement(metadata: Bound) -> str:
    if not isinstance(metadata.statistic, str):
        return ""
    opening = "With probability at least 1 - delta" if "quantile" in metadata.statistic else "The bound is"
    opening = "The paper states, wrongly" if metadata.status == "false" else opening
    return f"{opening}::\n\n    {STATISTICS[metadata.statistic].symbol} <= {metadata.formula}"


def _coq_note(metadata: Bound) -> str:
    if metadata.coq_theorem is None:
        return "Coq has not checked it."
    theorem = f"Coq theorem: ``{metadata.coq_theorem}``, in proofs/Statements.v"
    return _filled(
        f"{theorem}, which refutes it." if metadata.status == "false" else f"{theorem}. {COQ_SCOPE}"
    )


def _parameters(names: Collection[str], written: str) -> str:
    """An entry for each name: the one that the docstring has, or else the common one."""
    entries = {match[1]: match[0] for match in _ENTRY.finditer(written)}
    for name in set(names) - entries.keys():
        kind, meaning = _PARAMETERS[name]
        entries[name] = f"{name} : {kind}\n{_filled(meaning, '    ')}"
    return "\n".join(entries[name] for name in names)


def completed(docstring: str, parameters: Collection[str], metadata: Bound) -> str:
    """``docstring`` with the statement, the assumptions and every numpydoc section that it lacks."""
    opening, *parts = _HEADING.split(inspect.cleandoc(docstring))
    sections = _DEFAULT_SECTIONS | dict(zip(parts[::2], map(str.strip, parts[1::2]), strict=True))
    notes = [sections.get("Notes", "")]
    if "gamma" in parameters and not notes[0]:
        notes = [_filled(_ASSUMPTIONS)]
    if metadata.status is not None:
        notes.append(f"Status: {metadata.status}; {STATUS_MEANINGS[metadata.status]}.")
        notes.append(_coq_note(metadata))
    sections |= {
        "Parameters": _parameters(parameters, sections.get("Parameters", "")),
        "Notes": "\n\n".join(filter(None, notes)),
        "References": "\n\n".join(_filled(str(citation)) for citation in metadata.citations),
    }
    summary, _, details = opening.strip().partition("\n\n")
    body = [f"{name}\n{'-' * len(name)}\n{sections[name]}" for name in _ORDER if sections.get(name)]
    return "\n\n".join(filter(None, [summary, _statement(metadata), details, *body]))
