"""Clusters of units, with their number found or given."""

from lazy_loader import attach_stub

# Names in __init__.pyi load on first use, so that a saved `Clustering` is read without the search.
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
