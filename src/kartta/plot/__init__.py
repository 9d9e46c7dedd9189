"""Pictures of a fitted SOM or an Atlas. Each function draws on `ax`, or on new axes, and returns them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kartta.plot.canvas import MARKERS as MARKERS
    from kartta.plot.canvas import legend as legend
    from kartta.plot.canvas import new_axes as new_axes
    from kartta.plot.canvas import save as save
    from kartta.plot.glyphs import profiles as profiles
    from kartta.plot.groups import classes as classes
    from kartta.plot.groups import clusters as clusters
    from kartta.plot.groups import regions as regions
    from kartta.plot.maps import cells as cells
    from kartta.plot.maps import column as column
    from kartta.plot.maps import component as component
    from kartta.plot.maps import hits as hits
    from kartta.plot.maps import u_matrix as u_matrix
    from kartta.plot.overlays import marks as marks
    from kartta.plot.overlays import path as path
    from kartta.plot.overlays import row_names as row_names
    from kartta.plot.overlays import unit_numbers as unit_numbers
    from kartta.plot.paper import components as components
    from kartta.plot.paper import overview as overview
    from kartta.plot.paper import write_figures as write_figures
    from kartta.plot.progress import animate as animate
    from kartta.plot.progress import history as history
    from kartta.plot.space import grid as grid
    from kartta.plot.space import mesh as mesh

# Names load on first use, so that the report can share the colours without waiting for matplotlib.
_MODULES = {
    "canvas": ("MARKERS", "legend", "new_axes", "save"),
    "glyphs": ("profiles",),
    "groups": ("classes", "clusters", "regions"),
    "maps": ("cells", "column", "component", "hits", "u_matrix"),
    "overlays": ("marks", "path", "row_names", "unit_numbers"),
    "paper": ("components", "overview", "write_figures"),
    "progress": ("animate", "history"),
    "space": ("grid", "mesh"),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
