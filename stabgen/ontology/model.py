"""One model, fitted to one sample of an ontology's terms."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from stabgen.data.ontology.population import Ontology
from stabgen.guarantees import Certificate
from stabgen.learners.base import default_gamma
from stabgen.learners.ontology.base import OntologyLearner
from stabgen.learners.scored import STRENGTHS
from stabgen.ontology.retrieval import CUTOFFS, Retrieval, measure
from stabgen.simulation.plan import ROWS
from stabgen.simulation.registry import requested_learner
from stabgen.validation import COUNT, SEED, ArgumentError, Floats, Integers, one_of, whole_numbers

_ASSUMPTIONS = (
    "The training terms are drawn uniformly, with replacement, and so is the term that the risk refers to.",
    "The ontology, the settings and the seed were fixed before any result was seen.",
    "Only the loss is covered: not P@N, and not terms that are added later.",
)


class Neighbour(NamedTuple):
    """A retrieved term, and how far its output is from the query's."""

    id: str
    name: str
    distance: float


class OntologyModel:
    """A model that scores the terms of an ontology, as `fit` returns it.

    Attributes
    ----------
    ontology : Ontology
        The terms that it was drawn from.
    n : int
        The number of draws that it was trained on.
    seen : ndarray of bool
        Whether each term was drawn.
    stability : Stability
        The learner's proved constants.
    empirical_risk, true_risk : float
        The mean loss over the draws, and over all terms. Both are measured.
    trivial_risk : float
        The true risk of the best constant output.

    Examples
    --------
    >>> model = fit(n=5000)
    >>> [term.name for term in model.most_similar("violin", count=2)]
    ['viola', 'cello']
    """

    def __init__(self, ontology: Ontology, learner: OntologyLearner, counts: Floats) -> None:
        self.ontology, self.n, self.seen = ontology, int(counts.sum()), counts > 0
        self.stability = learner.stability(self.n)
        labels = learner.labels_of(ontology)
        self._learner, self._model = learner, learner.fit_counts(ontology.vectors, labels, counts)
        losses = learner.losses(self._model, ontology.vectors, labels)
        self.empirical_risk, self.true_risk = float(counts @ losses / self.n), float(losses.mean())
        self.trivial_risk = learner.trivial_risk(ontology)

    def __repr__(self) -> str:
        return f"OntologyModel({self._learner.name} on {self.ontology!r}, n={self.n}, {self.stability})"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_squared_distances"}

    @cached_property
    def _squared_distances(self) -> Callable[[Integers], Floats]:
        return self._learner.squared_distances(self._model, self.ontology.vectors)

    def most_similar(self, term: str, *, count: int = 10) -> list[Neighbour]:
        """Find the terms whose outputs are nearest to that of one term.

        Parameters
        ----------
        term : str
            The id or the name of a term.
        count : int, default 10
            How many other terms to return.

        Returns
        -------
        list of tuple
            The nearest first, each with an ``id``, a ``name`` and a ``distance``. Equally near terms come in
            the order of their ids.
        """
        count, query = COUNT.integer("count", count), self.ontology.index(term)
        distances = np.sqrt(self._squared_distances(np.array([query]))[0])
        order = np.argsort(distances, kind="stable")
        return [
            Neighbour(self.ontology.ids[row], self.ontology.names[row], float(distances[row]))
            for row in order[order != query][:count]
        ]

    def certificate(self, *, delta: float = 0.05, settings_tried: int = 1) -> Certificate:
        """Prove an upper bound on the true risk.

        Parameters
        ----------
        delta : float, default 0.05
            The probability, over the draw of the terms, that the bound fails.
        settings_tried : int, default 1
            The number of settings from which this model was chosen. They share ``delta``.

        Returns
        -------
        Certificate
            The bound and its assumptions. It covers the loss, and says nothing about retrieval.
        """
        from stabgen.estimators.certificates import stability_certificate

        return stability_certificate(
            empirical_risk=self.empirical_risk,
            n=self.n,
            stability=self.stability,
            delta=delta,
            solver_error=self._model.solver_error,
            settings_tried=settings_tried,
            assumptions=_ASSUMPTIONS,
        )

    def retrieval(self, *, at: Sequence[int] | int | None = None, max_queries: int = 2000) -> Retrieval:
        """Measure P@N on seen and unseen terms, beside text cosine and a random ranking.

        Parameters
        ----------
        at : int or sequence of int, optional
            The values of N. The default is 1, 3, 5 and 10, as far as there are that many other terms.
        max_queries : int
            A group with more terms than this is sampled.

        Returns
        -------
        Retrieval
            A table that can be printed. Its ``precision(N)`` is the learner's P@N over all terms.
        """
        others = len(self.ontology) - 1
        given = [cutoff for cutoff in CUTOFFS if cutoff <= others] if at is None else at
        cutoffs = np.unique(whole_numbers(1, others).array("at", given)).astype(int).tolist()
        if not cutoffs:
            raise ArgumentError("at", at, "at least one value of N")
        return measure(
            self.ontology,
            self._learner.name,
            self._squared_distances,
            seen=self.seen,
            cutoffs=cutoffs,
            max_queries=COUNT.integer("max_queries", max_queries),
        )


def fit(
    ontology: Ontology | str | os.PathLike[str] | None = None,
    learner: str | Mapping[str, Any] = "ontology_vector",
    *,
    n: int,
    seed: int = 0,
) -> OntologyModel:
    """Draw ``n`` terms with replacement, and fit a stable learner to them.

    Parameters
    ----------
    ontology : Ontology or path, optional
        The default is the shipped example.
    learner : str or mapping
        "ontology_vector" or "ontology_score", or what a config would hold. Without ``lam``, ``C``,
        ``alpha`` or ``gamma``, gamma is 0.5 / sqrt(n).
    n : int
        The number of draws, which may exceed the number of terms.
    seed : int
        Decides the draws. Learners that share it meet the same ones.

    Returns
    -------
    OntologyModel
        The fitted model, with its risks.

    Raises
    ------
    ValueError
        For a bad setting or file, or a sample with more distinct terms than ``max_kernel_rows``.

    Examples
    --------
    >>> model = fit(n=5000)
    >>> model.true_risk < model.certificate(delta=0.05).certified_risk < model.trivial_risk
    True
    """
    n, seed = ROWS.integer("n", n), SEED.integer("seed", seed)
    settings: dict[str, Any] = dict(learner) if isinstance(learner, Mapping) else {"name": learner}
    one_of("learner.name", settings.get("name"), ("ontology_vector", "ontology_score"))
    if all(settings.get(strength) is None for strength in STRENGTHS):
        settings["gamma"] = default_gamma(n)
    rule = requested_learner(settings, n).learner
    assert isinstance(rule, OntologyLearner)
    terms = ontology if isinstance(ontology, Ontology) else Ontology(ontology)
    rule = rule.resolve(terms, n)
    return OntologyModel(terms, rule, terms.draw(np.random.default_rng(seed), 1, n).counts[0])
