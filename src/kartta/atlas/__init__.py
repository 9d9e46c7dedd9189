"""The table workflow: from a table to a map with all that is needed to read it."""

from lazy_loader import attach_stub

# The command builds its help from `kartta.atlas.options`, and must not wait for the rest.
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
