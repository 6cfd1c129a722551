"""Every public callable is documented in full, and every example in a docstring runs."""

import doctest
import importlib
import inspect
import re
from pathlib import Path

import pytest

import qpn

PACKAGE = Path(qpn.__file__).parent
PUBLIC = {
    f"{module.__name__}.{name}": member
    for module in (qpn, qpn.circuits)
    for name in module.__all__
    if callable(member := getattr(module, name))
}
WITH_EXAMPLES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


def parameters(member):
    if inspect.isclass(member) and issubclass(member, BaseException):
        return []
    names = inspect.signature(member).parameters
    return [name for name in names if not (name.startswith("_") or name in ("args", "kwargs"))]


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_callable_has_its_arguments_its_result_and_an_example(name):
    member = PUBLIC[name]
    text = inspect.getdoc(member)
    assert ">>> import qpn" in text
    if inspect.isclass(member):  # A result's shared fields are described by its base.
        text = "\n".join(inspect.getdoc(kind) or "" for kind in member.__mro__)
    else:
        assert "Returns:" in text or inspect.signature(member).return_annotation is None
    undescribed = [
        each for each in parameters(member) if not re.search(rf"^ +\**{each}: \S", text, re.M)
    ]
    assert not undescribed


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_examples_of_a_module_run(name, tmp_path, monkeypatch):
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for number, test in enumerate(
        doctest.DocTestFinder().find(importlib.import_module(name), globs={})
    ):
        (folder := tmp_path / str(number)).mkdir()
        monkeypatch.chdir(folder)
        runner.run(test)
    assert runner.tries > 0
    assert runner.failures == 0
