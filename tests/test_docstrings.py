"""Every public function, class and method has a numpydoc docstring that lists its parameters."""

import inspect
import re
from importlib import import_module

import pytest

PACKAGES = [
    "",
    ".analysis",
    ".atlas",
    ".course",
    ".course.generators",
    ".course.matlab",
    ".plot",
    ".report",
    ".tables",
]


def public(module):
    own = [name for name, value in vars(module).items() if inspect.getmodule(value) is module]
    for name in getattr(module, "__all__", [name for name in own if not name.startswith("_")]):
        thing = getattr(module, name)
        if inspect.isclass(thing):
            for method, value in inspect.getmembers(thing, inspect.isroutine):
                if not method.startswith("_") and (getattr(value, "__module__", "") or "").startswith(
                    "kartta"
                ):
                    yield f"{name}.{method}", value
        if callable(thing):
            yield name, thing


PUBLIC = {
    f"kartta{package}.{name}": thing
    for package in PACKAGES
    for name, thing in public(import_module(f"kartta{package}"))
}


@pytest.mark.parametrize("name", PUBLIC)
def test_every_parameter_is_documented(name):
    thing, text = PUBLIC[name], inspect.getdoc(PUBLIC[name])
    assert text
    if callable(thing) and not (inspect.isclass(thing) and issubclass(thing, Exception)):
        heads = re.findall(r"^(\w+(?:, \w+)*) : \S|^\*\*?(\w+)\b", text, re.M)
        documented = {name for head in heads for name in "".join(head).split(", ")}
        assert {name for name in inspect.signature(thing).parameters if name[0] != "_"} - {
            "self"
        } <= documented
