"""Cells that carry their unit, such as 1.5 kg."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from robpca.io.values.numbers import matches, parse_numbers, says_no_value, tidy
from robpca.io.values.units import is_unit
from robpca.numerics.arrays import Floats

# A lone letter needs a space before it: 12A is a name.
_UNIT = r"(?:\pZ[\pL°]|°|\pZ?%\pL|\pL[\pL/])[^\s\d]*\d?(?: ?[AD]C)?"
QUANTITY = rf"^(?P<number>[-+−]?\d[\d.,]*(?:[eE][-+]?\d+)?)(?P<unit>{_UNIT})$"
# A first look, since the full pattern takes longer to compile than a small file to read.
MAY_BE_QUANTITY = r"^[-+−]?\d[\d.,]*([eE][-+]?\d+)? ?[^-+\d.,:/ eE]"
PREFIXES = {"": 1.0, "G": 1e9, "M": 1e6, "k": 1e3, "m": 1e-3, "µ": 1e-6, "μ": 1e-6, "u": 1e-6, "n": 1e-9}
BYTES = {"B": 1.0, "kB": 1e3, "MB": 1e6, "GB": 1e9, "KiB": 2.0**10, "MiB": 2.0**20, "GiB": 2.0**30}
THROUGHOUT = 0.9  # share of the cells that say anything; a few may be slips


def split_quantities(cells: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The number and the unit of each cell, or nulls."""
    number, unit = pc.extract_regex(tidy(cells), QUANTITY).flatten()
    return number, tidy(unit)


def unit_throughout(cells: pa.Array) -> str:
    """The commonest unit of a column whose readings have it, with any prefix; or else ""."""
    cells = cells.filter(~says_no_value(cells))
    if not matches(cells, MAY_BE_QUANTITY).any() or matches(cells, QUANTITY).mean() < THROUGHOUT:
        return ""
    counts = {own["values"]: own["counts"] for own in pc.value_counts(split_quantities(cells)[1]).to_pylist()}
    unit = max(counts, key=counts.__getitem__)
    share = sum(counts.get(own, 0) for own in _factors(unit)) / len(cells)
    return unit if share >= THROUGHOUT and is_unit(unit.removesuffix("DC").removesuffix("AC").strip()) else ""


def in_unit(cells: pa.Array, unit: str, decimal: str) -> Floats:
    """NaN for a cell that has no such unit."""
    (numbers, units), factors = split_quantities(cells), _factors(unit)
    factor = pa.array(factors.values()).take(pc.index_in(units, pa.array(factors)))
    return parse_numbers(numbers, decimal) * factor.to_numpy(zero_copy_only=False)


def _factors(unit: str) -> dict[str, float]:
    """From each multiple of a unit to the unit: displays switch between W and kW by themselves."""
    if unit in BYTES:
        return {own: size / BYTES[unit] for own, size in BYTES.items()}
    if any(power in unit.partition("/")[0] for power in "23²³"):
        return {unit: 1.0}
    own = unit[:1] if unit[:1] in PREFIXES and unit[1:2].isalpha() and is_unit(unit[1:].split()[0]) else ""
    return {prefix + unit[len(own) :]: size / PREFIXES[own] for prefix, size in PREFIXES.items()}
