"""Tables that break careless arithmetic."""

import numpy as np


def awkward_tables():
    rng = np.random.default_rng(0)
    B = rng.normal(size=(120, 2)) @ rng.normal(size=(2, 6)) + 0.1 * rng.normal(size=(120, 6))
    return {
        "one column": B[:, :1],
        "two columns": B[:, :2],
        "three rows": B[:3],
        "two rows": B[:2],
        "wide": rng.normal(size=(10, 40)),
        "most rows repeated": np.vstack([B[:40], B[[0] * 80]]),
        "two distinct rows": B[[0] * 50 + [1] * 5],
        "zero MAD": np.column_stack([B, np.where(rng.random(120) < 0.03, 6.0, 5.0)]),
        "flags only": (B > 0).astype(float),
        "integers": (10 * B).astype(np.int16),
        "float32": B.astype(np.float32),
        "offset": 1e9 + 1e-3 * B,
        "huge": 1e200 * B,
        "tiny": 1e-200 * B,
        "one huge cell": np.where(np.arange(720).reshape(120, 6) == 40, 1e200, B),
        "exact rank one": np.outer(B[:, 0], [1, 2, 3, 4]),
        "no complete row": np.where(np.arange(6) == np.arange(120)[:, None] % 6, np.nan, B),
        "a column with two values": np.column_stack([B, [1.0, 2.0] + [np.nan] * 118]),
    }
