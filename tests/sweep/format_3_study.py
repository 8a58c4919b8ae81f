"""The functions that the run in format_3 names, so they must keep their place."""


def slope(model, X, y):
    return model.coef_[0]


def by_slope(*, n, slope):
    return abs(slope) / n**0.5


def too_good(*, n, gamma, delta):
    return gamma + (1 / (delta * n)) ** 0.5
