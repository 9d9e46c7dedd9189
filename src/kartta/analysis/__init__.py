"""Arrays in, arrays out: what a trained map says about its data."""

from lazy_loader import attach_stub

# Names in __init__.pyi load on first use, so that training a map does not import all of them.
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
