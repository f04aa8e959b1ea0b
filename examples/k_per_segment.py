"""Each operating mode gets its own model, and its own number of components."""

import pandas as pd

from robpca import Analysis, datasets

running = datasets.plant(faults=False).frame.drop(columns="SP200")
standby = running.iloc[:600, :8]  # only the first section runs
frame = pd.concat([standby.assign(mode="standby"), running[600:].assign(mode="running")])

for segment in Analysis.of(frame, by="mode").segments.segments:
    print(f"{segment.name}: k = {segment.count}, led by {', '.join(segment.dominant[:3])}")
