"""Whether a point or a comma marks the decimals. Only cells such as 1,234 read both ways."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from robpca.errors import InputError
from robpca.io.layout.head import Head
from robpca.io.values.numbers import decimal_evidence

EVIDENCE = 1000  # cells with a comma: enough for a majority, and quick


def find_decimals(head: Head, first: int, sep: str) -> tuple[list[str], list[str]]:
    """Each column's mark, by its own cells if they prove one and otherwise by the file's; and the notes."""
    point, comma = (fits.reshape(-1, head.width)[first:] for fits in decimal_evidence(head.bare))
    comma_lead = comma.sum(axis=0) - point.sum(axis=0)
    unclear = point & comma & head.like("[.,]")[first:]
    usual = "," if comma_lead.sum() > 0 else "."
    unproved = sep != "," and unclear.any() and not comma_lead.any()
    if unproved:
        row, column = np.argwhere(unclear)[0]
        cell = head.text(first + row)[column]
        usual = "," if "," in cell else "."
        # 987 among cells like 1.234 speaks for thousands. Only semicolons speak for a decimal comma.
        beside_hundreds = head.like(r"^-?[1-9]\d\d?$")[first:, unclear.any(axis=0)].any()
        if beside_hundreds or (usual == "," and sep != ";"):
            raise InputError(
                f"{cell!r} on line {first + row + 1} has either three decimals or a thousands mark. "
                "Give --decimal '.' or --decimal ','."
            )
    marks = ["," if lead > 0 else "." if lead < 0 else usual for lead in comma_lead]
    if "," in marks:
        return marks, ["decimal comma (--decimal)"]
    return marks, ["decimal point (--decimal)"] if unproved else []


def mark_in(cells: pa.Array) -> str:
    """The mark of a later block, for a file whose first rows show none."""
    commas = cells.filter(pc.match_substring(cells, ","))
    point, comma = decimal_evidence(commas[:EVIDENCE])
    return "," if comma.sum() > point.sum() else "."
