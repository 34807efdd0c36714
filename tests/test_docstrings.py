"""Every public function and result describes its options, and has an example that runs."""

import doctest
import inspect
import re

import numpy as np
import pandas as pd
import pytest

import distgw as dg


def public(module, prefix=""):
    for name in module.__all__:
        value = getattr(module, name)
        if inspect.ismodule(value):
            yield from public(value, f"{name}.")
        elif callable(value) and value is not dg.DistgwError:
            yield pytest.param(value, id=prefix + name)


@pytest.mark.parametrize("value", [*public(dg)])
def test_docstring(value, tmp_path, monkeypatch):
    text = inspect.getdoc(value)
    if inspect.isfunction(value):
        signature = inspect.signature(value)
        described = ", ".join(re.findall(r"^\**([\w, ]+) : ", text, re.MULTILINE)).split(", ")
        assert [name for name in signature.parameters if name not in described] == []
        assert "Returns\n-------" in text or signature.return_annotation is None
    monkeypatch.chdir(tmp_path)
    names = {"dg": dg, "np": np, "pd": pd}
    examples = doctest.DocTestParser().get_doctest(text, names, value.__name__, None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(
        examples
    )
    assert attempted and not failed
