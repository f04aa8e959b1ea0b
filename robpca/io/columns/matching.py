"""How a name that a user or a model gives is matched with the names of the columns."""

from __future__ import annotations

import re
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cached_property

from robpca.errors import InputError
from robpca.wording import listing

MOST_COMPARED = 2000  # names, in search of one that is spelt alike; more would delay the message
DECIMAL = re.compile(r"\d+[.,]\d+")


class Names:
    """Letter case, spaces at the ends and a number's spelling are forgiven, unless a name fits exactly."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = list(names)
        self._exact = {name: i for i, name in enumerate(self._names)}

    @cached_property
    def _folded(self) -> dict[str, int]:
        return {_fold(name): i for name, i in self._exact.items()}

    def find(self, name: str) -> int | None:
        return self._exact[name] if name in self._exact else self._folded.get(_fold(name))

    def find_each(self, names: Iterable[str]) -> list[int | None]:
        """No column is found for two names: where there is a t but no T, only t is."""
        names = list(names)
        claimed = {self._exact[name]: name for name in names if name in self._exact}
        found = ((name, self.find(name)) for name in names)
        return [i if i is not None and claimed.setdefault(i, name) == name else None for name, i in found]

    def __contains__(self, name: object) -> bool:
        return self.find(str(name)) is not None

    def split(self, entry: str) -> list[str]:
        """Commas join several names, unless they are part of one."""
        position = self.find(entry)
        whole = position is not None and ("," not in entry or "," in self._names[position])
        return [entry] if whole else entry.split(",")

    def locate(self, entries: Iterable[str], option: str) -> list[int]:
        """The positions of the columns that an option names, all of which must be there."""
        return [self._required(name, option) for entry in entries for name in self.split(str(entry))]

    def _required(self, name: str, option: str) -> int:
        if (position := self.find(name)) is not None:
            return position
        near = get_close_matches(name, self._names[:MOST_COMPARED], 1)
        hint = f"Did you mean {near[0]!r}?" if near else f"The columns are {listing(self._names, 8)}."
        raise InputError(f"{option} names {name!r}, but there is no such column. {hint}")


def _fold(name: str) -> str:
    """A wavelength is 1100 on a sheet, and 1100.0 or 1100,0 in text."""
    name = name.strip().casefold()
    return name.replace(",", ".").removesuffix(".0") if DECIMAL.fullmatch(name) else name
