"""Generalization bounds from uniform stability: calculate, simulate, certify and audit.

Names load on first use, so importing the package costs nothing.
"""

import lazy_loader

from stabgen.version import __version__ as __version__

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
