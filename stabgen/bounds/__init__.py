"""Generalization bounds as formulas. Start with ``tightest``, ``risk`` and ``compare``.

Arguments are keywords, arrays broadcast, and scalars give a float. Stability is remove-one ``gamma=`` or
replace-one ``beta=``, and a loss in [0, B] takes ``loss_bound=B``. docs/bounds.md is the catalogue.
Every bound has the attributes ``source``, ``status``, ``coq_theorem``, ``published`` and ``bibtex``.
"""

from stabgen.bounds.average_stability import l2_second_moment
from stabgen.bounds.catalogue import CATALOGUE as _CATALOGUE
from stabgen.bounds.centring import cantelli, chebyshev, martingale, sharp_second_moment
from stabgen.bounds.comparison import BoundRecord, Comparison, compare
from stabgen.bounds.holdout import clopper_pearson, hoeffding, kl
from stabgen.bounds.leave_one_out import (
    bousquet_elisseeff_hypothesis,
    bousquet_elisseeff_loo,
    bousquet_elisseeff_pointwise,
)
from stabgen.bounds.lower import (
    coin_memoriser,
    many_features,
    signed_memoriser,
    signed_memoriser_second_moment,
)
from stabgen.bounds.planning import UnreachableError, required_delta, required_gamma, required_n
from stabgen.bounds.private_training import dp_gap, dp_risk
from stabgen.bounds.published import (
    bousquet_elisseeff,
    bousquet_elisseeff_polynomial,
    bousquet_elisseeff_second_moment,
    bousquet_klochkov_zhivotovskiy,
    feldman_vondrak_second_moment,
    feldman_vondrak_tail,
    mean_gap,
    paper_chebyshev,
    paper_second_moment,
    paper_tail,
)
from stabgen.bounds.selector import (
    expected_maximum,
    paper_epsilon,
    paper_m,
    score_sensitivity,
    selected_gap,
    selected_gap_as_printed,
    selected_risk_as_printed,
    selected_risk_lower,
    selected_risk_upper,
    selector_utility,
    tuned_selector,
)
from stabgen.bounds.subbagging import subbagging_stability
from stabgen.bounds.tightest_bounds import risk, tightest, tightest_name, tightest_tail
from stabgen.bounds.tilting import tilt, tilt_closed, tilt_risk, tilt_risk_grid

__all__ = [
    "BoundRecord",
    "Comparison",
    "UnreachableError",
    "bousquet_elisseeff",
    "bousquet_elisseeff_hypothesis",
    "bousquet_elisseeff_loo",
    "bousquet_elisseeff_pointwise",
    "bousquet_elisseeff_polynomial",
    "bousquet_elisseeff_second_moment",
    "bousquet_klochkov_zhivotovskiy",
    "cantelli",
    "chebyshev",
    "clopper_pearson",
    "coin_memoriser",
    "compare",
    "dp_gap",
    "dp_risk",
    "expected_maximum",
    "feldman_vondrak_second_moment",
    "feldman_vondrak_tail",
    "hoeffding",
    "kl",
    "l2_second_moment",
    "many_features",
    "martingale",
    "mean_gap",
    "paper_chebyshev",
    "paper_epsilon",
    "paper_m",
    "paper_second_moment",
    "paper_tail",
    "required_delta",
    "required_gamma",
    "required_n",
    "risk",
    "score_sensitivity",
    "selected_gap",
    "selected_gap_as_printed",
    "selected_risk_as_printed",
    "selected_risk_lower",
    "selected_risk_upper",
    "selector_utility",
    "sharp_second_moment",
    "signed_memoriser",
    "signed_memoriser_second_moment",
    "subbagging_stability",
    "tightest",
    "tightest_name",
    "tightest_tail",
    "tilt",
    "tilt_closed",
    "tilt_risk",
    "tilt_risk_grid",
    "tuned_selector",
]

# A line in the catalogue is enough to export a bound. The imports above are what type checkers see.
globals().update(_CATALOGUE)
__all__ += sorted(_CATALOGUE.keys() - set(__all__))
