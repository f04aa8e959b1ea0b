"""Options are declared once, as a dataclass. This shows them on each function that passes them on."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Collection
from difflib import get_close_matches
from functools import wraps
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])
ENTRY = re.compile(r"^(\w+)(?:, \w+)* : .*(?:\n    .*)*", re.MULTILINE)  # of a numpydoc list
COMMAND_LINE = {"k": "n_components", "seed": "random_state"}  # options that have another name there
LIKENESS = 0.8  # a slip of a letter or two, not another word


def keywords(*groups: type, without: Collection[str] = ()) -> Callable[[F], F]:
    """Put the fields of `groups` in place of a function's `**options`, in its signature and its docstring.

    The function still gets only the options that were given.
    """

    def decorate(function: F) -> F:
        signature = inspect.signature(function)
        *own, _ = signature.parameters.values()
        added = {
            name: parameter
            for group in groups
            for name, parameter in inspect.signature(group).parameters.items()
            if name not in (*without, *signature.parameters)
        }
        signature = signature.replace(parameters=[*own, *added.values()])

        @wraps(function)
        def checked(*args: Any, **options: Any) -> Any:
            for name in options.keys() - signature.parameters.keys():
                near = get_close_matches(COMMAND_LINE.get(name, name), signature.parameters, 1, LIKENESS)
                hint = f"Did you mean {near[0]!r}?" if near else "help() lists them."
                raise TypeError(f"{function.__qualname__}() has no keyword {name!r}. {hint}")
            return function(*args, **options)

        entries = (entry for group in groups for entry in ENTRY.finditer(inspect.getdoc(group) or ""))
        described = "\n".join(entry[0] for entry in entries if entry[1] in added)
        checked.__doc__ = (inspect.getdoc(function) or "").replace(
            "\nReturns\n", f"\nOther Parameters\n----------------\n{described}\n\nReturns\n", 1
        )
        checked.__signature__ = signature  # type: ignore[attr-defined]
        return checked  # type: ignore[return-value]

    return decorate
