"""Everything that the catalogue says about one point, as plain values."""

from dataclasses import asdict
from typing import Any

from stabgen.bounds import lower
from stabgen.bounds.catalogue import CATALOGUE, SECOND_MOMENTS
from stabgen.bounds.comparison import compare
from stabgen.bounds.metadata import COQ_SCOPE
from stabgen.bounds.published import mean_gap
from stabgen.bounds.tightest_bounds import risk, tightest, tightest_name
from stabgen.guarantees import effective_gamma

Summary = dict[str, Any]


def summarise(
    *,
    n: int,
    gamma: float | None = None,
    beta: float | None = None,
    delta: float,
    sides: int,
    loss_bound: float,
    empirical_risk: float | None,
    published_only: bool,
) -> Summary:
    """The tail bounds, second moments and lower bounds at one point, and the risk if it is asked for.

    Its ``beta`` is None unless that constant decides the bounds, in which case ``gamma`` is half of it.
    """
    beta = None if beta is None or (gamma is not None and gamma <= beta / 2) else beta
    gamma = float(effective_gamma(gamma=gamma, beta=beta))
    point: Summary = {"n": n, "gamma": gamma, "delta": delta, "loss_bound": loss_bound}
    choice: Summary = {"sides": sides, "published_only": published_only}
    summary = {
        **point,
        "beta": beta,
        **choice,
        "tightest": tightest(**point, **choice),
        "tightest_name": tightest_name(**point, **choice),
        "bounds": [asdict(record) for record in compare(**point, **choice)],
        "mean_gap": mean_gap(gamma=gamma),
    }
    moments: list[Summary] = []
    for bound in SECOND_MOMENTS:
        if published_only and not bound.published:
            continue
        value = bound(n=n, gamma=gamma, loss_bound=loss_bound)
        facts = {"vacuous": value >= loss_bound * loss_bound, "source": bound.source, "status": bound.status}
        moments.append({"name": bound.__name__, "value": value, **facts, "coq_theorem": bound.coq_theorem})
    summary["second_moments"] = sorted(moments, key=lambda moment: moment["value"])
    has_lower = n <= lower.MAX_N and gamma / loss_bound <= lower.MAX_GAMMA
    summary |= {"lower_bounds": [], "second_moment_lower_bound": None}
    if has_lower and not published_only:
        instances = [lower.coin_memoriser, lower.many_features, *[lower.signed_memoriser] * (sides == 2)]
        summary["lower_bounds"] = [{"name": each.__name__, "value": each(**point)} for each in instances]
        least = lower.signed_memoriser_second_moment(n=n, gamma=gamma, loss_bound=loss_bound)
        summary["second_moment_lower_bound"] = least
    if empirical_risk is not None:
        bounded = risk(empirical_risk=empirical_risk, **point, published_only=published_only)
        summary |= {"empirical_risk": empirical_risk, "risk": bounded}
    return summary | {"coq_theorems": _coq_theorems(summary), "coq_scope": COQ_SCOPE}


def _coq_theorems(summary: Summary) -> dict[str, str | None]:
    """The Coq theorem behind each number that stands outside the tables, or None where it has none."""
    theorems: dict[str, str | None]
    if summary["published_only"]:
        theorems = {"tightest": CATALOGUE[summary["tightest_name"]].coq_theorem, "risk": None}
    else:
        theorems = {"tightest": "tightest_two_sided" if summary["sides"] == 2 else "tightest", "risk": "risk"}
    return {key: name for key, name in {**theorems, "mean_gap": "mean_gap"}.items() if key in summary}
