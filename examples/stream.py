"""Components of rows that arrive an hour at a time, without keeping the rows."""

import numpy as np

from robpca import StandardPCA, StreamingPCA, datasets

frame = datasets.plant(faults=False).frame
running = StreamingPCA(3)
for _, hour in frame.resample("1h"):
    running.partial_fit(hour)

same = np.allclose(running.components_, StandardPCA(3).fit(frame).components_)
print(f"after {running.n_samples_seen_} rows, equal to standard PCA: {same}")
