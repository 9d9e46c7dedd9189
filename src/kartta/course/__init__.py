"""Teaching labs, data generators and MATLAB-style functions. Neurons and classes count from 1."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kartta.course.labs import run_lab as run_lab
    from kartta.course.writeup import write_lab as write_lab

# Names load on first use, so that the command can list the labs without waiting for the engine.
_HOMES = {"run_lab": "labs", "write_lab": "writeup"}
__all__ = ["generators", "matlab", *_HOMES]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
