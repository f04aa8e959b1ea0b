"""A detection among readings below the limit is no spike."""

import io

import robpca
from tests.plants import cycling


def test_a_lone_detection_is_neither_a_spike_nor_replaced():
    frame = cycling(1500, seed=3).round(3)
    limit = round(frame.T2.quantile(0.6), 2)
    text = frame.assign(T2=frame.T2.astype(str).mask(limit > frame.T2, f"<{limit}")).to_csv()
    assert "spikes" not in {finding.code for finding in robpca.Analysis.of(io.StringIO(text)).findings}
    assert "T2" not in set(robpca.clean(io.StringIO(text)).log().column)
