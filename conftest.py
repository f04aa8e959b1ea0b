"""For the tests, and for the examples in docstrings and the manual."""

import sys

import pytest


@pytest.fixture(autouse=True)
def _closed_figures():
    """Examples leave their figures open, as a notebook does, and pyplot warns at the twenty-first."""
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
