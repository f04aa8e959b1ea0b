"""`--where`: comparisons joined by and, or and not. The text is parsed, and never run."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from robpca.errors import InputError
from robpca.io.columns.matching import Names
from robpca.io.values.cells import as_text
from robpca.io.values.numbers import is_missing, parse_numbers, tidy
from robpca.numerics.arrays import Bools, Floats

SIGNS = {"==": operator.eq, "!=": operator.ne, "<=": operator.le, ">=": operator.ge}
SIGNS |= {"<": operator.lt, ">": operator.gt}
_ALIASES = {"=": "==", "<>": "!=", "&": "and", "&&": "and", "|": "or", "||": "or"}
_TOKEN = re.compile(r"""\s*("[^"]*"|'[^']*'|`[^`]*`|[=!<>]=|<>|&&|\|\||[=<>(),&|]|[^\s=!<>(),&|"'`]+)""")
_STOPS = {*SIGNS, "and", "or", "not", "in", ",", ""}
DEEPEST = 50  # brackets, well within Python's limit on recursion


@dataclass(frozen=True)
class Comparison:
    column: str
    sign: str
    value: str
    position: int = -1  # of the column, once it is located

    def of_numbers(self, numbers: Floats, value: float | None = None) -> Bools:
        """A gap meets no comparison with a number. It equals only ""."""
        if not self.value and self.sign in ("==", "!="):
            return SIGNS[self.sign](np.isnan(numbers), True)
        if np.isnan(value := self.number if value is None else value):
            raise InputError(f"--where compares {self.column!r}, which holds numbers, with {self.value!r}.")
        return SIGNS[self.sign](numbers, value) & ~np.isnan(numbers)

    def of_cells(self, cells: pa.ChunkedArray, decimal: str) -> Bools:
        """Text is equal in any letter case, and numbers however they are spelt."""
        text = tidy(as_text(cells))
        if self.sign not in ("==", "!="):
            if np.isnan(self.number):
                raise InputError(f"--where has {self.column} {self.sign} {self.value}. Give a number there.")
            return self.of_numbers(parse_numbers(text, decimal))
        same = pc.equal(pc.utf8_lower(text), self.value.lower()).to_numpy(zero_copy_only=False)
        if not self.value:
            same = is_missing(text)
        elif not np.isnan(self.number):
            same = same | (parse_numbers(text, decimal) == self.number)
        return SIGNS[self.sign](same, True)

    @property
    def text(self) -> str:
        return f"{_quoted(self.column)} {self.sign} {_quoted(self.value)}"

    @property
    def number(self) -> float:
        return float(parse_numbers(pa.array([self.value]), ".")[0])


@dataclass(frozen=True)
class Condition:
    joint: str  # "and", "or" or "not"
    parts: tuple[Condition | Comparison, ...]

    def __bool__(self) -> bool:
        return bool(self.parts)

    def comparisons(self) -> Iterator[Comparison]:
        for part in self.parts:
            yield from part.comparisons() if isinstance(part, Condition) else [part]

    def holds(self, test: Callable[[Comparison], Bools]) -> Bools:
        met = np.array(
            [part.holds(test) if isinstance(part, Condition) else test(part) for part in self.parts]
        )
        return (np.logical_or if self.joint == "or" else np.logical_and).reduce(met) ^ (self.joint == "not")

    def parted(self, columns: Collection[str]) -> tuple[Condition, Condition]:
        """The parts that need only these columns, and the others."""
        known = Names(columns)
        early = [
            p for p in self.parts if all(c.column in known for c in Condition("and", (p,)).comparisons())
        ]
        late = [part for part in self.parts if part not in early]
        return Condition("and", tuple(early)), Condition("and", tuple(late))

    def located(self, names: Sequence[str]) -> Condition:
        parts = (
            part.located(names)
            if isinstance(part, Condition)
            else replace(part, position=Names(names).locate([part.column], "--where")[0])
            for part in self.parts
        )
        return replace(self, parts=tuple(parts))

    @property
    def text(self) -> str:
        alone = len(self.parts) == 1
        said = [
            p.text if alone or isinstance(p, Comparison) or p.joint != "or" else f"({p.text})"
            for p in self.parts
        ]
        return f"not ({said[0]})" if self.joint == "not" else f" {self.joint} ".join(said)


def _quoted(words: str) -> str:
    if re.fullmatch(r"[\w.:+-]+", words) and words.lower() not in _STOPS:
        return words
    return next((f"{mark}{words}{mark}" for mark in "'\"`" if mark not in words), words)


def holds_in_cells(condition: Condition, cells: pa.Table, decimals: Sequence[str]) -> Bools:
    return condition.holds(lambda own: own.of_cells(cells[own.position], decimals[own.position]))


def parse_where(texts: Sequence[str]) -> Condition:
    """All of these must hold."""
    parts: list[Condition | Comparison] = []
    for text in texts:
        whole = _Parser(str(text)).whole()
        parts += whole.parts if isinstance(whole, Condition) and whole.joint == "and" else [whole]
    return Condition("and", tuple(parts))


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.at = text, 0
        self.tokens = list(_TOKEN.finditer(text))
        if "".join(token[0] for token in self.tokens) != text.rstrip() or text.count("(") > DEEPEST:
            raise self._refusal()

    def _refusal(self) -> InputError:
        return InputError(
            f'--where is {self.text!r}. Give comparisons such as "Unit == A and Flow > 5", '
            "with quotes round a name or a value that holds signs."
        )

    def _next(self) -> str:
        word = self.tokens[self.at][1].lower() if self.at < len(self.tokens) else ""
        return _ALIASES.get(word, word)

    def _takes(self, word: str) -> bool:
        found = self._next() == word
        self.at += found
        return found

    def _needs(self, word: str) -> None:
        if not self._takes(word):
            raise self._refusal()

    def whole(self) -> Condition | Comparison:
        found = self._joined("or")
        self._needs("")
        return found

    def _joined(self, joint: str) -> Condition | Comparison:
        parts: list[Condition | Comparison] = []
        while not parts or self._takes(joint):
            parts.append(self._joined("and") if joint == "or" else self._single())
        return Condition(joint, tuple(parts)) if parts[1:] else parts[0]

    def _single(self) -> Condition | Comparison:
        negated = False
        while self._takes("not"):
            negated = not negated
        if self._takes("("):
            found = self._joined("or")
            self._needs(")")
        else:
            found = self._comparison()
        return Condition("not", (found,)) if negated else found

    def _comparison(self) -> Condition | Comparison:
        column = self._words()
        if (sign := self._next()) in SIGNS:
            self.at += 1
            return Comparison(column, sign, self._words())
        negated = self._takes("not")
        self._needs("in")
        self._needs("(")
        parts: list[Condition | Comparison] = []
        while not parts or self._takes(","):
            parts.append(Comparison(column, "!=" if negated else "==", self._words()))
        self._needs(")")
        return Condition("and" if negated else "or", tuple(parts))

    def _words(self) -> str:
        """A name or a value: in quotes, or words that may hold brackets, as Flow (kg/h) does."""
        first, depth = self.at, 0
        while (word := self._next()) and (depth or word not in {*_STOPS, ")"}):
            depth += (word == "(") - (word == ")")
            self.at += 1
        if self.at == first or depth:
            raise self._refusal()
        words = self.text[self.tokens[first].start(1) : self.tokens[self.at - 1].end()]
        return words[1:-1] if self.at == first + 1 and words[0] in "\"'`" else words
