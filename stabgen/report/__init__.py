"""Figures of bounds and of simulations. Each plot draws on the ``ax`` it is given, or on new axes.

Names load on first use, so printing verdicts does not import matplotlib.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
