"""Teaching labs, data generators and MATLAB-style functions. Neurons and classes count from 1."""

from lazy_loader import attach_stub

# Names in __init__.pyi load on first use, so that listing the labs does not wait for the engine.
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
