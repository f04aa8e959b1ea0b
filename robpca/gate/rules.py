"""The gate's rules, from keywords or a TOML file."""

from __future__ import annotations

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from difflib import get_close_matches
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

from robpca.diagnosis.codes import FINDING_CODES
from robpca.diagnosis.findings import SEVERITIES, Finding, Shares
from robpca.errors import InputError
from robpca.io.columns.matching import Names
from robpca.io.formats.sources import blamed_on

COLUMN_CODES = ("gone", "blank", "frozen", "shifted", "rescaled", "swapped", "shuffled", "noisy")
FAULT_CODES = (*COLUMN_CODES, "time_gap", "time_order", "cut")
CODES = tuple(dict.fromkeys((*FINDING_CODES, *FAULT_CODES, "novel", "alarms")))
FILES = ("robpca.toml", "pyproject.toml")  # that rules are read from unasked
_SHARES = ("max_missing", "max_bad_cells", "max_outlying_rows")


@dataclass(frozen=True, kw_only=True)
class Rules:
    """What a table must meet. A rule that is None is not applied.

    Parameters
    ----------
    fail_on : "info", "warning", "error" or "never"
        The least severity of a finding that fails.
    fail : sequence of str
        Codes of findings that fail at any severity, such as "novel".
    ignore : sequence of str
        Findings to pass over, each as "code" or "code:column".
    max_missing, max_bad_cells, max_outlying_rows : float, optional
        Shares of the table.
    min_rows, min_rank : int, optional
    max_angle : float, optional
        Degrees between the standard and the robust components.
    max_loading_change : float, optional
        Under added noise or resampling.
    warning_share, error_share, column_error_share : float
        The shares of bad cells or rows that make a warning and an error, and an error in one column.

    Attributes
    ----------
    shares : Shares
        The last three together.

    Examples
    --------
    >>> from robpca import check, datasets
    >>> check(datasets.reactor().frame, Rules(min_rows=500)).failures
    ['min_rows: 120, limit 500']
    """

    fail_on: str = "error"
    fail: Sequence[str] = ()
    ignore: Sequence[str] = ()
    max_missing: float | None = None
    max_bad_cells: float | None = None
    max_outlying_rows: float | None = None
    min_rows: int | None = None
    min_rank: int | None = None
    max_angle: float | None = None
    max_loading_change: float | None = None
    warning_share: float = Shares.warning
    error_share: float = Shares.error
    column_error_share: float = Shares.column_error

    def __post_init__(self) -> None:
        if self.fail_on not in (*SEVERITIES, "never"):
            raise InputError(f"fail_on is {self.fail_on!r}. Give one of {', '.join(SEVERITIES)} or never.")
        for name, entries in (("ignore", self.ignore), ("fail", self.fail)):
            if not (isinstance(entries, list | tuple) and all(isinstance(e, str) for e in entries)):
                raise InputError(f'{name} must be a list such as ["novel", "spikes:TI105"].')
            for entry in entries:
                _known(entry.partition(":")[0], CODES, f"{name} names the finding")
        for name, value in vars(self).items():
            if name not in ("fail_on", "fail", "ignore") and value is not None:
                _check_limit(name, value)

    @classmethod
    def load(cls, path: str | PathLike[str] | None = None, **overrides: Any) -> Rules:
        """Rules from `path`, or from robpca.toml or pyproject.toml here. `overrides` win; lists add up."""
        found = path or next(filter(Path.is_file, map(Path, FILES)), None)
        stated: dict[str, Any] = {}
        if found is not None:
            with blamed_on(str(found)):
                stated = _read(Path(found), must_have=path is not None)
                cls(**stated)
        given = {name: value for name, value in overrides.items() if value is not None}
        given |= {name: [*stated.get(name, ()), *given.get(name, ())] for name in ("ignore", "fail")}
        return cls(**stated | given)

    @property
    def shares(self) -> Shares:
        return Shares(self.warning_share, self.error_share, self.column_error_share)

    def ignores(self, code: str, columns: Sequence[str] = ()) -> bool:
        """A finding of several columns is ignored only if each of them is."""
        named = _columns_for(code, self.ignore)
        return "" in named or bool(columns and all(column in named for column in columns))

    def fails(self, finding: Finding) -> bool:
        severe = self.fail_on in SEVERITIES[: SEVERITIES.index(finding.severity) + 1]
        named = _columns_for(finding.code, self.fail)
        return severe or any(name in named for name in ("", *finding.columns))


def _columns_for(code: str, entries: Sequence[str]) -> Names:
    """Those that the entries name with this code; "" stands for all. `novel` is the monitor's `alarms`."""
    parts = (entry.partition(":") for entry in entries)
    return Names(column for own, _, column in parts if own.replace("alarms", "novel") == code)


def _check_limit(name: str, value: Any) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not float(value) >= 0:
        raise InputError(f"{name} is {value!r}. Give a number from 0.")
    if float(value) > 1 and (name in _SHARES or name.endswith("_share")):
        raise InputError(f"{name} is {value}, but it is a share from 0 to 1. For 5%, give 0.05.")


def _read(path: Path, must_have: bool) -> dict[str, Any]:
    try:
        content = tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise InputError(f"this is not valid TOML ({error}).") from None
    is_project = path.name == "pyproject.toml"
    if is_project or list(content) == ["tool"]:
        tools = content.get("tool")
        own = tools.get("robpca") if isinstance(tools, dict) else None
        if own is None and is_project and not must_have:
            return {}
        if not isinstance(own, dict):
            raise InputError("it has no [tool.robpca] table. Add one, or name another file.")
        content = own
    names = [field.name for field in fields(Rules)]
    return {_known(key.replace("-", "_"), names, "there is no rule"): value for key, value in content.items()}


def _known(name: str, names: Sequence[str], lead: str) -> str:
    if name not in names:
        near = get_close_matches(name, names, 1)
        raise InputError(
            f"{lead} {name!r}. "
            + (f"Did you mean {near[0]!r}?" if near else f"Give any of {', '.join(names)}.")
        )
    return name
