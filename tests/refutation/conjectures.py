"""Plausible bounds that are false, and some that are true."""

from math import exp, inf, log, pi, sqrt
from statistics import NormalDist

from stabgen import Claim, bounds


def hoeffding(n, delta):
    return sqrt(log(1 / delta) / (2 * n))


def safe(n, gamma, delta):
    """The catalogue's tilt_closed."""
    return 2 * gamma - 4 * gamma * log(delta) + sqrt(-(1 / (2 * n) + 32 * gamma**2) * log(delta))


def safe_unless(is_wrong, wrong):
    return lambda n, gamma, delta: (wrong if is_wrong(n, gamma, delta) else safe)(n, gamma, delta)


def no_linear_term(n, gamma, delta):
    return 2 * gamma + hoeffding(n, delta)


def claims(**statistics):
    return {name: Claim(name, key, f) for key, named in statistics.items() for name, f in named.items()}


# Each with a ratio that an independent search reached on a coarser grid, rounded down.
COMMON = {
    "stability_plays_no_part": ("quantile", hoeffding, 13.5),
    "one_gamma": ("quantile", lambda n, gamma, delta: gamma + hoeffding(n, delta), 9.05),
    "no_linear_term": ("quantile", no_linear_term, 6.65),
    "gaussian": (
        "quantile",
        lambda n, gamma, delta: 2 * gamma + (gamma + (2 * n) ** -0.5) * sqrt(-log(delta)),
        2.15,
    ),
    "log_of_n": ("quantile", lambda n, gamma, delta: (2 + log(n)) * gamma + hoeffding(n, delta), 1.55),
    "no_cross_term": ("second_moment", lambda n, gamma: 4 * gamma**2 + 1 / (4 * n), 1.745),
    "twice_the_variance": ("second_moment", lambda n, gamma: 4 * gamma**2 + 1 / (2 * n), 1.255),
    "five_gamma_squared": ("second_moment", lambda n, gamma: 5 * gamma**2 + 1 / (2 * n), 1.125),
}
FALSE = claims(
    quantile={
        "zero": lambda: 0,
        "beta_for_gamma": lambda n, beta, delta: safe(n, beta / 4, delta),
        "mean_too_small": lambda n, gamma, delta: bounds.cantelli.formula(n, gamma, delta) - 1.1 * gamma,
        "most_of_tilt": lambda n, gamma, delta: 0.99 * safe(n, gamma, delta),
        "no_delta": lambda n, gamma: 10 * gamma + 10 / sqrt(n),
        "central_limit": lambda n, gamma, delta: 2 * gamma - NormalDist().inv_cdf(delta) / sqrt(4 * n),
        "decimal_log": lambda n, gamma, delta: safe(n, gamma, delta ** (1 / log(10))),
        "many_logs_of_n": lambda n, gamma, delta: (2 + 20 * log(n)) * gamma + hoeffding(n, delta),
        "squared_log_of_n": lambda n, gamma, delta: (2 + log(n) ** 2) * gamma + 2 * hoeffding(n, delta),
        "root_of_the_log": lambda n, gamma, delta: (2 + 10 * sqrt(-log(delta))) * gamma + hoeffding(n, delta),
        "small_linear_term": lambda n, gamma, delta: (2 - 0.4 * log(delta)) * gamma + hoeffding(n, delta),
        "nearly_linear": lambda n, gamma, delta: (4 + (-log(delta)) ** 0.8) * gamma + hoeffding(n, delta),
        "gamma_squared": lambda n, gamma, delta: -100 * gamma**2 * log(delta / 8) + hoeffding(n, delta),
        "fast_rate": lambda n, gamma, delta: (1000 / n + 10 * gamma) * log(8 / delta),
        "wrong_power_of_n": lambda n, gamma, delta: safe(n**1.1 / 10, gamma, delta),
        "only_at_huge_n": safe_unless(lambda n, *_: n > 1e9, lambda n, g, d: safe(1.1 * n, g, d)),
        "only_at_one_row": lambda n, gamma, delta: min(safe(n, gamma, delta), 0.4 if n == 1 else inf),
        "only_at_gamma_zero": lambda n, gamma, delta: (
            safe(n, gamma, delta) if gamma else 0.9 * hoeffding(n, delta)
        ),
        "only_at_large_gamma": safe_unless(lambda n, g, d: g > 0.45, lambda *_: 0.99),
        "only_at_large_delta": safe_unless(lambda n, g, d: d > 0.8, lambda n, g, d: 1.9 * g),
        "only_at_tiny_delta": lambda n, gamma, delta: safe(n, gamma, max(delta, 1e-200)),
        "only_at_six_rows": safe_unless(lambda n, g, d: n == 6, lambda n, g, d: 0.3),
        "only_in_a_band": safe_unless(lambda n, g, d: 1e-5 <= d <= 1e-4, lambda n, g, d: hoeffding(n, d)),
        "below_the_mean": lambda n, gamma, delta: (
            1.9 * gamma if n > 2000 and delta > 0.9 and gamma < 1e-3 / n else inf
        ),
        "negative": lambda n, gamma, delta: -0.01 if n > 1e6 and delta > 0.9 and not gamma else inf,
        "only_for_small_gamma": lambda n, gamma, delta: (
            inf if gamma * sqrt(n) > 0.02 else hoeffding(n, delta)
        ),
        "only_on_a_biased_coin": lambda n, gamma, delta: min(safe(n, gamma, delta), 0.5 + gamma + 1e-6),
        "below_one": lambda n, gamma, delta: min(safe(n, gamma, delta), 0.9999 + gamma),
        "mills_ratio": lambda n, gamma, delta: safe(
            n, gamma, min(delta * sqrt(1 - 4 * pi * log(delta)), 0.5)
        ),
    },
    absolute_quantile={
        "one_side_for_two": safe,
        "no_mean": lambda n, gamma, delta: sqrt((1 / (4 * n) + gamma**2) / delta),
        "in_quadrature": lambda n, gamma, delta: sqrt((4 * gamma**2 + 1 / (4 * n)) / delta),
    },
    loo_quantile={
        "no_bias": lambda n, gamma, delta: (4 * n * gamma + 1) * hoeffding(n, delta),
        "no_linear_term_left_out": no_linear_term,
    },
    second_moment={
        "plain_memoriser": lambda n, gamma: 4 * gamma**2 + (1 - 2 * gamma) ** 2 / (4 * n),
        "half_the_cross_term": lambda n, gamma: 4 * gamma**2 + gamma / sqrt(n) + 1 / (4 * n),
        "most_of_the_cross_term": lambda n, gamma: 4 * gamma**2 + 1.55 * gamma / sqrt(n) + 1 / (4 * n),
        "variance_too_small": lambda n, beta: 16 * beta**2 + 1 / (4 * n + 1),
        "one_gamma_squared": lambda n, gamma: 3.9 * gamma**2 + 100 / n,
        "cubic": lambda n, gamma: 1000 * gamma**3 + 2 / n,
        "with_delta": lambda n, gamma, delta: (64 * gamma**2 + 2 / n) * log(1 / delta),
    },
    mean_gap={
        "gamma": lambda gamma: gamma,
        "nearly_beta": lambda beta: 0.99 * beta,
        "gamma_and_sampling": lambda n, gamma: gamma + 1000 / sqrt(n),
        "saturating": lambda beta: beta / (1 + beta),
    },
)
TRUE = claims(
    quantile={
        "tilt_closed": safe,
        "one": lambda loss_bound: loss_bound,
        "capped": lambda n, gamma, delta: min(safe(n, gamma, delta), 1),
        "hoeffding": lambda n, gamma, delta: inf if gamma else hoeffding(n, delta),
        # Both are attained in the limit, by a biased coin.
        "cantelli": lambda n, gamma, delta: inf if gamma else sqrt((1 - delta) / (4 * n * delta)),
        "one_row": lambda n, gamma, delta: inf if n > 1 or gamma else 1 - delta,
        "nothing": lambda: inf,
    },
    second_moment={"variance": lambda n, gamma: inf if gamma else 1 / (4 * n)},
    mean_gap={"beta": lambda beta: beta, "rounded_near_one": lambda beta: exp(beta) - 1},
)
