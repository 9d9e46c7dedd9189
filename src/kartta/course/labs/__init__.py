"""The labs' computations. Each takes its settings and returns a `Result`."""

from collections.abc import Callable
from typing import Any

from kartta.course.catalogue import LABS
from kartta.course.labs.classes import classes
from kartta.course.labs.effects import effects
from kartta.course.labs.layer import classify, clusters, density
from kartta.course.labs.map_size import map_size
from kartta.course.labs.recognition import curves, situations
from kartta.course.labs.survey import survey
from kartta.course.labs.unfolding import chain, sheet
from kartta.course.result import Result
from kartta.errors import UsageError
from kartta.options import check_choice

_PRACTICUM = clusters, effects, classify, density, sheet, chain
_COMPUTATIONS: dict[str, Callable[[Any], Result]] = {
    lab.__name__.replace("_", "-"): lab
    for lab in (*_PRACTICUM, survey, map_size, situations, curves, classes)
}


def run_lab(name: str, **options: Any) -> Result:
    """Run a lab without writing anything.

    Parameters
    ----------
    name : str
        A lab that ``kartta lab --help`` lists, such as "chain".
    **options : dict
        The options of ``kartta lab NAME``, with _ for -.

    Returns
    -------
    Result
        Its ``measures`` and ``tables``, and figures that `write_lab` draws.

    Examples
    --------
    >>> from kartta.course import run_lab
    >>> run_lab("chain", neurons=12, seed=3).tables["weights"].shape
    (12, 4)
    """
    check_choice("The lab", name, LABS)
    known = [field.name for field, _ in LABS[name].options()]
    if unknown := sorted(options.keys() - known):
        raise UsageError(f"The lab {name} has no option {unknown[0]!r}; it has {', '.join(known)}.")
    return _COMPUTATIONS[name](LABS[name](**options))
