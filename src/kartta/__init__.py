"""Kohonen networks and self-organizing maps, from a table to an explained map."""

from lazy_loader import attach_stub

__version__ = "0.2.0"

# Names in __init__.pyi load on first use, so that `kartta --help` does not wait for Numba.
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
