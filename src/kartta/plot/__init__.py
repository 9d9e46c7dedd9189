"""Pictures of a fitted SOM or an Atlas. Each function draws on `ax`, or on new axes, and returns them."""

from lazy_loader import attach_stub

# Names in __init__.pyi load on first use, so that the report shares the colours without the rest.
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
