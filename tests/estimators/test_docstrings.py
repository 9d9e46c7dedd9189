"""The estimators and the analysis document every parameter, and their examples run."""

import doctest
import inspect
import re

import pytest

import kartta
from kartta import analysis

ESTIMATORS = [name for name in kartta.__all__ if name.startswith("SOM")]
CLUSTERS = ("Clustering", "cluster_units", "Trust")
PUBLIC = [
    *(getattr(kartta, name) for name in (*ESTIMATORS, "CompetitiveLayer", "Grid", "Phase")),
    *(getattr(analysis, name) for name in analysis.__all__ if name not in CLUSTERS),
]


def with_methods(thing):
    """A public function, or a class with those of its public methods that kartta defines."""
    methods = inspect.getmembers(thing, inspect.isroutine) if inspect.isclass(thing) else []
    own = [m for name, m in methods if name[0] != "_" and m.__module__.startswith("kartta")]
    return [thing, *own]


@pytest.mark.parametrize("thing", PUBLIC, ids=lambda thing: thing.__name__)
def test_every_parameter_is_documented(thing):
    for part in with_methods(thing):
        heads = re.findall(r"^(\w+(?:, \w+)*) : \S|^\*\*(\w+)$", inspect.getdoc(part), re.M)
        documented = {name for head in heads for name in "".join(head).split(", ")}
        assert set(inspect.signature(part).parameters) - {"self"} <= documented, part.__qualname__


@pytest.mark.parametrize(
    "thing", [thing for thing in PUBLIC if ">>>" in thing.__doc__], ids=lambda thing: thing.__name__
)
def test_the_example_runs(thing):
    names = dict(vars(inspect.getmodule(thing)))
    example = doctest.DocTestParser().get_doctest(thing.__doc__, names, thing.__name__, None, None)
    assert doctest.DocTestRunner().run(example).failed == 0
