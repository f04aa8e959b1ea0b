import numpy as np
import pytest

from robpca.execution.chunks import InMemory, rows_per_chunk

WIDTH = 500


def chunk_lengths(rows):
    table = InMemory(np.broadcast_to(0.0, (rows, WIDTH)))
    return list(table.map(lambda first, chunk: len(chunk)))


def test_a_short_table_is_one_chunk():
    assert chunk_lengths(rows_per_chunk(WIDTH)) == [rows_per_chunk(WIDTH)]


@pytest.mark.parametrize("usual_chunks", [1.01, 2.5, 3, 17.2])
def test_two_cores_get_equal_shares_of_a_long_table(usual_chunks):
    rows = int(usual_chunks * rows_per_chunk(WIDTH))
    lengths = chunk_lengths(rows)
    assert sum(lengths) == rows
    assert len(lengths) % 2 == 0
    assert max(lengths) - min(lengths) <= len(lengths)
    assert max(lengths) <= 2 * rows_per_chunk(WIDTH)
